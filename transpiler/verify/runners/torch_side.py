"""What the process that has PyTorch can be asked to do."""

import importlib

import torch

from .models import torch_jobs
from .programs.pytorch import jobs as program_jobs

VERSION = str(torch.__version__)
JOBS = {**torch_jobs.JOBS, **program_jobs.JOBS}


def prepare(job: str) -> None:
    """Imports once what each fork would spend seconds on."""
    if job in program_jobs.JOBS:
        importlib.import_module("torch._dynamo")  # as any optimizer does
