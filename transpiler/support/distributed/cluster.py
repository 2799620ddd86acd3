"""Joining MindSpore's cluster: workers, and one scheduler through which they find each other.

`msrun` starts them all. In a job that was started another way, rank 0 starts the scheduler.
"""

from __future__ import annotations

import ipaddress
import os
import socket
import subprocess
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlparse

import mindspore as ms
from mindspore import Tensor, communication, ops

from ..core.devices import accelerator_available

# A worker's own children inherit its environment, and must not join in its place.
_JOINED = "MS_SUPPORT_JOINED"
_SECONDS_TO_MEET = 1800
# After a crash, a scheduler would hold its port for minutes. This ends it once rank 0 has closed
# the pipe, by exiting, and no worker is connected.
_KEEP_SCHEDULER = """
import os, signal, subprocess, sys, time, psutil
signal.signal(signal.SIGINT, signal.SIG_IGN)
serve = "from mindspore import communication; communication.init()"
scheduler = subprocess.Popen([sys.executable, "-c", serve])
sys.stdin.read()
port = int(os.environ["MS_SCHED_PORT"])
while scheduler.poll() is None and any(
    link.status == "ESTABLISHED" and link.laddr.port == port for link in psutil.net_connections()
):
    time.sleep(0.2)
scheduler.kill()
"""
_keepers: list[subprocess.Popen[bytes]] = []


def export_rank_variables() -> None:
    """Under `msrun`, join the job and set the variables that `torchrun` would have set."""
    if "MS_ROLE" not in os.environ or _JOINED in os.environ:
        return
    launcher = f"{socket.gethostname()}-{os.getppid()}"
    if "DEVICE_ID" in os.environ:
        # Without --node_rank, the scheduler ranks a host's workers by names that it makes up.
        os.environ.setdefault("MS_NODE_ID", f"{launcher}-{os.environ['DEVICE_ID']:0>4}")
    # msrun runs the script once more, as its scheduler. That process serves the others inside
    # init() and then exits, so it never passes for a second rank 0.
    _start_communication()
    rank, size = communication.get_rank(), communication.get_group_size()
    own = zlib.crc32(launcher.encode()) >> 1
    launchers = [own]
    if size > 1:
        gather = ops.AllGather(communication.GlobalComm.WORLD_COMM_GROUP)
        launchers = gather(Tensor([own], ms.int32)).tolist()
    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE=str(size),
        LOCAL_RANK=os.environ.get("DEVICE_ID", str(launchers[:rank].count(own))),
        LOCAL_WORLD_SIZE=str(launchers.count(own)),
        GROUP_RANK=str(list(dict.fromkeys(launchers)).index(own)),
        MASTER_ADDR=os.environ["MS_SCHED_HOST"],
        MASTER_PORT=os.environ["MS_SCHED_PORT"],
    )


def join_cluster(init_method: str | None, world_size: int, rank: int) -> tuple[int, int]:
    """This process's rank and the number of processes. -1 leaves one to the environment."""
    export_rank_variables()
    if not communication.GlobalComm.INITED:
        size = int(os.environ.get("WORLD_SIZE", 1)) if world_size == -1 else world_size
        if size == 1:
            return 0, 1
        own = int(_setting("RANK")) if rank == -1 else rank
        if not 0 <= own < size:
            raise ValueError(f"there is no rank {own} among {size} processes")
        _join_without_msrun(init_method or "env://", size, own)
    return communication.get_rank(), communication.get_group_size()


def _setting(name: str) -> str:
    if name not in os.environ:
        raise ValueError(
            f"a job of several processes needs the environment variable {name}; set it, or start "
            "the job as in: msrun --worker_num=2 --local_worker_num=2 --join=True train.py"
        )
    return os.environ[name]


def _join_without_msrun(init_method: str, size: int, rank: int) -> None:
    method = urlparse(init_method)
    if method.scheme == "env":
        host, port = _setting("MASTER_ADDR"), int(_setting("MASTER_PORT"))
    elif method.scheme == "tcp" and method.hostname and method.port:
        host, port = method.hostname, method.port
    elif method.scheme == "file":
        host, port = _meet_in_file(Path(method.path), rank)
    else:
        raise ValueError(f"init_method {init_method!r} is not env://, tcp://HOST:PORT or file://")
    host = socket.gethostbyname(host)
    os.environ.update(MS_WORKER_NUM=str(size), MS_SCHED_HOST=host, MS_SCHED_PORT=str(port))
    if ipaddress.ip_address(host).is_loopback:  # keeps the job off the network
        os.environ.setdefault("MS_WORKER_IP", "127.0.0.1")
    if rank == 0:
        _start_scheduler(host, port)
    # MindSpore would try too, but with a screenful of warnings.
    _wait_until(lambda: _is_listening(host, port), f"rank 0 does not answer at {host}:{port}")
    os.environ.update(MS_ROLE="MS_WORKER", MS_NODE_ID=str(rank))
    if accelerator_available() and "DEVICE_ID" not in os.environ:
        # MindSpore cannot change the device afterwards, which is when scripts often choose it.
        target = ms.get_current_device().device_target
        count = getattr(ms.device_context, target.lower()).device_count()
        ms.set_device(target, int(os.environ.get("LOCAL_RANK", rank % count)))
    _start_communication()
    if method.scheme == "file" and rank == 0:
        os.remove(method.path)


def _meet_in_file(path: Path, rank: int) -> tuple[str, int]:
    """Rank 0 picks a free port, and writes down where it is."""
    if rank == 0:
        with socket.create_server((os.environ.get("MS_WORKER_IP", "127.0.0.1"), 0)) as free:
            path.write_text("{} {}\n".format(*free.getsockname()))
    _wait_until(lambda: path.exists() and "\n" in path.read_text(), f"rank 0 did not write {path}")
    host, port = path.read_text().split()
    return host, int(port)


def _wait_until(is_ready: Callable[[], bool], complaint: str) -> None:
    deadline = time.monotonic() + _SECONDS_TO_MEET
    while not is_ready():
        if time.monotonic() > deadline:
            raise TimeoutError(complaint)
        time.sleep(0.1)


def _is_listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


def _start_scheduler(host: str, port: int) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        raise RuntimeError(
            f"rank 0 cannot listen on {host}:{port} ({error.strerror}); choose another port, "
            "and start a job with msrun in place of torchrun"
        ) from None
    keeper = subprocess.Popen(
        [sys.executable, "-c", _KEEP_SCHEDULER],
        env={**os.environ, "MS_ROLE": "MS_SCHED"},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _keepers.append(keeper)


def _start_communication() -> None:
    os.environ[_JOINED] = "1"
    # By default, workers look for each other only every 3 to 5 seconds.
    os.environ.setdefault("MS_RETRY_INTERVAL_LOWER", "1")
    os.environ.setdefault("MS_RETRY_INTERVAL_UPPER", "2")
    if not communication.GlobalComm.INITED:
        communication.init()
