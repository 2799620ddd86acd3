"""The support package's type promotion, against PyTorch's."""

import itertools

import mindspore as ms
import numpy as np
import torch

from ms_port.transpiler.support.tensors.promotion import promoted

DTYPES = ("bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64")
OPERANDS = [True, 3, 2.5, *(np.ones(shape, dtype) for dtype in DTYPES for shape in [(), (2,)])]


def test_every_pair_of_tensors_and_numbers_gets_pytorchs_dtype():
    def made_by(tensor, operands):
        return [tensor(value) if isinstance(value, np.ndarray) else value for value in operands]

    for pair in itertools.product(OPERANDS, repeat=2):
        wanted = torch.result_type(*made_by(torch.tensor, pair))
        for result in promoted(*made_by(ms.Tensor, pair)):
            assert f"torch.{result.asnumpy().dtype}" == str(wanted), pair
