"""Converted scripts in several processes, under msrun and spawned, on the loopback interface."""

import json
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import mindspore as ms
import numpy as np
import pytest

from ms_port.transpiler.support import distributed
from ms_port.transpiler.support.distributed import cluster, process_group, transport
from ms_port.transpiler.support.nn.layers.batch_norm import BatchNorm1d
from ms_port.transpiler.support.nn.layers.containers import Sequential
from ms_port.transpiler.support.training.gradients import add_grads
from parity.places import FIXTURES
from parity.ports import port_folder
from parity.values import difference

SCRIPTS = FIXTURES / "distributed"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def run_two_processes(script, folder):
    """What each rank wrote to `rank<N>.json`."""
    port = free_port()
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
    assert [found.code for found in port_folder(SCRIPTS, folder).findings] == ["MP205"]  # bfloat16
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
            "environment": [str(rank), str(rank), "2", "2", "0"],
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


def test_a_spawned_job_gives_pytorchs_results(tmp_path):
    def results(script, folder, *arguments, **environment):
        command = [sys.executable, script, *arguments]
        subprocess.run(command, cwd=folder, env=os.environ | environment, timeout=600, check=True)
        return [json.loads((folder / f"rank{rank}.json").read_text()) for rank in range(3)]

    port = tmp_path / "port"
    assert not port_folder(FIXTURES / "spawned", port, "pynative").findings
    store, address = f"file://{tmp_path}/store", f"tcp://127.0.0.1:{free_port()}"
    want = results(FIXTURES / "spawned/job.py", tmp_path, store, "fork", GLOO_SOCKET_IFNAME="lo")
    got = results(port / "job.py", port, address, "spawn", SYNC_BATCH_NORM="1")
    assert difference(want, got) is None


def test_ranks_come_from_the_scheduler_on_several_hosts(monkeypatch):
    """Without --node_rank, msrun leaves RANK_ID at 0. This is the last of 2 + 3 workers."""
    given = {"MS_ROLE": "MS_WORKER", "RANK_ID": "0", "DEVICE_ID": "2"}
    monkeypatch.setattr(os, "environ", given | {"MS_SCHED_HOST": "first", "MS_SCHED_PORT": "1"})
    joined = mock.Mock(**{"get_rank.return_value": 4, "get_group_size.return_value": 5})
    monkeypatch.setattr(cluster, "communication", joined)
    gathering = mock.Mock(AllGather=lambda _: lambda own: ms.ops.cat([own - 1] * 2 + [own] * 3))
    monkeypatch.setattr(cluster, "ops", gathering)
    distributed.export_rank_variables()
    names = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "GROUP_RANK")
    assert [os.environ[name] for name in names] == ["4", "5", "2", "3", "1"]


def test_a_job_that_cannot_meet_says_why(monkeypatch):
    monkeypatch.setattr(os, "environ", {"WORLD_SIZE": "2", "RANK": "0"})
    with pytest.raises(ValueError, match=r"needs the environment variable MASTER_ADDR.*msrun"):
        distributed.init_process_group("nccl")
    with pytest.raises(ValueError, match="no rank 2 among 2"):
        distributed.init_process_group(rank=2)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(RuntimeError, match=f"cannot listen on {address}"):
            distributed.init_process_group(init_method=f"tcp://{address}")


@pytest.mark.parametrize("dtype", "bool_ uint8 int16 int64 float16 bfloat16 complex128".split())
def test_words_carry_any_tensor(dtype):
    table = ms.Tensor(np.arange(1, 16).reshape(3, 5), getattr(ms, dtype))
    for tensor in (table, table.T, table[1], table[1, 2], ms.Tensor(1, table.dtype)):
        words = ms.ops.cat([transport._to_words(tensor)] * 2).reshape(2, -1)[1]
        back = transport._from_words(words, tensor)
        assert (back.dtype, back.asnumpy().tolist()) == (tensor.dtype, tensor.asnumpy().tolist())


def test_a_step_exchanges_buckets_and_reads_nothing_on_the_host(monkeypatch):
    """The exchanges are counted, and give back what they got."""
    calls = []
    pair = distributed.ProcessGroup([0, 1], 1, "gloo", "pair")
    monkeypatch.setattr(process_group, "_world", pair)
    monkeypatch.setattr(ms.ops, "AllReduce", lambda *_: lambda x: calls.append("sum") or x)
    monkeypatch.setattr(ms.ops, "Broadcast", lambda *_: lambda x: calls.append("copy") or x)
    net = Sequential(*(BatchNorm1d(100) for _ in range(6)))
    model = distributed.DistributedDataParallel(net, bucket_cap_mb=2400 / 2**20, init_sync=False)
    weights = list(model.get_parameters())
    with monkeypatch.context() as patch:
        for read in ("asnumpy", "tolist", "item", "__bool__", "__float__", "__int__"):
            patch.setattr(ms.Tensor, read, lambda *_: pytest.fail("read by the host"))
        add_grads(weights, [ms.ops.ones(100) * n for n in range(12)])
    assert calls == ["sum"] * 2 + ["copy"] * 3
    assert [weight.grad[-1].item() for weight in weights] == [n / 2 for n in range(12)]
