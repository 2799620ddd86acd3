"""What the process that has MindSpore can be asked to do."""

from typing import Any

import mindspore as ms

from .devices import check_stand_ins
from .models import port_jobs
from .programs.port import jobs as program_jobs

VERSION = str(ms.__version__)
JOBS = {**port_jobs.JOBS, **program_jobs.JOBS}


def finish(job: dict[str, Any]) -> None:
    check_stand_ins(job.get("device", "CPU"))
