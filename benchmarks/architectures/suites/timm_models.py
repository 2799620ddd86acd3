"""One small model of each of timm's families. A family is a module of `timm.models`."""

from functools import partial

import timm
import torch

SMALLEST = """
    beit_base_patch16_224 halonet26t test_byobnet cait_xxs24_224 coat_tiny convit_tiny
    convmixer_1024_20_ks9_p14 test_convnext cpubone_nano crossvit_9_240 csatv2 cs3darknet_focus_s
    cspnext_tiny davit_tiny deepseek_vit_412m deit_tiny_distilled_patch16_224 densenet121 dla46x_c
    dpn48b edgenext_xx_small efficientformer_l1 efficientformerv2_s0 tf_mixnet_s efficientvim_m1
    efficientvit_b0 efficientvit_m0 emo_1m eva02_tiny_patch14_224 fasternet_t0 fastvit_sa12
    focalnet_tiny_srf gcvit_xxtiny gemma4_vit_167m ghostnetv2_100 hardcorenas_a hgnetv2_b0
    hiera_tiny_224 sam2_hiera_tiny hrnet_w18_small iformer_t inception_next_atto
    inception_resnet_v2 inception_v3 inception_v4 lcnetv2_small levit_128s lowformer_b0
    test_mambaout test_maxvit caformer_s18 gmlp_ti16_224 mobilenetv3_small_050 mobilenetv5_base
    mobilevit_xxs mvitv2_tiny naflexvit_base_patch16_gap nasnetalarge nest_tiny nextvit_small
    test_nfnet pit_ti_224 pnasnet5large pvt_v2_b0 qwen3_vit_88m rdnet_tiny regnety_002
    repghostnet_050 repvit_m0_9 res2net50_48w_2s resnest14d test_resnet resnetv2_18 rexnet_100
    selecsls42 legacy_seresnet18 sequencer2d_s shvit_s1 skresnet18 starnet_s050 swiftformer_xs
    swin_tiny_patch4_window7_224 swinv2_tiny_window8_256 swinv2_cr_tiny_224 tiny_vit_5m_224
    tinynext_t tnt_s_patch16_224 tresnet_m twins_svt_small vgg11_bn visformer_tiny test_vit
    vit_tiny_r_s16_p8_224 test_vit_relpos samvit_base_patch16_224 vitamin_small_224 volo_d1_224
    ese_vovnet19b_slim_dw legacy_xception xception41 xcit_nano_12_p16_224
""".split()
# The blocks of a plain transformer are all alike, so two are enough.
SHALLOW = """
    beit cait convit deepseek_vit deit eva gemma4_vit naflexvit qwen3_vit tnt
    vision_transformer_hybrid xcit
""".split()
# These are built for one size of image.
TOLD_THE_SIZE = """
    beit cait coat convit deit efficientformer_v2 eva gcvit hiera levit maxxvit mvitv2 nest pit
    sequencer swin_transformer swin_transformer_v2 swin_transformer_v2_cr tnt twins visformer
    vision_transformer vision_transformer_hybrid vision_transformer_relpos vision_transformer_sam
    vitamin volo xcit efficientvit_msra
""".split()
SIZES = {
    **dict.fromkeys(["inception_resnet_v2", "inception_v3", "inception_v4"], 107),
    **dict.fromkeys(["efficientformer", "hieradet_sam2", "mlp_mixer", "vgg"], 224),
    **dict.fromkeys(["efficientvim", "efficientvit_msra", "levit", "shvit"], 128),
    **{"byoanet": 256, "crossvit": 240, "deepseek_vit": 126, "gemma4_vit": 96},
}


def build(family, name):
    size = SIZES.get(family, 64)
    options = {"depth": 2} if family in SHALLOW else {}
    options.update({"img_size": size} if family in TOLD_THE_SIZE else {})
    model = timm.create_model(name, num_classes=5, **options)
    return model, (torch.randn(2 if size > 100 else 4, 3, size, size),)


def family_of(name):
    return timm.model_entrypoint(name).__module__.rpartition(".")[2]


CASES = {family_of(name): partial(build, family_of(name), name) for name in SMALLEST}
# A family that a later timm adds is tried with its first model.
for family in set(timm.list_modules()) - set(CASES):
    CASES[family] = partial(build, family, timm.list_models(module=family)[0])
