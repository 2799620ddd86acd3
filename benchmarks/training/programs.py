"""The public training programs, how each is run for 20 steps, and the small data it reads."""

from __future__ import annotations

import pickle
import struct
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

WORDS = "the quick brown fox jumps over a lazy dog and runs far away from home".split()


@dataclass(frozen=True)
class Program:
    name: str
    checkout: str  # "examples" or "nanogpt"
    folder: str
    command: str
    write_data: Callable[[Path], None] | None = None
    backward_passes: int = 20
    follow_up: str = ""  # a second command, whose printed text must be the same
    draws_in_forward: bool = False  # a graph would freeze the draws that both sides share


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).integers(0, 256, shape, dtype=np.uint8)


def _text(lines: int) -> str:
    random = np.random.default_rng(lines)
    return "".join(" ".join(random.choice(WORDS, 9)) + "\n" for _ in range(lines))


def _mnist(folder: Path) -> None:
    raw = folder.parent / "data/MNIST/raw"
    raw.mkdir(parents=True)
    for split, count in (("train", 160), ("t10k", 16)):
        images = struct.pack(">4I", 2051, count, 28, 28) + _noise(count, 28, 28).tobytes()
        labels = struct.pack(">2I", 2049, count) + (_noise(count) % 10).tobytes()
        (raw / f"{split}-images-idx3-ubyte").write_bytes(images)
        (raw / f"{split}-labels-idx1-ubyte").write_bytes(labels)
    (folder / "results").mkdir(exist_ok=True)


def _pictures(folder: Path, count: int, side: int) -> None:
    folder.mkdir(parents=True)
    for index, pixels in enumerate(_noise(count, 8, 8, 3)):
        Image.fromarray(pixels).resize((side, side)).save(folder / f"{index:03}.png")


def _faces(folder: Path) -> None:
    _pictures(folder / "pictures/all", 80, 70)


def _photographs(folder: Path) -> None:
    _pictures(folder / "dataset/BSDS300/images/train", 10, 260)
    _pictures(folder / "dataset/BSDS300/images/test", 2, 260)


def _corpus(folder: Path) -> None:
    (folder / "corpus").mkdir()
    for split, lines in (("train", 40), ("valid", 12), ("test", 11)):
        (folder / f"corpus/{split}.txt").write_text(_text(lines))


def _characters(folder: Path) -> None:
    target, text = folder / "data/letters", _text(200)
    target.mkdir(parents=True)
    letters = dict(enumerate(sorted(set(text))))
    codes = {letter: code for code, letter in letters.items()}
    meta = {"vocab_size": len(letters), "itos": letters, "stoi": codes}
    (target / "meta.pkl").write_bytes(pickle.dumps(meta))
    tokens = np.array([codes[letter] for letter in text], np.uint16)
    tokens[:-900].tofile(target / "train.bin")
    tokens[-900:].tofile(target / "val.bin")


_LANGUAGE = (
    "main.py --data corpus --epochs 1 --batch_size 4 --bptt 5 --emsize 16 --nhid 16 --dropout 0"
)

PROGRAMS = [
    Program(
        "mnist",
        "examples",
        "mnist",
        "main.py --epochs 2 --batch-size 16 --save-model",
        _mnist,
        draws_in_forward=True,
    ),
    Program(
        "vae",
        "examples",
        "vae",
        "main.py --epochs 2 --batch-size 16",
        _mnist,
        draws_in_forward=True,
    ),
    Program(
        "dcgan",
        "examples",
        "dcgan",
        "main.py --dataset folder --dataroot pictures --batchSize 4 --niter 1 --ngf 8 --ndf 8 "
        "--manualSeed 1",
        _faces,
        backward_passes=60,
    ),
    Program("regression", "examples", "regression", "main.py"),
    Program(
        "super_resolution",
        "examples",
        "super_resolution",
        "main.py --upscale_factor 8 --batchSize 1 --nEpochs 2 --lr 0.001 --threads 2",
        _photographs,
    ),
    Program("word_language_model", "examples", "word_language_model", _LANGUAGE, _corpus),
    Program(
        "word_language_model_gru",
        "examples",
        "word_language_model",
        f"{_LANGUAGE} --model GRU --tied --use-optimizer --lr 0.001",
        _corpus,
    ),
    Program(
        "nanogpt",
        "nanogpt",
        ".",
        "train.py --dataset=letters --device=cpu --compile=False --n_layer=2 --n_head=2 "
        "--n_embd=32 --block_size=16 --batch_size=4 --gradient_accumulation_steps=2 "
        "--max_iters=19 --warmup_iters=4 --lr_decay_iters=19 --learning_rate=0.003 "
        "--eval_interval=19 --eval_iters=2",
        _characters,
        backward_passes=40,
        follow_up="sample.py --device=cpu --num_samples=1 --max_new_tokens=20 --top_k=1",
    ),
]
