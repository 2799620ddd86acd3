"""Transforms and datasets against torchvision's."""

import gzip
import pickle
import shutil
import struct

import mindspore as ms
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ms_port.transpiler.support import vision
from ms_port.transpiler.support.random.seeds import manual_seed
from parity.torchvision_import import import_torchvision

torchvision = import_torchvision()
reference = torchvision.transforms.functional

quick = settings(derandomize=True, deadline=None, max_examples=40, database=None)
# From 2: when it antialiases to a width of 1, torch repeats the first row.
lengths = st.integers(2, 12)
sizes = lengths | st.tuples(lengths, lengths)
KINDS = ["RGB", "L", "float32", "uint8"]


def noise(*shape):
    return np.random.RandomState(0).randint(256, size=shape).astype(np.uint8)


def pictures(kind):
    """One 7 by 10 picture, for the port and for torchvision."""
    if kind in ("float32", "uint8"):
        pixels = noise(3, 7, 10) if kind == "uint8" else noise(2, 3, 7, 10) / np.float32(255)
        return ms.Tensor(pixels), torch.tensor(pixels)
    return (Image.fromarray(noise(7, 10, 3)).convert(kind),) * 2


def assert_same(found, expected, levels=0):
    """`levels` allows for bytes that were rounded from floats which differ in the last place."""
    if isinstance(expected, Image.Image):
        assert (found.mode, found.getpalette()) == (expected.mode, expected.getpalette())
        np.testing.assert_array_equal(np.array(found), np.array(expected), strict=True)
        return
    found, expected = found.asnumpy(), expected.numpy()
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    tolerance = levels if found.dtype == np.uint8 else 1e-5
    np.testing.assert_allclose(found.astype(float), expected.astype(float), rtol=0, atol=tolerance)


def compare(name, kind, *args, levels=0):
    ours, theirs = pictures(kind)
    expected = getattr(reference, name)(theirs, *args)
    assert_same(getattr(vision, name)(ours, *args), expected, levels)


@quick
@given(st.sampled_from(KINDS), sizes, st.sampled_from([0, 2, 3]), st.booleans())
def test_resize(kind, size, pil_filter, antialias):
    antialias = antialias or kind in ("RGB", "L")
    compare("resize", kind, size, pil_filter, None, antialias, levels=1)


@quick
@given(st.sampled_from(KINDS), sizes, st.integers(-1, 6), st.integers(-1, 9), lengths)
def test_crops(kind, size, top, left, length):
    compare("center_crop", kind, size)
    compare("crop", kind, top, left, length + 1, length + 2)
    compare("hflip", kind)
    compare("vflip", kind)


@quick
@given(
    st.sampled_from([*KINDS, "P"]),
    st.sampled_from([2, [3], (1, 4), (0, 1, 2, 3), (-1, 2, 1, -2)]),
    st.sampled_from(["constant", "edge", "reflect", "symmetric"]),
)
def test_pad(kind, padding, mode):
    compare("pad", kind, padding, 1, mode)


@pytest.mark.parametrize("kind", KINDS)
def test_colors(kind):
    for name in ("adjust_brightness", "adjust_contrast", "adjust_saturation"):
        compare(name, kind, 1.4, levels=1)
    for turn in (-0.37, 0.5):
        compare("adjust_hue", kind, turn, levels=1)
    for channels in (1, 3):
        compare("rgb_to_grayscale", kind, channels)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I", "F"])
def test_conversions(mode):
    compare("to_tensor", mode)
    compare("pil_to_tensor", mode)
    pixels = reference.to_tensor(pictures(mode)[1])
    assert_same(vision.to_pil_image(ms.Tensor(pixels.numpy())), reference.to_pil_image(pixels))


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize(
    "options",
    [{}, {"normalize": True, "scale_each": True}, {"normalize": True, "value_range": (0, 9)}],
)
def test_make_grid(count, options):
    images = noise(count, 1, 3, 4).astype(np.float32)
    expected = torchvision.utils.make_grid(torch.tensor(images), 2, **options)
    assert_same(vision.make_grid(list(ms.Tensor(images)), 2, **options), expected)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("RandomCrop", (9, None, True)),
        ("RandomResizedCrop", (4,)),
        ("RandomHorizontalFlip", (0.3,)),
        ("RandomRotation", (60,)),
        ("ColorJitter", (0.5, 0.5, 0.5, 0.2)),
        ("RandomErasing", (0.7,)),
    ],
)
def test_augmentations_repeat_and_have_torchvisions_distribution(name, args):
    ours, theirs = pictures("uint8" if name == "RandomErasing" else "RGB")

    def draws(library, picture, seed, count=300):
        seed(0)
        transform = getattr(library, name)(*args)
        return np.stack([np.asarray(transform(picture)) for _ in range(count)]).astype(float)

    found = draws(vision, ours, manual_seed)
    expected = draws(torchvision.transforms, theirs, torch.manual_seed)
    np.testing.assert_array_equal(draws(vision, ours, manual_seed, 5), found[:5])
    standard_error = np.sqrt((found.var(0) + expected.var(0)) / len(found))
    assert (abs(found.mean(0) - expected.mean(0)) <= 4.5 * standard_error).all()


