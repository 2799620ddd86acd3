"""Load the published ResNet-18 weights into a port, and compare its top five with PyTorch's.

    python benchmarks/published_weights.py [--image PHOTO]

Downloads timm/resnet18.a1_in1k (47 MB) from Hugging Face. PyTorch loads that file as it is. The
port runs where torch cannot be imported, and gets the file through `ms-port weights`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from parity import ports, reference

TOLERANCE = 1e-3
RESNET = """\
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(after)
        self.conv2 = nn.Conv2d(after, after, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(after)
        self.downsample = nn.Identity()
        if stride > 1:
            shrink = nn.Conv2d(before, after, 1, stride, bias=False)
            self.downsample = nn.Sequential(shrink, nn.BatchNorm2d(after))

    def forward(self, x):
        y = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)))))
        y += self.downsample(x)
        return F.relu(y)


class ResNet18(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, 2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(Block(64, 64), Block(64, 64))
        self.layer2 = nn.Sequential(Block(64, 128), Block(128, 128))
        self.layer3 = nn.Sequential(Block(128, 256), Block(256, 256))
        self.layer4 = nn.Sequential(Block(256, 512), Block(512, 512))
        self.fc = nn.Linear(512, 1000)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.bn1(self.conv1(x))), 3, 2, padding=1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))
"""
REFERENCE = """\
import numpy as np, safetensors.torch, torch
from main import ResNet18
net = ResNet18().eval()
net.load_state_dict(safetensors.torch.load_file({path!r}))
result = net(torch.from_numpy(np.load("../image.npy")))[0]
"""
PORT = """\
import mindspore as ms, numpy as np
from main import ResNet18
net, path, kind = ResNet18().set_train(False), {path!r}, {kind!r}
{load}
result = net(ms.Tensor(np.load("../image.npy")))[0]
assert net.compile_cache or ms.get_context("mode") != ms.GRAPH_MODE
"""
LOADERS = {
    "safetensors": "net.load_state_dict(ms.load_checkpoint(path, format=kind))",
    "ckpt": "assert ms.load_param_into_net(net, ms.load_checkpoint(path)) == ([], [])",
}


def prepared(photo):
    """One normalised 224 x 224 image. Without a photograph, it is part of a fractal."""
    fractal = (448, 448), (-2, -1.5, 1, 1.5), 50
    image = Image.open(photo) if photo else Image.effect_mandelbrot(*fractal)
    pixels = np.asarray(ImageOps.fit(image.convert("RGB"), (224, 224))) / 255
    pixels = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], "float32")


def top_five(logits):
    return np.argsort(-logits)[:5].tolist()


@click.command(help=__doc__)
@click.option("--image", type=click.Path(exists=True), help="[default: a generated image]")
def main(image):
    published = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        source, port, findings = ports.port_text(RESNET, Path(scratch))
        click.echo(f"The port has {len(findings)} findings.")
        np.save(Path(scratch, "image.npy"), prepared(image))
        source.with_name("run.py").write_text(REFERENCE.format(path=published))
        expected = reference.run_script(source.with_name("run.py"))
        click.echo(f"{'PyTorch':22}{top_five(expected)}")
        for kind, load in LOADERS.items():
            path = f"{scratch}/resnet18.{kind}"
            command = [Path(sys.executable).with_name("ms-port"), "weights", published]
            subprocess.run([*command, "--out", path], check=True, stdout=subprocess.DEVNULL)
            port.with_name("run.py").write_text(PORT.format(path=path, kind=kind, load=load))
            for mode in ports.MODES:
                found = ports.run_script(port.with_name("run.py"), mode, blocking=True)
                error = np.abs(found - expected).max()
                click.echo(f"{f'{kind}, {mode}':22}{top_five(found)}  logits within {error:.1e}")
                failed |= top_five(found) != top_five(expected) or not error < TOLERANCE
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
