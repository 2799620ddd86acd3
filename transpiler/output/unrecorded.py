"""Recognises what ms-port wrote where no manifest says so: in place, or before it kept digests."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ms_port.transpiler.bundle.package import names_provided, write_package
from ms_port.transpiler.output.contents import Text, digest_at, digest_of, is_plain_file
from ms_port.transpiler.output.manifest import Entry
from ms_port.transpiler.pipeline.conversion import Conversion

# How the digests of the support modules begin, for the release that recorded none
_FIRST_RELEASE = tuple(
    """
    0082c5a0d2c6 00d797412d77 01141754c270 072145d4da91 08b978966ecb 0b5f1847e67c 0d93f3153b0a
    0e69910f35bb 0eaa5cdc0443 0f01a54d7ea8 126d409597c5 12f5dabf0e10 1380c2660544 16c3bbd087ab
    170189d18fc3 17a52d5724c8 1d01117693f1 1d9508880443 1e6ca94f93ee 1f1db0362807 2246983b8013
    2252ebe10e43 23cb82b0ca36 2a7222c1e4b5 2cad340bbe79 2d8351872cd3 2df7728db67f 2dffaa35f8bd
    3013359fce6c 3157a7fc0cb3 3503f2c85283 368fe438cf53 37638b8231dd 376ac5cbb2e6 37b8a13b75df
    3a8627f9dc85 3c5a5a0bf84a 3d89c819bdda 3ee88ce52496 3fa81c18f821 416125ce5250 433274395ff7
    443a10cdc6e1 45da535c3964 476683741bb5 47b296fb38c4 485e644eaa3f 4862683831ee 4d1b0e339778
    50aa9f86c291 510d4ac8fd2e 538a2b367294 53a91809d433 564d990e21c9 56e2655af042 58ae339f9cbb
    5aa15ce6a525 5b745eab7a74 5fad00e578a4 603544db6541 619ea1c29518 65e6e98d74a4 6c5621537299
    6db3a7386f54 6e571ff06037 6e89406b3ff9 6f2b72ba4987 6f7831606173 7130e13f31c6 751599370390
    7c462775559c 7e1752869bc9 7f7580b9f757 8086ccdf70d9 874c6cdc3f5c 898801465af1 89944f3a8925
    8b0e889be180 8ffbaf248889 90805a9ff2e7 9151ed2dc59c 93d79338df5e 983a93f4c5a9 98b4f28fd64d
    9a64e8f4d2b1 9f68affd2223 a40913526d00 a93e94bcda9d aa0cc419d508 aa77de43b637 aadd46a9d9ad
    ab59e67b0b07 abb2cc09b08f abfe0a9de627 adb3d72293e1 adee16a88ff2 afa63163d947 b131eff8131a
    b219b1b80156 b4b395b3f846 b53d90e5897e b5c802bb8cc0 b6f7289326ca b820b845a404 b9e0b995b342
    baf48e557458 bcc45b663df0 bda5430f6035 bf951d1453a6 c0f509157189 c3c9f2d8bb29 c64888f19743
    c93025782139 cacc3f631d55 cc5bd52d0b6f cd8ec10b0597 cde63daae7f5 cf0d3396bae5 d34a2234eb7c
    d36eec0b9783 d53754bd1d13 d8b0b3e473f0 dad94f37d2e5 dada30162faa db77a20a40ce dbc6ddf81153
    de95ddbdef2a deda5970b1ac e144a0f4cbfb e369d3769212 e738eaa6cbde ecd91a6a1add efe479e8bdd2
    f020f3205c10 f03960ec4b73 f452def606bd f532fdaab524 f60c719dba4a f695ac1fa5eb fb4b41c5188f
    fc251c7d064e fe648459dd09 fe93c55e37ea fea3ef264d0e fff7a2232ecd
    """.split()
)
_ONLY_EXPORTS = re.compile(
    r'"""[^\n]*"""\n\n'
    r"(?:from \.[\w.]* import (?:[\w, ]+|\(\n(?:    \w+,\n)+\))\n)*"
    r'\n__all__ = \[\n(?:    "\w+",\n)*\]\n'
)


def with_recognised(
    conversion: Conversion, port: Path, entries: Mapping[str, Entry]
) -> dict[str, Entry]:
    """The manifest's entries, and one for each file without a digest that holds no edit."""
    found = {}
    if not any(entry.digest or entry.pending for entry in entries.values()):
        found = unedited_support(conversion, port)
        for file in conversion.files:
            # Notebooks, stubs and scripts without a suffix used to be copied.
            if not file.path.endswith(".py") and Text(file.original).is_at(port / file.path):
                found[file.path] = digest_of(file.original)
    return {**entries, **{name: Entry(digest=digest) for name, digest in found.items()}}


def unedited_support(conversion: Conversion, port: Path) -> dict[str, str]:
    """The digests of the support package's modules, if all are as ms-port wrote them.

    They import each other, so renewing only some would break the package.
    """
    package = port / conversion.support_path
    rebuilt = write_package(conversion.select_support(names_provided(package)))
    found = {}
    for path in package.rglob("*.py") if rebuilt else ():
        name, digest = path.relative_to(package).as_posix(), digest_at(path)
        if not (digest and is_plain_file(path)):
            return {}
        if name == "__init__.py":
            is_unedited = bool(_ONLY_EXPORTS.fullmatch(path.read_text(encoding="utf-8")))
        else:
            is_current = name in rebuilt and digest == digest_of(rebuilt[name])
            is_unedited = is_current or digest.startswith(_FIRST_RELEASE)
        if not is_unedited:
            return {}
        found[f"{conversion.support_path}/{name}"] = digest
    return found
