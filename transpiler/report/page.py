"""Renders the HTML report: one file, which asks the network for nothing."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.findings import EFFORTS, EXPLANATIONS, SEVERITIES, Finding
from ms_port.transpiler.pipeline.conversion import Conversion
from ms_port.transpiler.report import listing
from ms_port.transpiler.report.error_plot import layer_name, plots
from ms_port.transpiler.report.figures import Figures, printable
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.verification import MODE_NAMES, Verification
from ms_port.transpiler.wording import count_of
from ms_port.transpiler.workers import map_files

_ASSETS = Path(__file__).with_name("assets")
_DEVICE_NAMES = {"cpu": "CPU", "gpu": "GPU", "ascend": "Ascend"}


class _Verdict(NamedTuple):
    label: str
    tone: str
    headline: str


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
) -> str:
    """A replay has no source, so no `conversion`. Its page shows the verification alone."""
    port = verification.port if verification else None
    figures = Figures(conversion.as_shown(), selection) if conversion else None
    files = _listed_files(figures, port) if figures else {}
    root = conversion.tree.root if conversion else Path(port or "port").resolve()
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
    environment.filters.update(error=_as_error, layer_name=layer_name)
    script = _read_assets("listing.js", "report.js")
    return environment.get_template("report.html").render(
        figures=figures,
        project=printable(root.name),
        verification=verification,
        verdicts=_VERDICTS,
        plots=plots,
        listed=files,
        listings=zip(files, map_files(_packed_listing, files, list(files), jobs)),
        explanations=EXPLANATIONS,
        severities=SEVERITIES,
        efforts=EFFORTS,
        modes=MODE_NAMES,
        devices=_DEVICE_NAMES,
        link=_link,
        zip=zip,
        version=version("ms-port"),
        style=Markup(_read_assets("report.css", "listing.css", "verify.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _listed_files(
    figures: Figures, port: str | None
) -> dict[str, tuple[PortedFile, list[Finding]]]:
    findings = defaultdict(list)
    for problem in figures.problems:
        findings[problem.finding.path].append(problem.finding)
    files = figures.conversion.files
    return {file.path: (_as_verified(file, port), findings[file.path]) for file in files}


def _as_verified(file: PortedFile, port: str | None) -> PortedFile:
    """What was run is the port on disk, with its edits, and line numbers refer to that."""
    if port is None or not file.path.endswith(".py"):
        return file
    try:
        return replace(file, content=Path(port, file.path).read_bytes())
    except OSError:
        return file


def _as_error(error: float | None) -> str:
    if error is None:
        return "n/a"
    return f"{error:.1e}".replace("e-0", "e-").replace("e+0", "e") if error else "0"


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


def _packed_listing(files: Mapping[str, tuple[PortedFile, list[Finding]]], path: str) -> str:
    """The page unpacks a listing only when it is opened. Base64 also cannot end its element."""
    file, findings = files[path]
    data = {
        "rows": listing.rows(file.original, file.content),
        "findings": [{**asdict(f), "severity": f.explanation.severity} for f in findings],
    }
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)
    return base64.b64encode(packed).decode()
