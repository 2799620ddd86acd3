"""A small model of each of these architectures of transformers, saved and loaded again."""

import inspect
import os
import tempfile
from functools import partial

import torch
import transformers
from transformers.models.auto import modeling_auto
from transformers.models.auto.configuration_auto import CONFIG_MAPPING, CONFIG_MAPPING_NAMES

# Each architecture, under the head that it is given.
HEADS = {
    "MODEL_FOR_CAUSAL_LM_MAPPING_NAMES": """
        apertus arcee biogpt bitnet bloom codegen cohere cohere2 ctrl deepseek_v3 diffllama
        ernie4_5 exaone4 falcon falcon_mamba gemma gemma2 gemma3_text glm glm4 glm4_moe gpt2
        gpt_bigcode gpt_neo gpt_neox gpt_oss gptj granite granitemoe helium hunyuan_v1_dense jamba
        jetmoe lfm2 llama llama4_text mamba mamba2 minimax ministral mistral mixtral mpt nemotron
        olmo olmo2 olmo3 olmoe openai-gpt opt persimmon phi phi3 phimoe qwen2 qwen2_moe qwen3
        qwen3_moe qwen3_next rwkv seed_oss smollm3 stablelm starcoder2 xglm xlnet
    """,
    "MODEL_FOR_MASKED_LM_MAPPING_NAMES": """
        albert bert big_bird camembert convbert data2vec-text deberta deberta-v2 distilbert electra
        ernie esm flaubert fnet layoutlm longformer megatron-bert mobilebert modernbert mpnet
        nystromformer rembert roberta roberta-prelayernorm roformer squeezebert xlm xlm-roberta
    """,
    "MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES": """
        bart blenderbot blenderbot-small led longt5 m2m_100 marian mbart mt5 mvp pegasus pegasus_x
        plbart switch_transformers t5 umt5
    """,
    "MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING_NAMES": """
        beit bit convnext convnextv2 cvt data2vec-vision deit dinov2 efficientnet focalnet ijepa
        levit mobilenet_v1 mobilenet_v2 mobilevit mobilevitv2 poolformer pvt pvt_v2 regnet resnet
        segformer swiftformer swin swinv2 vit vit_msn
    """,
    "MODEL_FOR_CTC_MAPPING_NAMES": """
        data2vec-audio hubert sew unispeech wav2vec2 wav2vec2-conformer wavlm
    """,
    "MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING_NAMES": "moonshine speech_to_text whisper",
    "MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES": "yolos",
    "MODEL_MAPPING_NAMES": """
        altclip audio-spectrogram-transformer blip canine chinese_clip clip dpt glpn groupvit
        owlvit siglip timesformer videomae vit_mae
    """,
}
SMALL = {
    32: """
        hidden_size n_embd d_model dim emb_dim embedding_size projection_dim word_embed_proj_dim
        attention_hidden_size lru_width intra_bottleneck_size true_hidden_size
        input_embedding_size output_embedding_size pooler_hidden_size output_hidden_size
    """,
    48: """
        intermediate_size ffn_dim d_ff dff d_inner n_inner hidden_dim encoder_ffn_dim
        decoder_ffn_dim moe_intermediate_size shared_expert_intermediate_size intermediate_size_mlp
    """,
    2: """
        num_hidden_layers n_layer n_layers num_layers encoder_layers decoder_layers
        num_decoder_layers num_key_value_heads num_experts_per_tok encoder_num_hidden_layers
        decoder_num_hidden_layers num_frames
    """,
    4: """
        num_attention_heads n_head n_heads num_heads encoder_attention_heads
        decoder_attention_heads num_local_experts num_experts n_routed_experts rotary_dim
        sliding_window num_conv_pos_embedding_groups
    """,
    8: "head_dim d_kv d_head kv_channels num_conv_pos_embeddings attention_window",
    64: """
        max_position_embeddings n_positions max_seq_len image_size context_length
        max_source_positions max_target_positions
    """,
    99: "vocab_size",
    16: "patch_size",
}
SIZES = {name: size for size, names in SMALL.items() for name in names.split()}
TOKENS = {"pad": 0, "bos": 1, "eos": 2, "decoder_start": 1, "cls": 1, "sep": 2, "mask": 3}
STAGES = {"depths": [1, 1, 1, 1], "hidden_sizes": [16, 32, 40, 64]}
WAVES = {"conv_dim": [16, 16], "conv_stride": [5, 2], "conv_kernel": [10, 3]}
SWIN = {"embed_dim": 8, "depths": [2, 2], "num_heads": [1, 2], "patch_size": 4, "window_size": 4}
SPECIAL = {
    "audio-spectrogram-transformer": {"max_length": 36, "num_mel_bins": 26},
    "big_bird": {"attention_type": "original_full"},
    "bit": {"depths": [1, 1, 1, 1], "hidden_sizes": [32, 32, 64, 64], "num_groups": 2},
    "canine": {"num_hash_buckets": 64},
    "convnext": {**STAGES, "patch_size": 4},
    "convnextv2": {**STAGES, "patch_size": 4},
    "cvt": {"depth": [1, 2, 3], "embed_dim": [8, 12, 24]},
    "deepseek_v3": {
        **{"first_k_dense_replace": 1, "n_group": 2, "topk_group": 1, "num_key_value_heads": 4},
        **{"kv_lora_rank": 8, "q_lora_rank": 8, "qk_rope_head_dim": 8, "qk_nope_head_dim": 8},
        "v_head_dim": 8,
    },
    "dpt": {"backbone_out_indices": [0, 1], "neck_hidden_sizes": [8, 8]},
    "efficientnet": {"width_coefficient": 0.25, "depth_coefficient": 0.3, "hidden_dim": 320},
    "esm": {"vocab_size": 99, "position_embedding_type": "rotary", "pad_token_id": 0},
    "focalnet": {
        "embed_dim": 8,
        "depths": [1, 1, 1, 1],
        "hidden_sizes": [8, 16, 32, 64],
        "patch_size": 4,
    },
    "glpn": STAGES,
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": 4},
    "groupvit": {"vision_config": {"depths": [1, 1, 1], "num_hidden_layers": 3}},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "levit": {"depths": [1, 1, 1], "hidden_sizes": [32, 48, 64], "image_size": 224},
    "lfm2": {"full_attn_idxs": [1]},
    "longt5": {"local_radius": 3, "decoder_start_token_id": 0},
    "mamba2": {"num_heads": 8, "n_groups": 2, "state_size": 8, "chunk_size": 4},
    "minimax": {"block_size": 4},
    "mobilenet_v1": {"depth_multiplier": 0.25},
    "mobilenet_v2": {"depth_multiplier": 0.25},
    "mobilevit": {"hidden_sizes": [16, 24, 32], "patch_size": 2},
    "mobilevitv2": {"width_multiplier": 0.25, "patch_size": 2},
    "moonshine": {
        "encoder_num_attention_heads": 2,
        "decoder_num_attention_heads": 2,
        "pad_token_id": 0,
    },
    "pegasus_x": {"block_size": 4, "num_global_tokens": 2},
    "poolformer": STAGES,
    "pvt": STAGES,
    "pvt_v2": STAGES,
    "qwen3_next": {
        **{"num_hidden_layers": 4, "linear_key_head_dim": 8, "linear_value_head_dim": 8},
        **{"linear_num_key_heads": 2, "linear_num_value_heads": 4},
    },
    "regnet": {**STAGES, "groups_width": 8},
    "resnet": STAGES,
    "segformer": STAGES,
    "speech_to_text": {"conv_channels": 16, "input_feat_per_channel": 8},
    "swiftformer": {"depths": [1, 1, 1, 1]},
    "swin": SWIN,
    "swinv2": SWIN,
    "switch_transformers": {
        "num_sparse_encoder_layers": 1,
        "num_sparse_decoder_layers": 1,
        "decoder_start_token_id": 0,
    },
    "whisper": {"num_mel_bins": 8, "max_source_positions": 12, "max_target_positions": 16},
    "yolos": {"image_size": [64, 64], "num_detection_tokens": 3},
    **{key: {**WAVES, "vocab_size": 99} for key in HEADS["MODEL_FOR_CTC_MAPPING_NAMES"].split()},
    **{key: {"head_dim": 8} for key in ["hunyuan_v1_dense", "ministral"]},
    "nemotron": {"num_key_value_heads": 2},
    "t5": {"decoder_start_token_id": 0},
}


