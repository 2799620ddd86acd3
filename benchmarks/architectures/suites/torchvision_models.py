"""One small model of each family in `torchvision.models`."""

from functools import partial

import torch
from torchvision import models

CLASSIFIERS = """
    alexnet convnext_tiny densenet121 efficientnet_b0 efficientnet_v2_s googlenet inception_v3
    maxvit_t mnasnet0_5 mobilenet_v2 mobilenet_v3_small regnet_y_400mf resnet18 resnext50_32x4d
    shufflenet_v2_x0_5 squeezenet1_1 swin_t swin_v2_t vgg11_bn vit_b_32 wide_resnet50_2
""".split()
SEGMENTERS = ["deeplabv3_mobilenet_v3_large", "fcn_resnet50", "lraspp_mobilenet_v3_large"]
SIZES = {"inception_v3": 299, "maxvit_t": 224, "vit_b_32": 224}
FEW_PROPOSALS = {
    "rpn_post_nms_top_n_train": 20,
    "rpn_post_nms_top_n_test": 10,
    "box_batch_size_per_image": 8,
    "box_detections_per_img": 5,
}
DETECTORS = {
    "fasterrcnn_mobilenet_v3_large_320_fpn": {**FEW_PROPOSALS, "rpn_score_thresh": 0.0},
    "maskrcnn_resnet50_fpn": FEW_PROPOSALS,
    "keypointrcnn_resnet50_fpn": {**FEW_PROPOSALS, "num_keypoints": 2},
    "retinanet_resnet50_fpn": {"score_thresh": 0.0, "detections_per_img": 5},
    "fcos_resnet50_fpn": {"score_thresh": 0.0, "detections_per_img": 5},
    "ssd300_vgg16": {"detections_per_img": 5},
    "ssdlite320_mobilenet_v3_large": {"detections_per_img": 5},
}


def classifier(name, **options):
    size = SIZES.get(name, 64)
    model = models.get_model(name, num_classes=5, **options)
    return model, (torch.randn(2 if size > 100 else 4, 3, size, size),)


def detector(name):
    sizes = {} if name.startswith("ssd") else {"min_size": 96, "max_size": 128}
    model = models.get_model(name, weights_backbone=None, num_classes=3, **sizes, **DETECTORS[name])
    images = [torch.rand(3, 80, 100), torch.rand(3, 90, 70)]
    boxes = torch.tensor([[5.0, 8.0, 50.0, 60.0], [20.0, 30.0, 65.0, 75.0]])
    targets = [
        {
            "boxes": boxes + shift,
            "labels": torch.tensor([1, 2]),
            "masks": (torch.rand(2, *image.shape[1:]) > 0.5).to(torch.uint8),
            "keypoints": torch.tensor([[[25.0, 35.0, 1.0], [40.0, 50.0, 1.0]]] * 2),
        }
        for shift, image in enumerate(images)
    ]
    return model, (images, targets)


CASES = {name: partial(classifier, name) for name in CLASSIFIERS}
CASES.update({name: partial(classifier, name, weights_backbone=None) for name in SEGMENTERS})
CASES.update({name: partial(detector, name) for name in DETECTORS})
