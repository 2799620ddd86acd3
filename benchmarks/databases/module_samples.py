"""The samples of module_db, each as a small model and a function that builds and calls it."""

from dataclasses import dataclass

from databases.operator_samples import Sample, SampleCache

MODES = ("training", "eval")

PROGRAM = """\
class Model_{name}(torch.nn.Module):
    def __init__({given}):
        super().__init__()
        self.layer = {layer}

    def forward({inputs}):
        return self.layer({code})


def {name}({arrays}):
    model = Model_{name}({given_names})
{first_call}    model.load_state_dict({{{weights}}})
    model.train({training})
    return model({input_names}), model.state_dict()
"""


@dataclass
class ModuleSample(Sample):
    """`form` is the mode, and `code` the arguments of the layer's call."""

    layer: str = ""  # the call of its constructor
    given: tuple = ()  # the arrays that the constructor takes
    inputs: tuple = ()  # those that the call takes
    weights: tuple = ()  # (key, array) for each entry of the state_dict

    def function(self, name, declare_dtypes=False):
        def parameters(names, *leading):
            return ", ".join([*leading, *(f"{each}: torch.Tensor" for each in names)])

        inputs = ", ".join(self.inputs)
        return PROGRAM.format(
            name=name,
            layer=self.layer,
            code=self.code,
            given=parameters(self.given, "self"),
            given_names=", ".join(self.given),
            inputs=parameters(self.inputs, "self"),
            input_names=inputs,
            arrays=parameters(self.arrays),
            # So that a lazy layer has to find its width from the input, not from the weights.
            first_call=f"    model({inputs})\n" if ".Lazy" in self.layer else "",
            weights=", ".join(f'"{key}": {array}' for key, array in self.weights),
            training=self.form == "training",
        )

    def __str__(self):
        shapes = (f"{name}: {list(self.arrays[name].shape)}" for name in self.given + self.inputs)
        return f"{self.layer}({self.code})  # {', '.join(shapes)}"


class ModuleSampleCache(SampleCache):
    def names(self):
        return self._cached("names", lambda _: _recording().module_names())

    def samples(self, name):
        return self._cached(f"module.{name}", lambda _: _recording().record(name))


def _recording():
    from databases import module_recording

    return module_recording
