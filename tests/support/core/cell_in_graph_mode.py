"""Run by test_cell.py in a process of its own, since it switches to GRAPH mode."""

import copy

import mindspore as ms
from mindspore import Parameter, Tensor, ops

from ms_port.transpiler.support.core.cell import Cell
from ms_port.transpiler.support.nn.layers.containers import Sequential


class Counter(Cell):
    def __init__(self):
        super().__init__()
        self.weight = Parameter(Tensor(1.0))
        self.insert_param_to_cell("bias", None)
        self.register_buffer("calls", Tensor(0.0))
        self.register_buffer("total", Tensor(0.0))
        self.scale = 1.0

    @property
    def gain(self):
        return self.weight * self.scale

    def construct(self, x):
        if self.training:
            ops.assign(self.calls, self.calls + 1)
            self.total = self.total + x
        return x * self.gain + self.calls


class InheritingCounter(Counter):
    pass


ms.set_context(mode=ms.GRAPH_MODE)
model, x = Sequential(InheritingCounter()), Tensor(10.0)
assert [model(x).item(), model(x).item(), model[0].total.item()] == [11, 12, 20]
model[0].set_train(False)
assert model(x).item() == 12
model[0].scale = 2.0
assert model(x).item() == 22
model[0].calls = Tensor(5.0)
assert model(x).item() == 25
assert len(model.compile_cache) == 3

twin = copy.deepcopy(model).set_train()


def both(x):
    return model(x) + twin(x)


step = ms.value_and_grad(both, None, [model[0].weight, twin[0].weight])
assert step(x)[0].item() == 25 + 26
twin.load_state_dict({"0.weight": Tensor(3.0), "0.calls": Tensor(0.0), "0.total": Tensor(0.0)})
assert step(x)[0].item() == 25 + 61
assert twin[0].calls.item() == 1
assert [gradient.item() for gradient in step(x)[1]] == [20, 20]
