"""Renders the HTML report: one file, which asks the network for nothing."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.errors import SourceError
from ms_port.transpiler.findings import EFFORTS, EXPLANATIONS, SEVERITIES
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.report import listing
from ms_port.transpiler.report.breakdown import Breakdown
from ms_port.transpiler.report.error_plot import layer_name, plots
from ms_port.transpiler.report.explaining import usual_spellings
from ms_port.transpiler.report.figures import Figures, Place, printable
from ms_port.transpiler.report.progress import FileOnDisk, files_on_disk
from ms_port.transpiler.report.step_plots import curves, grid
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.source.files import shown
from ms_port.transpiler.verification import MODE_NAMES, STAGE_NAMES, Verification
from ms_port.transpiler.wording import count_of
from ms_port.transpiler.workers import map_files

_ASSETS = Path(__file__).with_name("assets")
_DEVICE_NAMES = {"cpu": "CPU", "gpu": "GPU", "ascend": "Ascend"}


class _Verdict(NamedTuple):
    label: str
    tone: str
    headline: str


class _Listed(NamedTuple):
    file: PortedFile
    port: bytes
    places: list[Place]


_VERDICTS = {
    "match": _Verdict("Matches", "good", "The port computes what PyTorch computes"),
    "partial": _Verdict("In part", "note", "The port matches as far as it could be compared"),
    "error": _Verdict("Incomplete", "warning", "The comparison could not be completed"),
    "differ": _Verdict("Differs", "error", "The port's results differ from PyTorch's"),
    "crash": _Verdict("Crashes", "error", "The port stops with an error"),
}


def render(
    conversion: Conversion | None,
    selection: Selection,
    jobs: int | None = None,
    verification: Verification | None = None,
    port: Path | None = None,
) -> str:
    """`port` is the port on disk, if there is one, in which a person may have done some work.

    A replay has no source, so no `conversion`. Its page shows the verification alone.
    """
    port = Path(verification.port) if verification and verification.port else port
    every_file = conversion.files + conversion.other_files if conversion else []
    on_disk = files_on_disk(every_file, port) if port else {}
    # What was run is the port on disk, and line numbers refer to that.
    on_disk = {path: file for path, file in on_disk.items() if verification or file.is_edited}
    figures = Figures(conversion, selection, on_disk) if conversion else None
    files = _listed_files(figures, on_disk) if figures else {}
    root = conversion.tree.root if conversion else (port or Path("port")).resolve()
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=count_of, number="{:,}".format, printable=printable, with_code=_with_code
    )
    environment.filters.update(
        error=_as_error, figure=_as_figure, layer_name=layer_name, facts=_as_facts
    )
    script = _read_assets("listing.js", "filters.js", "report.js")
    return environment.get_template("report.html").render(
        figures=figures,
        breakdown=Breakdown(figures) if figures else None,
        libraries=conversion.libraries if conversion else [],
        selection=selection,
        port=printable(str(shown(port.resolve()))) if port else None,
        edited={path for path, file in on_disk.items() if file.is_edited},
        project=printable(root.name),
        caveat=conversion.book.caveat if conversion else None,
        verification=verification,
        verdicts=_VERDICTS,
        plots=plots,
        curves=curves,
        grid=grid,
        stages=STAGE_NAMES,
        listed=files,
        listings=zip(files, map_files(_packed_listing, files, list(files), jobs)),
        explanations=EXPLANATIONS,
        severities=SEVERITIES,
        efforts=EFFORTS,
        modes=MODE_NAMES,
        devices=_DEVICE_NAMES,
        link=_link,
        usual_spellings=usual_spellings,
        zip=zip,
        version=version("ms-port"),
        style=Markup(_read_assets("report.css", "listing.css", "verify.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _listed_files(figures: Figures, on_disk: Mapping[str, FileOnDisk]) -> dict[str, _Listed]:
    places = defaultdict(list)
    for place in figures.places:
        places[place.finding.path].append(place)
    return {
        file.path: _Listed(file, on_disk.get(file.path, file).content, places[file.path])
        for file in figures.files
    }


def _as_error(error: float | None) -> str:
    if error is None:
        return "n/a"
    return f"{error:.1e}".replace("e-0", "e-").replace("e+0", "e") if error else "0"


def _as_figure(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.6g}"


def _as_facts(facts: Mapping[str, object]) -> str:
    """What the page's filters ask of an item."""
    return json.dumps(facts, ensure_ascii=False, separators=(",", ":"))


def _read_assets(*names: str) -> str:
    return "".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)


def _link(view: str, **state: str) -> str:
    return "#" + urlencode({"view": view, **state}, safe="/:", errors="replace")


def _with_code(text: str) -> Markup:
    """Shows what is between backticks as code."""
    parts = text.split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if number % 2 else part
        for number, part in enumerate(parts)
    )


def _readable(path: str, data: bytes) -> listing.Readable:
    try:
        return listing.readable(path, data)
    except SourceError:
        return listing.Readable(b"", [])


def _packed_listing(files: Mapping[str, _Listed], path: str) -> str:
    """The page unpacks a listing only when it is opened. Base64 also cannot end its element."""
    file, port, places = files[path]
    old, new = _readable(path, file.original), _readable(path, port)
    findings = [
        {
            **{key: getattr(place.finding, key) for key in ("line", "code", "message", "remedy")},
            **{key: getattr(place, key) for key in ("row", "at", "in_cell", "severity", "is_done")},
        }
        for place in places
    ]
    data = {
        "rows": listing.rows(old.text, new.text),
        "cells": {"old": old.cells, "new": new.cells},
        "findings": findings,
    }
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)
    return base64.b64encode(packed).decode()
