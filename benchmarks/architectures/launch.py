"""Starts a script on PyTorch, or as a port that cannot import torch: launch.py SIDE SCRIPT ARGS"""

import importlib.util
import os
import runpy
import sys
from pathlib import Path

_, side, *sys.argv = sys.argv
sys.path[0] = os.path.dirname(sys.argv[0])
if side == "port":
    runpy.run_path(str(Path(__file__).parents[1] / "programs/without_torch/sitecustomize.py"))
elif importlib.util.find_spec("torchvision"):
    helper = Path(__file__).parents[2] / "tests" / "parity" / "torchvision_import.py"
    runpy.run_path(str(helper))["import_torchvision"]()
runpy.run_path(sys.argv[0], {"SIDE": side}, "__main__")
