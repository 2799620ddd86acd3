"""No Ascend can be run here, so a stand-in for MindSpore shows what would be asked of it."""

import importlib
import sys
from unittest.mock import MagicMock, patch


def test_hf32_is_turned_off_on_ascend_and_stays_off():
    stand_in = MagicMock()
    precision = stand_in.device_context.ascend.op_precision
    settings = precision.conv_allow_hf32, precision.matmul_allow_hf32
    name = "ms_port.transpiler.verify.runners.devices"
    with patch.dict(sys.modules, mindspore=stand_in):
        sys.modules.pop(name, None)
        importlib.import_module(name).use_device("Ascend")
    precision.conv_allow_hf32(True)  # as a port may
    for setting in settings:
        setting.assert_called_once_with(False)
