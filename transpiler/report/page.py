"""Renders the HTML report: one file, which asks the network for nothing."""

from __future__ import annotations

import base64
import gzip
import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ms_port.transpiler.checking.problems import Selection
from ms_port.transpiler.conversion import Conversion
from ms_port.transpiler.findings import EFFORTS, EXPLANATIONS, SEVERITIES, Finding
from ms_port.transpiler.report import listing
from ms_port.transpiler.report.figures import Figures, printable
from ms_port.transpiler.report.terminal import count_of
from ms_port.transpiler.rewrite.passes import PortedFile
from ms_port.transpiler.workers import map_files

_ASSETS = Path(__file__).with_name("assets")
_MODE_NAMES = {"pynative": "PyNative", "graph": "GRAPH"}
_DEVICE_NAMES = {"cpu": "CPU", "gpu": "GPU", "ascend": "Ascend"}


def render(conversion: Conversion, selection: Selection, jobs: int | None = None) -> str:
    figures, findings = Figures(conversion, selection), defaultdict(list)
    for problem in figures.problems:
        findings[problem.finding.path].append(problem.finding)
    files = {file.path: (file, findings[file.path]) for file in conversion.files}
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
    script = _read_assets("listing.js", "report.js")
    return environment.get_template("report.html").render(
        figures=figures,
        project=printable(conversion.tree.root.name),
        options=conversion.options,
        listings=zip(files, map_files(_packed_listing, files, list(files), jobs)),
        explanations=EXPLANATIONS,
        severities=SEVERITIES,
        efforts=EFFORTS,
        modes=_MODE_NAMES,
        devices=_DEVICE_NAMES,
        link=_link,
        zip=zip,
        version=version("ms-port"),
        style=Markup(_read_assets("report.css", "listing.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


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
