"""Small generated data sets, in the layouts that programs read. A list's `data` uses these."""

import pickle
import struct
import wave
from pathlib import Path

import numpy as np
from PIL import Image

rng = np.random.RandomState(0)


def place(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return Path(path)


def write(path, content):
    place(path).write_bytes(content if isinstance(content, bytes) else content.encode())


def table(path, rows, separator=" "):
    write(path, "".join(separator.join(map(str, row)) + "\n" for row in rows))


def words(count, vocabulary=20):
    return " ".join(f"w{number}" for number in rng.randint(0, vocabulary, count))


def picture(size):
    return Image.fromarray(rng.randint(0, 256, (6, 6, 3), np.uint8)).resize(size, Image.BICUBIC)


def images(folder, count=8, size=(64, 64), name="{}.png"):
    for index in range(count):
        picture(size).save(place(Path(folder, name.format(index))))


def image_folder(root, classes=2, count=8, size=(64, 64)):
    for label in range(classes):
        images(Path(root, f"class{label}"), count, size)


def mnist(root, count=64):
    for part in ("train", "t10k"):
        pixels = rng.randint(0, 256, (count, 28, 28), np.uint8).tobytes()
        labels = rng.randint(0, 10, count, np.uint8).tobytes()
        stem = f"{root}/MNIST/raw/{part}"
        write(f"{stem}-images-idx3-ubyte", struct.pack(">4i", 2051, count, 28, 28) + pixels)
        write(f"{stem}-labels-idx1-ubyte", struct.pack(">2i", 2049, count) + labels)


def sound(path, samples, rate):
    """A tone in noise, as 16-bit WAV."""
    tone = np.sin(np.arange(samples) * rng.uniform(0.05, 0.3)) + 0.3 * rng.randn(samples)
    with wave.open(str(place(path)), "wb") as file:
        file.setparams((1, 2, rate, samples, "NONE", ""))
        file.writeframes((tone * 8000).astype("<i2").tobytes())


def hourly_series(path, rows, columns):
    """Random walks in a CSV file that starts with a `date` column."""
    hours = np.datetime64("2020-01-01T00:00:00") + np.arange(rows) * np.timedelta64(1, "h")
    walks = rng.randn(rows, len(columns)).cumsum(0).round(3)
    body = ([str(hour).replace("T", " "), *row] for hour, row in zip(hours, walks))
    table(path, [["date", *columns], *body], ",")


def pickled(path, value):
    write(path, pickle.dumps(value))
