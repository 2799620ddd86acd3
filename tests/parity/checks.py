"""Assertions that a port does what its original does."""

from contextlib import contextmanager
from itertools import groupby

from ms_port.transpiler.ascend.examples.inputs import INPUTS
from ms_port.transpiler.ascend.examples.programs import eager_program, inputs_of, module_program
from ms_port.transpiler.options import DEVICES
from ms_port.transpiler.rulebook.model import Example
from parity import higher_derivatives, ports, reference
from parity.values import TOLERANCE, difference


def check_script(text, folder, modes=("pynative",), tolerance=TOLERANCE):
    """The script's `result` must match, with no warning. Returns the port's text."""
    mode = "graph" if "graph" in modes else "pynative"
    source, port, findings = ports.port_text(text, folder, mode)
    assert not findings, "\n".join(map(str, findings))
    want = reference.run_script(source)
    for mode in modes:
        problem = difference(want, ports.run_script(port, mode), tolerance)
        assert problem is None, f"in {mode} mode, {problem}\n{port.read_text()}"
    return port.read_text()


def check_code(code, folder, **options):
    """Check one snippet in the language of rule examples. Returns the port's text."""
    check_examples([Example(code, **options)], folder)
    return next(folder.glob("*/port/main.py")).read_text()


def check_examples(examples, folder, modes=ports.MODES):
    together = []
    for number, example in enumerate(examples):
        place = folder / f"example{number}"
        if example.warns:
            assert example.warns in codes_for(example, place), example.code
        elif example.eager:
            tolerance = None if example.random else TOLERANCE
            with _naming(example):
                check_script(eager_program(example.code), place, tolerance=tolerance)
        else:
            together.append(example)
    for (is_eval, has_gradient), group in groupby(sorted(together, key=kind_of), kind_of):
        place = folder / f"eval{is_eval}_gradient{has_gradient}"
        _check_together(list(group), not is_eval, place, modes)


def kind_of(example):
    return example.eval, example.gradient and not example.random


def codes_for(example, folder):
    text = eager_program(example.code) if example.eager else module_program([example.code])
    return {finding.code for finding in ports.port_text(text, folder, devices=DEVICES)[2]}


@contextmanager
def _naming(example):
    try:
        yield
    except AssertionError as failure:
        raise AssertionError(f"the example `{example.code}` fails: {failure}") from None


def _check_together(examples, training, folder, modes):
    """One module for them all is quicker. If it fails, each runs alone, to name the culprit."""
    if len(examples) == 1:
        with _naming(examples[0]):
            return _check_in_one_module(examples, training, folder, modes)
    try:
        _check_in_one_module(examples, training, folder, modes)
    except AssertionError as failure:
        for number, example in enumerate(examples):
            _check_together([example], training, folder / f"alone{number}", modes)
        raise AssertionError(f"each example passes alone, but together: {failure}") from None


def _check_in_one_module(examples, training, folder, modes):
    codes = [example.code for example in examples]
    source, port, findings = ports.port_text(module_program(codes), folder)
    has_no_gradient = any(not example.gradient for example in examples)
    unexpected = [f for f in findings if not (has_no_gradient and f.code == "MP204")]
    assert not unexpected, "\n".join(map(str, unexpected))
    differentiated = [n for n, e in enumerate(examples) if e.gradient and not e.random]
    inputs = [INPUTS[name] for name in inputs_of(codes)]
    # PyTorch's own second derivative of a weight norm fails its `gradgradcheck`.
    order = 1 if any("weight_norm" in code for code in codes) else 2
    job, want = reference.run_module(source, inputs, training, differentiated, order)
    for mode in modes:
        got = ports.run_module(port, job, mode)
        problems = [
            difference(wanted, result, None if example.random else TOLERANCE, f"`{example.code}`")
            for run in ("outputs", "again")
            for example, wanted, result in zip(examples, want[run], got[run], strict=True)
        ]
        problems.append(difference(want.get("gradients"), got.get("gradients"), at="gradients"))
        if "higher" in got:
            problems.append(higher_derivatives.problem(want["higher"], got["higher"]))
        assert not any(problems), f"in {mode} mode, see {port}:\n" + "\n".join(
            filter(None, problems)
        )
