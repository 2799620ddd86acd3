"""What the process that has PyTorch can be asked to do."""

import torch

from .models import torch_jobs

VERSION = str(torch.__version__)
JOBS = {**torch_jobs.JOBS}
