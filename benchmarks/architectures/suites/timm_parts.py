"""timm's optimizers, schedulers, losses, data pipeline and helpers."""

import os
import tempfile
from functools import partial
from types import SimpleNamespace

import numpy as np
import timm
import timm.data
import timm.loss
import timm.optim
import timm.scheduler
import timm.utils
import torch
from PIL import Image
from torch import nn

# The rest are other settings of these, or wrap packages that need CUDA.
NOT_OWN_OPTIMIZERS = ("bnb", "fused", "cadam", "csgd")
AUGMENTATIONS = {
    "plain": {},
    "rand": {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 1.0, "re_mode": "pixel"},
    "original": {"auto_augment": "original", "interpolation": "random"},
    "augmix": {"auto_augment": "augmix-m5-w3", "vflip": 0.5},
    "blur": {"gaussian_blur_prob": 1.0, "grayscale_prob": 0.5, "color_jitter_prob": 0.5},
}


def small_model():
    layers = [nn.Conv2d(3, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(36, 40), nn.Linear(40, 3)]
    return nn.Sequential(*layers)


def picture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (5, 6, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((60, 50), Image.BICUBIC)


def trained(name, nudge=1.0):
    model = small_model()
    with torch.no_grad():
        model[0].weight.mul_(nudge)
    before = [weight.detach().clone() for weight in model.parameters()]
    optimizer = timm.optim.create_optimizer_v2(model, name, lr=0.01, weight_decay=0.1)
    for _ in range(7):
        loss = nn.functional.cross_entropy(model(torch.randn(6, 3, 5, 5)), torch.arange(6) % 3)
        optimizer.zero_grad()
        loss.backward(create_graph=getattr(optimizer, "is_second_order", False))
        optimizer.step()
    return {"changes": [new.detach() - old for new, old in zip(model.parameters(), before)]}


def scheduled(name):
    optimizer = torch.optim.SGD(small_model().parameters(), lr=0.1)
    options = {"decay_epochs": 3, "decay_milestones": (4, 7), "patience_epochs": 1, "noise": 0.5}
    scheduler, epochs = timm.scheduler.create_scheduler_v2(
        optimizer, name, num_epochs=10, warmup_epochs=2, **options
    )
    rates = []
    for epoch in range(epochs):
        scheduler.step(epoch, metric=1.0)
        rates.append(optimizer.param_groups[0]["lr"])
    return {"rates": torch.tensor(rates)}


def losses():
    hard, soft = torch.arange(6) % 4, torch.rand(6, 4).softmax(-1)
    found = {}
    for loss, target in [
        (timm.loss.LabelSmoothingCrossEntropy(), hard),
        (timm.loss.SoftTargetCrossEntropy(), soft),
        (timm.loss.BinaryCrossEntropy(target_threshold=0.2), hard),
        (timm.loss.JsdCrossEntropy(num_splits=2), hard),
        (timm.loss.AsymmetricLossMultiLabel(), (soft > 0.25).float()),
        (timm.loss.AsymmetricLossSingleLabel(), hard),
    ]:
        logits = torch.randn(6, 4, requires_grad=True)
        value = loss(logits, target)
        value.backward()
        found[type(loss).__name__] = [value, logits.grad]
    return found


def augmented(name):
    transform = timm.data.create_transform(32, is_training=True, **AUGMENTATIONS[name])
    return {"images": [transform(picture(seed)) for seed in range(6)]}


def mixed(mode):
    mixup = timm.data.Mixup(mixup_alpha=0.8, cutmix_alpha=1.0, mode=mode, num_classes=4)
    return {"batches": [mixup(torch.rand(4, 3, 8, 8), torch.arange(4)) for _ in range(4)]}


def loaded(**options):
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(8):
            os.makedirs(f"{folder}/{seed % 2}", exist_ok=True)
            picture(seed).save(f"{folder}/{seed % 2}/{seed}.png")
        options = {"num_workers": 0, "persistent_workers": False, **options}
        dataset, cpu = timm.data.create_dataset("", folder), torch.device("cpu")
        return {
            "batches": list(timm.data.create_loader(dataset, (3, 32, 32), 4, device=cpu, **options))
        }


def averaged(name):
    model = timm.create_model("test_resnet", num_classes=3)
    average = getattr(timm.utils, name)(model, decay=0.5)
    for _ in range(2):
        model(torch.randn(2, 3, 32, 32))
        with torch.no_grad():
            for weight in model.parameters():
                weight.add_(0.1)
        average.update(model)
    return dict((average.ema if name == "ModelEma" else average.module).state_dict())


def features(name, **options):
    model = timm.create_model(name, features_only=True, **options).eval()
    return {"features": model(torch.randn(1, 3, 160, 160))}


def scaled(clip_mode):
    model = small_model()
    optimizer = timm.optim.create_optimizer_v2(model, "sgd", lr=0.1)
    scaler = timm.utils.NativeScaler("cpu")
    logits = model(torch.randn(4, 3, 5, 5))
    scaler(logits.square().sum(), optimizer, 0.01, clip_mode, list(model.parameters()))
    return {**model.state_dict(), "top": timm.utils.accuracy(logits, torch.arange(4) % 3, (1, 2))}


def reloaded():
    """From a checkpoint, into a model with other input channels, image size and classes."""
    model = timm.create_model("test_vit")
    optimizer = timm.optim.create_optimizer_v2(model, "adamw", lr=0.1, layer_decay=0.5)
    with tempfile.TemporaryDirectory() as folder:
        saver = timm.utils.CheckpointSaver(model, optimizer, checkpoint_dir=folder)
        saver.save_checkpoint(0, metric=1.0)
        overlay = SimpleNamespace(file=f"{folder}/last.pth.tar")
        other = timm.create_model(
            "test_vit", True, pretrained_cfg_overlay=vars(overlay), in_chans=1, img_size=96
        )
    return dict(other.state_dict())


def reparameterised(name):
    model = timm.utils.reparameterize_model(timm.create_model(name, num_classes=3).eval())
    return {"logits": model(torch.randn(1, 3, 64, 64))}


CASES = {
    **{
        f"optimizer-{name}": partial(trained, name)
        for name in [*timm.optim.list_optimizers(), "lookahead_adam"]
        if not name.startswith(NOT_OWN_OPTIMIZERS)
    },
    **{
        f"scheduler-{name}": partial(scheduled, name)
        for name in ("cosine", "tanh", "step", "multistep", "plateau", "poly")
    },
    "losses": losses,
    **{f"transform-{name}": partial(augmented, name) for name in AUGMENTATIONS},
    **{f"mixup-{mode}": partial(mixed, mode) for mode in ("batch", "pair", "elem")},
    "loader-evaluation": loaded,
    "loader-plain": partial(loaded, is_training=True, use_prefetcher=False),
    "loader-training": partial(loaded, is_training=True, re_prob=0.5),
    "loader-workers": partial(loaded, is_training=True, num_workers=2),
    **{name: partial(averaged, name) for name in ("ModelEma", "ModelEmaV2", "ModelEmaV3")},
    **{
        f"features-{n}": partial(features, n)
        for n in ("test_resnet", "test_efficientnet", "test_vit")
    },
    "features-hooks": partial(features, "test_resnet", feature_cls="hook"),
    **{f"scaler-{mode}": partial(scaled, mode) for mode in ("norm", "value", "agc")},
    "checkpoint": reloaded,
    **{f"fused-{name}": partial(reparameterised, name) for name in ("mobileone_s0", "fastvit_t8")},
}
