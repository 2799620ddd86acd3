"""Under `--random pytorch`, does a draw after each operator land on PyTorch's elements?

\b
python benchmarks/memory_layouts.py [-k WORD]

Each operator gets inputs that need gradients, stored in several orders. Prints those whose next
draw differs or warns.
"""

import collections
import sys
import tempfile
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from ms_port.transpiler.options import Options
from ms_port.transpiler.output import write_tree
from ms_port.transpiler.pipeline.conversion import convert
from parity import ports, reference
from parity.values import difference

INPUTS = {
    3: {
        "plain": "ramp(2, 6, 4)",
        "transposed": "ramp(2, 4, 6).transpose(1, 2)",
        "computed": "ramp(2, 4, 6).transpose(1, 2) * 2",
        "by step": "ramp(6, 2, 4).transpose(0, 1) * 2",
        "sliced": "ramp(2, 4, 9).transpose(1, 2)[:, 1:7]",
        "computed and sliced": "(ramp(2, 7, 6).transpose(1, 2) * 2)[:, :, 2:6]",
    },
    4: {
        "plain": "ramp(2, 4, 6, 6)",
        "channels last": "ramp(2, 6, 6, 4).permute(0, 3, 1, 2)",
        "computed": "ramp(2, 6, 6, 4).permute(0, 3, 1, 2) * 2",
        "by format": "ramp(2, 4, 6, 6).contiguous(memory_format=torch.channels_last)",
        "heads": "ramp(2, 6, 4, 6).transpose(1, 2)",
    },
}
# One expression a line, or several between semicolons
OPERATORS = {
    3: """
        x; x.abs().sqrt(); x.tan(); x.atan(); x.sinh(); x.floor(); x.round(); x.sign()
        x.abs().log2(); x.clamp(-1, 1); x.relu(); x.tanh(); x.erfinv(); x ** 2; 2 ** x; 1 / x
        x % 1; x // 1; -x; torch.lerp(x, x * 2, 0.5); torch.addcmul(x, x, x); torch.atan2(x, x + 1)
        x.nan_to_num(); F.glu(x, 1); F.glu(x, 2); x.chunk(2, 1)[0] * x.chunk(2, 1)[1].sigmoid()
        x[:, 1:] - x[:, :-1]; x[0] * 2; x[..., ::2] * 2; x.unbind(0)[1].exp(); x.split(1, 1)[5] + 1
        x.narrow(2, 1, 2) * 2; F.gelu(x); F.elu(x); F.celu(x); F.softplus(x); F.softsign(x)
        F.logsigmoid(x); F.hardtanh(x); F.hardsigmoid(x); F.hardswish(x); F.leaky_relu(x)
        F.relu6(x); F.threshold(x, 0, 1); F.softshrink(x); F.tanhshrink(x); F.silu(x); F.mish(x)
        F.selu(x); F.normalize(x, dim=1); x.softmax(1); x.log_softmax(2); x.cumsum(1); x.flip(1)
        x.roll(1, 1); x.tril(); x.sort(1)[0]; x.topk(3, 1)[0]; x.sum(0); x.mean(1); x.max(0)[0]
        x.std(0); x.norm(dim=0); x.logsumexp(0); x - x.mean(-1, keepdim=True)
        x / x.std(1, keepdim=True); x * (x > 0); x * (x > 0).float(); x.masked_fill(x > 0, 1)
        torch.where(x > 0, x, -x); x.repeat(1, 2, 1); x.repeat_interleave(2, 1)
        x[:, torch.tensor([2, 0, 1])]; x[torch.tensor([1, 0])]
        x.index_select(1, torch.tensor([2, 0])); x.gather(1, torch.zeros(2, 3, 4).long())
        x.scatter(1, torch.zeros(2, 1, 4).long(), 1.0); torch.cat([x, x], 2)
        torch.stack([x, x], 1); torch.stack([x, x], -1); x.unsqueeze(2) * 2; x.flatten(1) * 2
        x.reshape(2, 3, 2, 4) * 2; x.clone(); x.detach() * 2; x.double(); x.mT * 2
        x.clone(memory_format=torch.contiguous_format); x.unsqueeze(0).expand(3, -1, -1, -1) * 2
        F.pad(x, (1, 1)); F.pad(x, (1, 1), "reflect"); F.pad(x, (1, 1), "replicate")
        F.pad(x, (1, 1), "circular"); F.interpolate(x, scale_factor=2)
        F.interpolate(x, 7, mode="linear"); F.avg_pool1d(x, 2); F.avg_pool1d(x, 3, 1, 1)
        F.max_pool1d(x, 2); F.adaptive_avg_pool1d(x, 2); F.adaptive_max_pool1d(x, 2)
        nn.AvgPool1d(2)(x); nn.MaxPool1d(3, 1, 1)(x); F.lp_pool1d(x, 2, 2); nn.Conv1d(6, 3, 1)(x)
        nn.Conv1d(6, 6, 3, padding=1, padding_mode="circular")(x); nn.ConvTranspose1d(6, 3, 2)(x)
        nn.BatchNorm1d(6)(x); nn.BatchNorm1d(6).eval()(x); nn.InstanceNorm1d(6)(x)
        nn.GroupNorm(2, 6)(x); nn.LayerNorm(4)(x); nn.RMSNorm(4)(x); nn.Linear(4, 3)(x)
        nn.Linear(4, 3, bias=False)(x); x @ ramp(4, 3); ramp(3, 6) @ x; x @ x.mT
        torch.bmm(x, x.mT); F.dropout1d(x); nn.PReLU(6)(x); F.cosine_similarity(x, x + 1, 0)
        torch.einsum("bij,jk->bik", x, ramp(4, 3)); torch.einsum("bij,ik->bkj", x, ramp(6, 3))
        torch.einsum("bij,bkj->ikb", x, x); torch.einsum("bij,bij->bji", x, x)
        torch.einsum("bij->jbi", x); torch.einsum("ibd,jbd->ijb", x, x)
        torch.einsum("ij,bkj->bik", ramp(3, 4), x); torch.einsum("bi,bj->bji", x[:, 0], x[:, 1])
        torch.tensordot(x, ramp(6, 3), ([1], [0])); nn.LSTM(4, 3, batch_first=True)(x)[0]
        nn.GRU(4, 3)(x)[0]; nn.RNN(4, 3, batch_first=True)(x)[0]
        nn.GRU(4, 3, batch_first=True, bidirectional=True)(x)[0]
        nn.MultiheadAttention(4, 2, batch_first=True)(x, x, x)[0]
        nn.MultiheadAttention(4, 2)(x, x, x)[0]; nn.Embedding(9, 3)((x[0] * 0).long())
        torch.fft.irfft(torch.fft.rfft(x, dim=1), dim=1); torch.fft.fft(x, dim=2).real
        nn.utils.rnn.pad_sequence([x[0], x[1, :3]])
    """,
    4: """
        x; nn.Conv2d(4, 3, 3)(x); nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect")(x)
        nn.ConvTranspose2d(4, 3, 3, 2, 1)(x); nn.BatchNorm2d(4)(x); nn.BatchNorm2d(4).eval()(x)
        nn.InstanceNorm2d(4)(x); nn.GroupNorm(2, 4)(x); nn.LayerNorm(6)(x)
        nn.LocalResponseNorm(2)(x); F.max_pool2d(x, 3, 2, 1); F.avg_pool2d(x, 3, 2, 1)
        F.adaptive_avg_pool2d(x, 4); F.adaptive_max_pool2d(x, 2); F.interpolate(x, scale_factor=2)
        F.interpolate(x, 5, mode="bilinear"); F.interpolate(x, 5, mode="bicubic")
        F.pixel_shuffle(x, 2); F.pixel_unshuffle(x, 2); F.pad(x, (1, 1, 1, 1))
        F.pad(x, (1, 1, 1, 1), "reflect"); F.pad(x, (1, 1, 1, 1), "replicate"); F.unfold(x, 2)
        F.dropout2d(x); torch.cat([x, x], 1); x.softmax(-1); x @ x; F.glu(x, 1)
        F.scaled_dot_product_attention(x, x, x)
        F.scaled_dot_product_attention(x, x, x, dropout_p=0.1)
        torch.einsum("ncvl,vw->ncwl", x, ramp(6, 3)); torch.einsum("blhe,bshe->bhls", x, x)
        torch.einsum("bhid,bhjd->bhij", x, x); x.to(memory_format=torch.channels_last)
        x.contiguous(); nn.Conv2d(4, 3, 3).to(memory_format=torch.channels_last)(x)
    """,
}
HEAD = """\
import math
import warnings

import torch
import torch.nn.functional as F
from torch import nn

one = nn.Parameter(torch.ones(1))
result = {}


def ramp(*sizes):
    return torch.linspace(-0.4, 0.45, math.prod(sizes)).reshape(sizes) * one


def note(name, make, operator):
    torch.manual_seed(0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        drawn = torch.rand_like(operator(make()))
    result[name] = drawn, any("PyTorch" in str(warning.message) for warning in caught)


def gradients_are_on():
    one.backward()
"""


