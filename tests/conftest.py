"""Settings that make the processes of a test run cheaper. They change no result."""

import os
import sys

# Tensors here are tiny, and idle threads spin while other tests wait for the core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# With the default settings, a fifth of the time that a graph takes to compile goes on malloc.
os.environ.setdefault(
    "GLIBC_TUNABLES",
    "glibc.malloc.tcache_count=60000:glibc.malloc.mxfast=0:glibc.malloc.top_pad=67108864"
    ":glibc.malloc.hugetlb=1",
)
# The tests start ms-port hundreds of times.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# MindSpore's idle threads spin. The scheduler takes them for work, and would give them a core
# while two workers share another.
if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {cores[int(worker.removeprefix("gw")) % len(cores)]})
