"""Lets programs written for a GPU, and the wheel of torchvision, run on a CPU build of torch."""

import os

import numpy
import torch

torch.Tensor.cuda = torch.nn.Module.cuda = lambda self, *args, **kwargs: self
for name in ("torchvision::nms", "torchvision::qnms"):
    torch.library.define(name, "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")

if "ANOTHER_SEED" in os.environ:  # This moves the seeds that a program sets itself, too.
    seed_torch, seed_numpy = torch.manual_seed, numpy.random.seed
    torch.manual_seed = torch.random.manual_seed = lambda seed: seed_torch(seed + 1)
    numpy.random.seed = lambda seed: seed_numpy(numpy.add(seed, 1))
