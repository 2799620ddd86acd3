"""Builds notebooks for tests."""

import json
import re

MARKDOWN = "# 标题\nCall `torch.relu(x)`, then\nimport torch"
_OUTPUT = {"output_type": "stream", "name": "stdout", "text": ['"source": torch.relu é\n']}


def notebook(*texts, language="python", as_lines=True, **layout):
    """`layout` goes to `json.dumps`. The default is Jupyter's."""
    cells = []
    for number, text in enumerate(texts):
        source = re.findall(r".*\n|.+", text) if as_lines else text
        cell = {"cell_type": "markdown", "id": f"c{number}", "metadata": {}, "source": source}
        if text != MARKDOWN:
            cell.update(cell_type="code", execution_count=number, outputs=[_OUTPUT])
        cells.append(cell)
    kernel = {"name": language, "display_name": language, "language": language}
    document = {
        "cells": cells,
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return (json.dumps(document, **{"indent": 1, "ensure_ascii": False, **layout}) + "\n").encode()


def sources(data):
    return ["".join(cell["source"]) for cell in json.loads(data)["cells"]]