def program(words):
    lines = [HEAD]
    for rank, text in OPERATORS.items():
        for number, code in enumerate(text.replace("\n", ";").split(";")):
            if code.strip() and (not words or any(word in code for word in words)):
                name = f"operator_{rank}_{number}"
                lines.append(f"def {name}(x: torch.Tensor):\n    return {code.strip()}")
                for sort, made in INPUTS[rank].items():
                    lines.append(f"note({f'{code.strip()}|{sort}'!r}, lambda: {made}, {name})")
    return "\n".join(lines) + "\n"


@click.command(help=__doc__)
@click.option("-k", "words", multiple=True, help="Run only the operators with this in their code.")
def main(words):
    with tempfile.TemporaryDirectory() as scratch:
        source, port = Path(scratch, "source"), Path(scratch, "port")
        source.mkdir()
        (source / "main.py").write_text(program(words))
        conversion = convert(source, Options("pynative", ("cpu",), random="pytorch"))
        write_tree(conversion, port)
        want = reference.run_script(source / "main.py")
        got = ports.run_script(port / "main.py", "pynative", blocking=True)
    counts, notes = collections.Counter(), collections.defaultdict(list)
    for name, (drawn, _) in want.items():
        is_same, is_warned = difference(drawn, got[name][0]) is None, bool(got[name][1])
        outcome = ("same" if is_same else "differs") + (", warned" if is_warned else "")
        counts[outcome] += 1
        code, _, sort = name.partition("|")
        notes[code] += [f"{sort}: {outcome}"] * (outcome != "same")
    for code, outcomes in notes.items():
        if outcomes:
            click.echo(f"{code}    {'; '.join(outcomes)}")
    click.echo(dict(counts))
    sys.exit(counts["differs"] > 0)


if __name__ == "__main__":
    main()
