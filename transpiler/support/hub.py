"""Weights from a URL, cached where PyTorch caches them so that earlier downloads are reused."""

from __future__ import annotations

import hashlib
import io
import os
import re
import sys
import zipfile
from typing import Any
from urllib.parse import urlparse
from urllib.request import Request, urlopen

from .checkpoints.formats.files import replacing
from .checkpoints.saving import load

__all__ = [
    "HASH_IN_NAME",
    "download_url_to_file",
    "get_cache_home",
    "get_hub_dir",
    "load_state_dict_from_url",
    "set_hub_dir",
    "urlopen",
    "urlparse",
]

HASH_IN_NAME = re.compile(r"-([0-9a-f]+)\.")
_CHUNK_BYTES = 2**20

_chosen_dir: str | None = None


def get_cache_home() -> str:
    cache = os.path.join(os.environ.get("XDG_CACHE_HOME", "~/.cache"), "torch")
    return os.path.expanduser(os.environ.get("TORCH_HOME", cache))


def get_hub_dir() -> str:
    if _chosen_dir is not None:
        return _chosen_dir
    return os.path.join(get_cache_home(), "hub")


def set_hub_dir(folder: str | os.PathLike[str]) -> None:
    global _chosen_dir
    _chosen_dir = os.path.expanduser(folder)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None
) -> None:
    """Fetch `url`. `dst` appears only if it is complete and its SHA-256 starts as given."""
    digest = hashlib.sha256()
    # Some hosts refuse urllib's own name.
    request = Request(url, headers={"User-Agent": "ms-port"})
    with urlopen(request) as response, replacing(os.path.expanduser(dst)) as stream:
        received = 0
        while chunk := response.read(_CHUNK_BYTES):
            digest.update(chunk)
            received += stream.write(chunk)
        expected = int(response.headers.get("Content-Length", received))
        if received != expected:
            raise RuntimeError(f"{url} ended after {received} of {expected} bytes")
        if not digest.hexdigest().startswith(hash_prefix or ""):
            raise RuntimeError(f"{url} has the SHA-256 {digest.hexdigest()}, not {hash_prefix}...")


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    check_hash: bool = False,
    file_name: str | None = None,
) -> Any:
    """Load a checkpoint from the cache, after downloading it if it is not there."""
    folder = os.path.join(get_hub_dir(), "checkpoints") if model_dir is None else model_dir
    name = file_name or os.path.basename(urlparse(url).path)
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        print(f"Downloading {url} to {path}", file=sys.stderr)
        named_hash = HASH_IN_NAME.search(name) if check_hash else None
        download_url_to_file(url, path, named_hash[1] if named_hash else None)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if len(archive.namelist()) == 1:  # early releases were published zipped up
                return load(io.BytesIO(archive.read(archive.namelist()[0])))
    return load(path)
