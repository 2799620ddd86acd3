"""Samples that op_db lacks, made from its own: with an empty axis, and with NaN or infinities."""

import dataclasses
import random

import numpy as np

MOST_OF_EACH = 24  # for one operator, dtype and form


def variants(samples, run_on_torch):
    """Those that PyTorch accepts. A seeded choice keeps their number down."""
    groups = {}
    for sample in samples:
        if not sample.obstacle and sample.dtype in ("float32", "int64", "bool"):
            groups.setdefault((sample.variant, sample.dtype, sample.form), []).append(sample)
    for group in groups.values():
        empty = _accepted([new for sample in group for new in _emptied(sample)], run_on_torch)
        yield from empty
        yield from _accepted([new for s in empty for new in _differentiated(s)], run_on_torch)
        yield from _accepted([new for sample in group for new in _spoiled(sample)], run_on_torch)


def _accepted(candidates, run_on_torch):
    random.Random(0).shuffle(candidates)
    kept, seen = [], set()
    for sample in candidates:
        if len(kept) < MOST_OF_EACH and (key := (str(sample), sample.note)) not in seen:
            seen.add(key)
            has_values = sample.has_values
            run_on_torch(sample)
            sample.has_values &= has_values
            kept += [sample] * (not sample.obstacle)
    return kept


def _emptied(sample):
    """Cut to nothing: one axis of one tensor, or every axis that has one length or place."""
    arrays = sample.arrays
    axes = [(name, axis) for name, array in arrays.items() for axis in range(array.ndim)]

    def length(place):
        return arrays[place[0]].shape[place[1]]

    def from_end(place):
        return place[1] - arrays[place[0]].ndim

    choices = [[place] for place in axes]
    for key in (length, lambda p: (length(p), p[1]), lambda p: (length(p), from_end(p))):
        choices += [[other for other in axes if key(other) == key(place)] for place in axes]
    for chosen in dict.fromkeys(map(tuple, choices)):
        cut = dict(arrays)
        for name, axis in chosen:
            cut[name] = cut[name].take([], axis)
        yield dataclasses.replace(sample, data="empty", arrays=cut)


def _differentiated(sample):
    """The sum of the result, as a loss takes it, and its gradients."""
    is_several = isinstance(sample.want, list) and bool(sample.want)
    first = sample.want[0] if is_several else sample.want
    if sample.dtype == "float32" and getattr(first, "dtype", None) == "float32":
        *statements, result = sample.code.split("; ")
        code = "; ".join([*statements, f"({result}){'[0]' * is_several}.sum()"])
        yield dataclasses.replace(sample, data="empty gradient", code=code)


def _spoiled(sample):
    """Up to three elements of one tensor become NaN, or infinities of either sign."""
    for name, array in sample.arrays.items():
        if array.dtype.kind == "f" and array.size and sample.dtype == "float32":
            for data, values in (("nan", [np.nan]), ("infinite", [np.inf, -np.inf])):
                generator = np.random.default_rng(array.size)
                places = generator.choice(array.size, min(-(-array.size // 5), 3), replace=False)
                spoiled = array.copy()
                spoiled.flat[places] = generator.choice(values, len(places))
                arrays = {**sample.arrays, name: spoiled}
                note = f"{data} in {name}"
                yield dataclasses.replace(sample, data="non-finite", arrays=arrays, note=note)
