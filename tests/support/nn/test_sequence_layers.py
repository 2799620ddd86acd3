"""Recurrent layers, packed sequences and attention against PyTorch, over generated arguments."""

from functools import partial

import mindspore as ms
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils import rnn

from ms_port.transpiler.support.nn.functions import packing
from ms_port.transpiler.support.nn.sequence_layers import attention, recurrent, transformer
from parity.in_process import assert_same, assert_same_with_gradients, copy_weights, normal, quick


def flags(*names):
    return st.fixed_dictionaries(dict.fromkeys(names, st.booleans()))


def build(package, name, *args, **options):
    """The PyTorch layer, the ported one with the same weights, and both sets of weights."""
    torch.manual_seed(0)
    module = getattr(torch.nn, name)(*args, **options)
    for weight in module.parameters():
        torch.nn.init.uniform_(weight, -0.6, 0.6)
    cell = getattr(package, name)(*args, **options)
    return module, cell, copy_weights(module, cell)


@quick
@given(
    st.sampled_from([("LSTM", {}), ("LSTM", {"proj_size": 2}), ("GRU", {}), ("RNN", {})]),
    st.integers(1, 2),
    flags("bias", "batch_first", "bidirectional"),
    st.sampled_from(["batch", "single", "packed"]),
    st.integers(0, 2),
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_recurrent_layers(kind, layers, options, layout, given_state):
    name, extra = kind
    module, cell, weights = build(recurrent, name, 4, 3, layers, **options, **extra)
    batch = () if layout == "single" else (3,)
    arrays = [normal(3, *batch, 4)]
    if given_state:
        widths = [extra.get("proj_size", 3), 3] if name == "LSTM" else [3]
        rows = layers * (1 + options["bidirectional"])
        arrays += [normal(rows, *batch, width, seed=i) for i, width in enumerate(widths)]

    def run(layer, utilities, steps, *state):
        hx = state[0] if len(state) == 1 else state or None
        if layout != "packed":
            return layer(steps, hx)
        packed, final = layer(utilities.pack_padded_sequence(steps, [2, 3, 1], False, False), hx)
        return packed.data, utilities.pad_packed_sequence(packed)[0], final

    reference, ported = partial(run, module, rnn), partial(run, cell, packing)
    assert_same_with_gradients(reference, ported, arrays, weights)


@quick
@given(st.lists(st.integers(1, 4), min_size=1, max_size=5))
def test_packed_fields(lengths):
    arrays = [normal(length, 2, seed=row) for row, length in enumerate(lengths)]
    expected = rnn.pack_sequence(list(map(torch.tensor, arrays)), enforce_sorted=False)
    assert_same(packing.pack_sequence(list(map(ms.Tensor, arrays)), enforce_sorted=False), expected)


@pytest.mark.parametrize("lengths", [[1, 2], [2, 0], [4, 1], [2]])
def test_packing_rejects_bad_lengths(lengths):
    with pytest.raises(ValueError, match="lengths"):
        packing.pack_padded_sequence(ms.Tensor(normal(3, 2, 1)), lengths)


def test_recurrent_dropout_is_only_between_layers():
    steps = ms.Tensor(normal(5, 2, 4))
    single, stacked = recurrent.GRU(4, 8, 1, dropout=0.5), recurrent.GRU(4, 8, 2, dropout=0.5)
    assert (single(steps)[0] == single(steps)[0]).all()
    assert (stacked(steps)[0] != stacked(steps)[0]).any()


@quick
@given(
    flags("bias", "add_bias_kv", "add_zero_attn", "batch_first"),
    flags("need_weights", "average_attn_weights"),
    st.sampled_from([4, 5]),
    st.sampled_from([(), (3,)]),
    st.sampled_from([(), ("attn_mask",), ("key_padding_mask",), ("attn_mask", "key_padding_mask")]),
    flags("boolean", "by_head"),
)
def test_multihead_attention(options, call, width, batch, masked, style):
    module, cell, weights = build(
        attention, "MultiheadAttention", 4, 2, kdim=width, vdim=width, **options
    )
    heads = (2 * int(np.prod(batch)),) if style["by_head"] else ()
    masks = {"attn_mask": normal(*heads, 3, 3), "key_padding_mask": normal(*batch, 3)}
    if style["boolean"]:
        masks = {name: (mask > 0) & (np.arange(3) > 0) for name, mask in masks.items()}
    arrays = [normal(3, *batch, size, seed=i) for i, size in enumerate([4, width, width])]
    reference = partial(module, **call, **{name: torch.tensor(masks[name]) for name in masked})
    ported = partial(cell, **call, **{name: ms.Tensor(masks[name]) for name in masked})
    assert_same_with_gradients(reference, ported, arrays, weights)


@pytest.mark.parametrize("norm_first", [False, True])
@pytest.mark.filterwarnings("ignore:enable_nested_tensor")
def test_transformer(norm_first):
    module, cell, weights = build(
        transformer, "Transformer", 4, 2, 2, 1, 6, 0.0, norm_first=norm_first, bias=norm_first
    )
    padding = np.array([[False, False, True], [True, True, True]])

    def run(model, tensor, source, target):
        return model(
            source,
            target,
            tgt_mask=model.generate_square_subsequent_mask(4),
            src_key_padding_mask=tensor(padding),
            memory_key_padding_mask=tensor(padding),
        )

    reference, ported = partial(run, module, torch.tensor), partial(run, cell, ms.Tensor)
    assert_same_with_gradients(reference, ported, [normal(3, 2, 4), normal(4, 2, 4)], weights)
