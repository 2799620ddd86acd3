"""Compare the logits of public models with those of their unedited ports, in both modes.

    python benchmarks/public_models.py PYTORCH_CIFAR_CHECKOUT NANOGPT_CHECKOUT

Each port gets PyTorch's weights, and runs where torch cannot be imported.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import click
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from parity import ports, reference

TOLERANCE = 1e-3
CIFAR = [
    "densenet_cifar()",
    "DLA()",
    "SimpleDLA()",
    "DPN26()",
    "EfficientNetB0()",
    "GoogLeNet()",
    "LeNet()",
    "MobileNet()",
    "MobileNetV2()",
    "PNASNetA()",
    "PNASNetB()",
    "PreActResNet18()",
    "RegNetX_200MF()",
    "RegNetY_400MF()",
    "ResNet18()",
    "ResNet50()",
    "ResNeXt29_2x64d()",
    "SENet18()",
    "ShuffleNetG2()",
    "ShuffleNetV2(0.5)",
    "VGG('VGG11')",
]
GPT = "GPT(GPTConfig(block_size=32, vocab_size=65, n_layer=2, n_head=4, n_embd=64))"
# Statistics from a batch keep the signal alive through deep networks, so faults show in the logits.
REFERENCE = """\
import numpy as np, torch
from {package} import *
net, x = {build}, torch.from_numpy(np.load({scratch!r} + "/input.npy"))
with torch.no_grad():
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    net(x)
    out = net.eval()(x)
np.savez({scratch!r} + "/weights.npz", **net.state_dict())
result = out[0] if isinstance(out, tuple) else out
"""
PORT = """\
import mindspore as ms, numpy as np
ms.runtime.launch_blocking()
from {package} import *
net = {build}.set_train(False)
weights = np.load({scratch!r} + "/weights.npz")
net.load_state_dict({{name: ms.Tensor(value) for name, value in weights.items()}})
out = net(ms.Tensor(np.load({scratch!r} + "/input.npy")))
assert net.compile_cache or ms.get_context("mode") != ms.GRAPH_MODE
result = out[0] if isinstance(out, tuple) else out
"""


@click.command(help=__doc__)
@click.argument("cifar", type=click.Path(exists=True, path_type=Path))
@click.argument("nanogpt", type=click.Path(exists=True, path_type=Path))
@click.option("--only", default="", help="Run the models whose names contain this.")
def main(cifar, nanogpt, only):
    rng, failed = np.random.RandomState(0), False
    images = rng.randn(4, 3, 32, 32).astype("float32")
    cases = [("models", build, images) for build in CIFAR]
    cases.append(("model", GPT, rng.randint(0, 65, (2, 16))))
    with tempfile.TemporaryDirectory() as scratch:
        source, port = Path(scratch, "source"), Path(scratch, "port")
        shutil.copytree(cifar / "models", source / "models")
        shutil.copy(nanogpt / "model.py", source)
        for given, out in ((source / "models", port / "models"), (source / "model.py", port)):
            for finding in ports.port_folder(given, out).findings:
                click.echo(finding)
        for package, build, x in cases:
            if only in build:
                np.save(Path(scratch, "input.npy"), x)
                for folder, text in ((source, REFERENCE), (port, PORT)):
                    program = text.format(package=package, build=build, scratch=scratch)
                    (folder / "run.py").write_text(program)
                failed |= not compare(build, source / "run.py", port / "run.py")
    sys.exit(failed)


def compare(build, original, port):
    try:
        want = reference.run_script(original)
    except TypeError as error:
        click.echo(f"{build:22} fails on PyTorch: {str(error).splitlines()[0][:80]}")
        return True
    errors = {
        mode: np.abs(ports.run_script(port, mode) - want).max() / np.abs(want).max()
        for mode in ports.MODES
    }
    click.echo(f"{build[:21]:22}" + "".join(f" {m} {e:.1e}" for m, e in errors.items()))
    return all(error <= TOLERANCE for error in errors.values())


if __name__ == "__main__":
    main()
