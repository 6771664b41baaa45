"""The one shape of model that vidx runs without torch: SigLIP base at 224 pixels, of either generation."""

from vidx.features.neural.model_files import ModelFiles

WIDTH, LAYERS, HEADS, SIDE, PATCH, TEXT_TOKENS = 768, 12, 12, 224, 16, 64
PATCHES = (SIDE // PATCH) ** 2
VOCABULARIES = {1: "spiece.model", 2: "tokenizer.model"}  # by generation

# A config leaves out what has the default value, and these are the defaults.
_CONFIG = {
    "hidden_size": WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "image_size": SIDE,
    "patch_size": PATCH,
    "max_position_embeddings": TEXT_TOKENS,
    "hidden_act": "gelu_pytorch_tanh",
    "layer_norm_eps": 1e-6,
}


def is_siglip_base(files: ModelFiles) -> bool:
    """By its settings alone, which are downloaded first."""
    halves = [files.config.get(name) or {} for name in ("text_config", "vision_config")]
    is_base = all(half.get(key, value) == value for half in halves for key, value in _CONFIG.items())
    is_wide_enough = all((files.config.get(key) or "float32").startswith("float") for key in ("dtype", "torch_dtype"))
    return files.config.get("model_type") == "siglip" and is_base and is_wide_enough


def has_siglip_weights(files: ModelFiles) -> bool:
    return is_siglip_base(files) and (files.folder / "model.safetensors").is_file()


def generation(files: ModelFiles) -> int:
    """1 for SigLIP base, 2 for SigLIP 2 base, and 0 for any other model, or without the publisher's tokenizer."""
    found = (number for number, name in VOCABULARIES.items() if (files.folder / name).is_file())
    return next(found, 0) if has_siglip_weights(files) else 0