def small_options(config, special):
    """Whatever the default configuration gives as one number is made small."""
    accepted = {*inspect.signature(type(config).__init__).parameters}
    options = {}
    for name in sorted(accepted):
        value, token = getattr(config, name, None), name.removesuffix("_token_id")
        if isinstance(value, transformers.PretrainedConfig):
            options[name] = small_options(value, special.get(name, {}))
        elif name in special:
            options[name] = special[name]
        elif name in SIZES and type(value) is int:
            options[name] = SIZES[name]
        elif token in TOKENS and name != token and value is not None:
            options[name] = TOKENS[token]
    return {**special, **options}


def inputs_for(model, head):
    config, accepted = model.config, inspect.signature(model.forward).parameters
    vision = getattr(config, "vision_config", config)
    tokens, mask = torch.randint(4, 99, (2, 12)), torch.ones(2, 12, dtype=torch.long)
    mask[1, 9:] = 0
    inputs = {}
    if "input_ids" in accepted:
        inputs |= {"input_ids": tokens} | (
            {"attention_mask": mask} if "attention_mask" in accepted else {}
        )
    if "pixel_values" in accepted:
        size = getattr(vision, "image_size", 64)
        frames = [vision.num_frames] if hasattr(vision, "num_frames") else []
        sizes = size if isinstance(size, (list, tuple)) else (size, size)
        inputs["pixel_values"] = torch.randn(2, *frames, 3, *sizes)
    if "input_features" in accepted:
        inputs["input_features"] = torch.randn(
            (2, 8, 24) if config.model_type == "whisper" else (2, 24, 8)
        )
    if "input_values" in accepted:
        is_spectrum = hasattr(config, "num_mel_bins")
        inputs["input_values"] = torch.randn((2, 36, 26) if is_spectrum else (2, 1200))
    if "IMAGE_CLASSIFICATION" in head:
        inputs["labels"] = torch.tensor([1, 0])
    elif "SEQ" in head or "CTC" in head:
        inputs["labels"] = torch.randint(4, 99, (2, 5))
    elif "LM" in head:
        inputs["labels"] = tokens.masked_fill(mask == 0, -100)
    return inputs


def build(head, name):
    config_class = CONFIG_MAPPING[name]
    config = config_class(**small_options(config_class(), SPECIAL.get(name, {})))
    listed = getattr(modeling_auto, head)[name]
    model_class = getattr(transformers, listed if isinstance(listed, str) else listed[0])
    with tempfile.TemporaryDirectory() as folder:
        model_class(config).save_pretrained(folder)
        model = model_class.from_pretrained(folder)
    return model, inputs_for(model, head)


os.environ["USE_HUB_KERNELS"] = "0"
transformers.logging.disable_progress_bar()
CASES = {
    name: partial(build, head, name)
    for head, names in HEADS.items()
    for name in names.split()
    if name in CONFIG_MAPPING_NAMES
}