def assert_same_dataset(found, expected):
    assert (len(found), found.class_to_idx) == (len(expected), expected.class_to_idx)
    for (picture, label), (their_picture, their_label) in zip(found, expected, strict=True):
        assert_same(picture, their_picture)
        assert (label, type(label)) == (their_label, int)


@pytest.mark.parametrize("name", ["MNIST", "FashionMNIST"])
def test_mnist(name, tmp_path):
    raw = tmp_path / name / "raw"
    with pytest.raises(RuntimeError, match=f"t10k-images-idx3-ubyte.* in {raw}"):
        getattr(vision, name)(tmp_path, train=False, download=True)
    raw.mkdir(parents=True)
    for split, count in (("train", 3), ("t10k", 2)):
        header = struct.pack(">4I", 0x803, count, 28, 28)
        (raw / f"{split}-images-idx3-ubyte").write_bytes(header + noise(count, 28, 28).tobytes())
        header = struct.pack(">2I", 0x801, count)
        (raw / f"{split}-labels-idx1-ubyte").write_bytes(header + bytes(range(count)))
    expected = [getattr(torchvision.datasets, name)(tmp_path, train) for train in (True, False)]
    labels = raw / "t10k-labels-idx1-ubyte"
    labels.with_suffix(".gz").write_bytes(gzip.compress(labels.read_bytes()))
    labels.unlink()
    for theirs in expected:
        ours = getattr(vision, name)(tmp_path, theirs.train, download=True)
        assert_same_dataset(ours, theirs)
        assert_same(ours.data, theirs.data)
        assert_same(ours.targets, theirs.targets)
    labels.write_bytes(header)
    with pytest.raises(RuntimeError, match="not a complete IDX file"):
        getattr(vision, name)(tmp_path, train=False)


@pytest.mark.parametrize("name", ["CIFAR10", "CIFAR100"])
@pytest.mark.parametrize("train", [True, False])
def test_cifar(name, train, tmp_path):
    published = getattr(torchvision.datasets, name)

    class Unchecked(published):
        """These files are not the published ones, so they have no checksums."""

        train_list = tuple((file, None) for file, _ in published.train_list)
        test_list = tuple((file, None) for file, _ in published.test_list)
        meta = published.meta | {"md5": None}

    with pytest.raises(RuntimeError, match=f"{published.filename}.* in {tmp_path}"):
        getattr(vision, name)(tmp_path, download=True)
    folder = tmp_path / published.base_folder
    folder.mkdir()
    key = published.meta["key"]
    (folder / published.meta["filename"]).write_bytes(pickle.dumps({key: ["a", "b"]}, 2))
    for shift, (file, _) in enumerate(Unchecked.train_list + Unchecked.test_list):
        batch = {"data": noise(2, 3072) + shift, key.replace("_names", "s"): [1, shift % 2]}
        (folder / file).write_bytes(pickle.dumps(batch, 2))
    expected = Unchecked(tmp_path, train)
    assert_same_dataset(getattr(vision, name)(tmp_path, train), expected)
    names = ("base_folder", "train_list", "test_list", "meta")
    derived = type("Derived", (vision.CIFAR10,), {n: getattr(published, n) for n in names})
    assert_same_dataset(derived(tmp_path, train), expected)
    shutil.make_archive(tmp_path / published.filename.split(".")[0], "gztar", tmp_path, folder.name)
    shutil.rmtree(folder)
    assert_same_dataset(getattr(vision, name)(tmp_path, train, download=True), expected)


def test_image_folder(tmp_path):
    for width, name in enumerate(["b/2.PNG", "b/10.png", "b/a/1.bmp", "b/z.jpg", "a/1.png"], 4):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise(5, width)).save(tmp_path / name)
    (tmp_path / "a" / "notes.txt").touch()

    def build(datasets, steps):
        prepare = [steps.Resize(3), steps.ToTensor(), steps.Normalize((0.1, 0.2, 0.3), 0.5)]
        return datasets.ImageFolder(tmp_path, steps.Compose(prepare), lambda label: label + 1)

    ours, theirs = build(vision, vision), build(torchvision.datasets, torchvision.transforms)
    assert ours.imgs == theirs.imgs
    assert_same_dataset(ours, theirs)
    (tmp_path / "c").mkdir()
    with pytest.raises(FileNotFoundError, match="has no file"):
        vision.ImageFolder(tmp_path)
