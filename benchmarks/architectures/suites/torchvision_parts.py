"""What programs use of torchvision beside its models, and rules do not stand in for."""

import json
import tempfile
from functools import partial

import numpy as np
import torch
from PIL import Image
from torchvision import datasets, models, ops, transforms, tv_tensors
from torchvision.models._utils import IntermediateLayerGetter
from torchvision.transforms import v2

BOXES = [[2.0, 3.0, 20.0, 18.0], [5.0, 1.0, 30.0, 22.0], [4.0, 4.0, 21.0, 19.0]]
TRANSFORMS = {
    "RandAugment": {"interpolation": transforms.InterpolationMode.BILINEAR},
    "AutoAugment": {},
    "TrivialAugmentWide": {},
    "AugMix": {},
    "GaussianBlur": {"kernel_size": 3},
    "RandomAffine": {"degrees": 20, "translate": (0.1, 0.1), "shear": 5},
    "RandomPerspective": {"p": 1.0},
    "RandomSolarize": {"threshold": 100},
    "RandomAdjustSharpness": {"sharpness_factor": 2},
    "RandomAutocontrast": {},
    "RandomEqualize": {},
    "RandomPosterize": {"bits": 3},
    "RandomInvert": {},
}


def picture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((40, 30), Image.BICUBIC)


def transformed(name, is_tensor):
    transform = getattr(transforms, name)(**TRANSFORMS[name])
    steps = [transform, transforms.PILToTensor()]
    pipeline = transforms.Compose(steps[::-1] if is_tensor else steps)
    return {"images": [pipeline(picture(seed)) for seed in range(5)]}


def second_version():
    pipeline = v2.Compose(
        [
            v2.RandomResizedCrop(24),
            v2.RandomHorizontalFlip(),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize([0.5] * 3, [0.2] * 3),
        ]
    )
    return {"images": torch.stack([pipeline(picture(seed)) for seed in range(4)])}


def boxes_and_masks():
    """They follow their image through the second version's transforms."""
    target = {
        "boxes": tv_tensors.BoundingBoxes(BOXES, format="XYXY", canvas_size=(30, 40)),
        "masks": tv_tensors.Mask(torch.rand(3, 30, 40) > 0.5),
        "labels": torch.arange(3),
    }
    steps = [v2.ToImage(), v2.RandomHorizontalFlip(1.0), v2.Resize((20, 24)), v2.RandomCrop(16)]
    steps += [v2.ColorJitter(0.3), v2.SanitizeBoundingBoxes(), v2.ToPureTensor()]
    return {"sample": v2.Compose(steps)(picture(0), target)}


def presets():
    segmenter = models.segmentation.FCN_ResNet50_Weights.DEFAULT
    steps = [models.ResNet50_Weights.DEFAULT.transforms(), segmenter.transforms(resize_size=20)]
    images = [picture(0), transforms.functional.to_tensor(picture(1))]
    return {"images": [step(image) for step in steps for image in images]}


def backbone():
    resnet = models.resnet18(norm_layer=ops.FrozenBatchNorm2d)
    return IntermediateLayerGetter(resnet, {"layer1": "a", "layer2": "b"}), (
        torch.rand(2, 3, 32, 32),
    )


def pyramid():
    levels = {name: torch.rand(1, 3, size, size) for name, size in (("a", 16), ("b", 8))}
    features = ops.FeaturePyramidNetwork([3, 3], 4)(levels)
    pool = ops.MultiScaleRoIAlign(["a", "b"], 3, 2, canonical_scale=20, canonical_level=2)
    return {"pooled": pool(features, [torch.tensor(BOXES)], [(32, 32)]), **features}


def boxes():
    a = torch.tensor(BOXES)
    b = a.flip(0) + 1
    return {
        "distances": [ops.distance_box_iou(a, b), ops.complete_box_iou(a, b)],
        "losses": [ops.distance_box_iou_loss(a, b), ops.complete_box_iou_loss(a, b)],
        "masks": ops.masks_to_boxes(torch.rand(2, 6, 6) > 0.8),
        "aligned": ops.RoIAlign(2, 0.25, -1, aligned=True)(torch.rand(1, 2, 8, 8), [a]),
        "dropped": ops.DropBlock2d(0.3, 3)(torch.rand(2, 2, 8, 8)),
    }


def coco():
    images = [{"id": n, "file_name": f"{n}.png"} for n in range(2)]
    notes = [{"id": n, "image_id": n % 2, "bbox": box} for n, box in enumerate(BOXES)]
    with tempfile.TemporaryDirectory() as folder:
        for image in images:
            picture(image["id"]).save(f"{folder}/{image['file_name']}")
        with open(f"{folder}/notes.json", "w") as file:
            json.dump({"images": images, "annotations": notes}, file)
        data = datasets.CocoDetection(folder, file.name, transform=transforms.ToTensor())
        loader = torch.utils.data.DataLoader(data, 2, shuffle=True, collate_fn=list)
        [batch] = loader
    return {"items": [(x, torch.tensor([note["bbox"] for note in y])) for x, y in batch]}


CASES = {
    **{f"{name}-pillow": partial(transformed, name, False) for name in TRANSFORMS},
    **{f"{name}-tensor": partial(transformed, name, True) for name in TRANSFORMS},
    **{case.__name__: case for case in (second_version, boxes_and_masks)},
    **{case.__name__: case for case in (presets, backbone, pyramid, boxes, coco)},
}
