"""What the process that has MindSpore can be asked to do."""

import mindspore as ms

from .models import port_jobs
from .programs.port import jobs as program_jobs

VERSION = str(ms.__version__)
JOBS = {**port_jobs.JOBS, **program_jobs.JOBS}
