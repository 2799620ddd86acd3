"""The schedulers give PyTorch's rates."""

import copy

import mindspore as ms
import pytest
import torch

from ms_port.transpiler.support import optim

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCHEDULES = {
    "step": lambda s, o: s.StepLR(o, 3, 0.5),
    "multi_step": lambda s, o: s.MultiStepLR(o, [0, 2, 2, 9]),
    "exponential": lambda s, o: s.ExponentialLR(o, 0.9),
    "constant": lambda s, o: s.ConstantLR(o, 0.5, 4),
    "linear": lambda s, o: s.LinearLR(o, 0.2, 0.0, 8),
    "polynomial": lambda s, o: s.PolynomialLR(o, 9, 2.0),
    "lambda": lambda s, o: s.LambdaLR(o, [lambda n: 1 / (n + 1), lambda n: 0.9**n]),
    "multiplicative": lambda s, o: s.MultiplicativeLR(o, lambda n: 0.9),
    "cosine": lambda s, o: s.CosineAnnealingLR(o, 4, 0.01),
    "restarts": lambda s, o: s.CosineAnnealingWarmRestarts(o, 2, 2, 0.01),
    "cyclic": lambda s, o: s.CyclicLR(o, 0.01, [0.1, 0.2], 2, 3, "triangular2"),
    "cyclic_decay": lambda s, o: s.CyclicLR(o, 0.01, 0.1, 2, mode="exp_range", gamma=0.9),
    "one_cycle": lambda s, o: s.OneCycleLR(o, [0.5, 1.0], 14),
    "three_phase": lambda s, o: s.OneCycleLR(o, 1, None, 7, 2, 0.3, "linear", three_phase=True),
    "chained": lambda s, o: s.ChainedScheduler([s.ConstantLR(o), s.ExponentialLR(o, 0.9)]),
    "sequential": lambda s, o: s.SequentialLR(o, [s.LinearLR(o), s.CosineAnnealingLR(o, 9)], [4]),
}


def optimizers(name="SGD"):
    """The scheduler module and a two-group optimizer, of PyTorch and of the support package."""
    for module, parameter in (
        (torch.optim, lambda: torch.nn.Parameter(torch.ones(1))),
        (optim, lambda: ms.Parameter(ms.Tensor([1.0]))),
    ):
        groups = [{"params": [parameter()], "lr": lr} for lr in (0.1, 0.3)]
        yield module.lr_scheduler, getattr(module, name)(groups)


def follow(scheduler, arguments):
    seen = []
    for args in arguments:
        for group in scheduler.optimizer.param_groups:
            seen += [group["lr"], group.get("momentum", 0), *group.get("betas", ())]
        seen += scheduler.get_last_lr()
        scheduler.step(*args)
    return seen


@pytest.mark.parametrize("optimizer_name", ["SGD", "Adam"])
@pytest.mark.parametrize("name", SCHEDULES)
def test_rates_match_even_after_one_is_set_by_hand(name, optimizer_name):
    runs = []
    for module, optimizer in optimizers(optimizer_name):
        scheduler = SCHEDULES[name](module, optimizer)
        before = follow(scheduler, [()] * 6)
        optimizer.param_groups[0]["lr"] = 0.7
        runs.append(before + follow(scheduler, [()] * 7))
    assert runs[1] == pytest.approx(runs[0])


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_resumes_from_pytorch_state(name):
    (their_module, theirs), (our_module, ours) = optimizers()
    original, resumed = SCHEDULES[name](their_module, theirs), SCHEDULES[name](our_module, ours)
    follow(original, [()] * 5)
    ours.load_state_dict(theirs.state_dict())
    resumed.load_state_dict(copy.deepcopy(original.state_dict()))
    resumed.load_state_dict(resumed.state_dict())
    assert follow(resumed, [()] * 6) == pytest.approx(follow(original, [()] * 6))


@pytest.mark.parametrize(
    "name", [name for name in SCHEDULES if name not in ("chained", "sequential")]
)
def test_stepping_to_a_given_epoch(name):
    epochs = [(3,), (9,), (2,), (), (6.5,), ()]
    want, got = (follow(SCHEDULES[name](*made), epochs) for made in optimizers())
    assert got == pytest.approx(want)


@pytest.mark.parametrize(
    "build",
    [
        lambda s, o: s.StepLR(o, 3, last_epoch=2),
        lambda s, o: s.ExponentialLR(o, 0.9, last_epoch=2),
        lambda s, o: s.ConstantLR(o, 0.5, 3, last_epoch=2),
        lambda s, o: s.LinearLR(o, last_epoch=2),
        lambda s, o: s.CosineAnnealingLR(o, 9, last_epoch=2),
        lambda s, o: s.CosineAnnealingWarmRestarts(o, 2, last_epoch=4),
    ],
)
def test_starting_from_a_later_epoch(build):
    runs = []
    for module, optimizer in optimizers():
        for group in optimizer.param_groups:
            group["initial_lr"] = 0.5
        runs.append(follow(build(module, optimizer), [()] * 5))
    assert runs[1] == pytest.approx(runs[0])


@pytest.mark.parametrize("options", [{}, {"mode": "max", "threshold_mode": "abs", "cooldown": 2}])
def test_plateaus(options):
    metrics = [(value,) for value in (5, 4, 4, 4, 4, 6, 3, 3, 3, 3, 3, 3, 3)]
    want, got = (
        follow(module.ReduceLROnPlateau(optimizer, patience=1, min_lr=2e-3, **options), metrics)
        for module, optimizer in optimizers()
    )
    assert got == pytest.approx(want)
