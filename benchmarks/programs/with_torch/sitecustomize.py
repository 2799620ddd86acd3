"""Lets programs written for a GPU, and the wheel of torchvision, run on a CPU build of torch."""

import os

import torch

torch.Tensor.cuda = torch.nn.Module.cuda = lambda self, *args, **kwargs: self
for name in ("torchvision::nms", "torchvision::qnms"):
    torch.library.define(name, "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")

if "ANOTHER_SEED" in os.environ:  # This moves the seeds that a program sets itself, too.
    seed_with = torch.manual_seed
    torch.manual_seed = torch.random.manual_seed = lambda seed: seed_with(seed + 1)
