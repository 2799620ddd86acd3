"""Seeds and worker processes. The rules' examples compare the rest with torch."""

import threading

import mindspore as ms
import numpy as np
import pytest
from mindspore import ops

from ms_port.transpiler.support import data
from ms_port.transpiler.support.random.generator import Generator
from ms_port.transpiler.support.random.sampling import randperm
from ms_port.transpiler.support.random.seeds import manual_seed


class Computed(data.Dataset):
    def __init__(self, compute, length=4):
        self.compute, self.length = compute, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.compute(index)


class Shards(data.IterableDataset):
    def __iter__(self):
        worker = data.get_worker_info()
        assert worker.dataset is self
        return iter(range(worker.id, 7, worker.num_workers))


def two_epochs(loader):
    return [[batch.tolist() for batch in loader] for _ in range(2)]


ORDERS = {
    "shuffle": lambda g: two_epochs(data.DataLoader(range(20), 8, shuffle=True, generator=g)),
    "split": lambda g: [list(part) for part in data.random_split(range(20), [15, 5], g)],
    "random": lambda g: [list(data.RandomSampler(range(20), True, generator=g)) for _ in "ab"],
    "subset": lambda g: [list(data.SubsetRandomSampler(ops.arange(20), g)) for _ in "ab"],
    "weighted": lambda g: [
        list(data.WeightedRandomSampler(ops.ones(9), 20, True, g)) for _ in "ab"
    ],
}


@pytest.mark.parametrize("draw", ORDERS.values(), ids=ORDERS)
def test_orders_repeat_under_a_seed(draw):
    def seeded(seed, generator=None):
        manual_seed(seed)
        return draw(generator)

    first, second = seeded(1)
    assert first != second
    assert seeded(1) == [first, second] != seeded(2)
    assert seeded(1, Generator().manual_seed(5)) == seeded(2, Generator().manual_seed(5))


def test_shuffling_leaves_numpy_alone():
    np.random.seed(0)
    list(data.DataLoader(range(5), shuffle=True))
    assert np.random.rand() == np.random.RandomState(0).rand()


def test_workers_compute_with_tensors_after_the_parent_has():
    table = ops.arange(4 * 50_000).reshape(4, -1).float() + 1
    dataset = Computed(lambda i: (table[i] * 2, {"boxes": ops.zeros((0, 4))}, table[i, 0], f"{i}"))
    batches = list(data.DataLoader(dataset, 2, num_workers=2, timeout=60))
    large, target, first, names = batches[1]
    np.testing.assert_array_equal(large.asnumpy(), table.asnumpy()[2:] * 2)
    assert target["boxes"].shape == (2, 0, 4)
    assert (first.tolist(), names) == ([100_001, 150_001], ("2", "3"))


def test_workers_send_views_as_their_values():
    table = ms.Tensor(np.arange(2**18, dtype=np.float32).reshape(-1, 2))
    dataset = Computed(lambda i: (table[:, i], table[1:3, i]), length=2)
    _, (large, small) = data.DataLoader(dataset, None, num_workers=1, timeout=60)
    np.testing.assert_array_equal(large.asnumpy(), table.asnumpy()[:, 1])
    assert small.tolist() == [3, 5]


@pytest.mark.parametrize("persistent", [False, True])
def test_each_worker_and_epoch_draws_its_own_numbers(persistent):
    dataset = Computed(
        lambda _: [randperm(9999)[0].item(), np.random.rand(), ops.rand(1).item()], 2
    )

    def run():
        manual_seed(3)
        loader = data.DataLoader(
            dataset, None, num_workers=2, persistent_workers=persistent, timeout=60
        )
        return [list(loader), list(loader)]

    drawn = run()
    assert len(np.unique(drawn)) == 12
    assert run() == drawn


def test_workers_share_an_iterable_dataset():
    loader = data.DataLoader(Shards(), 2, num_workers=2, timeout=60)
    assert [batch.tolist() for batch in loader] == [[0, 2], [1, 3], [4, 6], [5]]


@pytest.mark.parametrize(
    ("compute", "error", "message"),
    [
        (lambda i: 1 / 0, ZeroDivisionError, "in <lambda>"),
        (lambda i: b"\xff".decode(), RuntimeError, "UnicodeDecodeError"),
        (lambda i: threading.Lock(), RuntimeError, "cannot pickle"),
    ],
)
def test_a_failure_in_a_worker_reaches_the_loop(compute, error, message):
    with pytest.raises(error, match=message):
        list(data.DataLoader(Computed(compute), None, num_workers=1, timeout=60))


def test_a_loop_can_go_on_after_a_failure_and_past_a_batch_of_none():
    dataset = Computed(lambda i: 1 / 0 if i == 2 else i or None)
    batches = iter(data.DataLoader(dataset, None, num_workers=2, timeout=60))
    assert [next(batches), next(batches)] == [None, 1]
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert list(batches) == [3]


def test_a_split_says_when_it_is_not_pytorchs(recwarn):
    manual_seed(0)
    ms.nn.Dropout(p=0.5)
    data.random_split(range(5), [2, 3])
    ops.randn(2)
    data.random_split(range(5), [2, 3], Generator())
    assert not [warning for warning in recwarn if "these parts" in str(warning.message)]
    with pytest.warns(RuntimeWarning, match="not those that PyTorch would choose"):
        data.random_split(range(5), [2, 3])


def test_impossible_requests():
    with pytest.raises(ValueError, match="cannot split 5 items"):
        data.random_split(range(5), [2, 2])
    with pytest.raises(ValueError, match="empty dataset"):
        data.DataLoader([], shuffle=True)
    with pytest.raises(ValueError, match="cannot be shuffled"):
        data.DataLoader(Shards(), shuffle=True)
