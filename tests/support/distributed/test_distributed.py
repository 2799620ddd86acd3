"""A converted script in two processes under msrun, on the loopback interface."""

import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ms_port.transpiler.support import distributed
from parity.places import FIXTURES
from parity.ports import port_folder

SCRIPTS = FIXTURES / "distributed"


def run_two_processes(script, folder):
    """What each rank wrote to `rank<N>.json`."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    scripts = Path(sys.executable).parent
    # msrun starts the first `python` on the path.
    search_path = f"{scripts}{os.pathsep}{os.environ['PATH']}"
    command = [scripts / "msrun", "--worker_num=2", "--local_worker_num=2", "--join=True"]
    command += ["--master_addr=127.0.0.1", f"--master_port={port}", "--cluster_time_out=120"]
    finished = subprocess.run(
        [*command, script],
        cwd=folder,
        env={**os.environ, "MS_WORKER_IP": "127.0.0.1", "PATH": search_path},
        stdout=subprocess.DEVNULL,
        timeout=300,
    )
    assert finished.returncode == 0, [log.read_text() for log in folder.glob("*.log")]
    return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in (0, 1)]


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    """One job serves all the tests, because msrun is slow to start and stop."""
    folder = tmp_path_factory.mktemp("job")
    assert not port_folder(SCRIPTS, folder).findings
    return run_two_processes(folder / "data_parallel.py", folder)


def test_two_processes_end_with_the_weights_of_full_batch_training(ranks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(SCRIPTS)
    runpy.run_path(str(SCRIPTS / "data_parallel.py"))
    expected = json.loads((tmp_path / "rank0.json").read_text())["trained"]
    first, second = (rank["trained"] for rank in ranks)
    assert first == second
    assert list(first) == list(expected)
    for name, value in expected.items():
        np.testing.assert_allclose(first[name], value, atol=1e-5, err_msg=name)


def test_collectives(ranks):
    for rank, found in enumerate(ranks):
        assert found["exchanged"] == {
            "environment": [str(rank), str(rank), "2"],
            "float32": [[3, -3], [1.5, -1.5], [2, 2], [1, -2], [2, -1]],
            "int64": 2**41 + 1,
            "bfloat16": [2.0],
            "view": [[0, rank + 1], [0, 3]],
            "reduce": [1, 3][rank],
            "broadcast": [[0.1 + 2**-40], [True, False, True]],
            "all_gather": [[0, 7, 255], [1, 7, 255]],
            "gather": [[[0], [1]], None][rank],
            "into_tensor": [0, 0, 1, 1],
            "objects": [["", "x" * 300], [{"from": 1}]],
            "shard": [[0, 2, 4], [1, 3, 0]][rank],
        }


def test_there_is_no_rank_before_init():
    assert not distributed.is_initialized()
    with pytest.raises(ValueError, match="call init_process_group first"):
        distributed.get_rank()


def test_several_processes_need_msrun(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(RuntimeError, match="must be started by msrun"):
        distributed.init_process_group("nccl")
