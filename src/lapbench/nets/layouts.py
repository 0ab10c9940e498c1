"""Checkpoints as their authors publish them, renamed to the layout of timm and torchvision."""

import re
from typing import Any

import torch
from torch import Tensor

FROM_TRANSFORMERS = {
    r"^videomae\.": "",
    r"embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.": "",
    r"encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"attention\.attention": "attn",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    r"layernorm_before": "norm1",
    r"layernorm_after": "norm2",
    r"intermediate\.dense": "mlp.fc1",
    r"output\.dense": "mlp.fc2",
    r"^layernorm": "norm",
    r"q_bias": "query.bias",
    r"v_bias": "value.bias",
}


def _from_transformers(state: dict[str, Tensor]) -> dict[str, Tensor]:
    for old, new in FROM_TRANSFORMERS.items():
        state = {re.sub(old, new, key): value for key, value in state.items()}
    for block in {key.removesuffix("query.bias") for key in state if key.endswith("attn.query.bias")}:
        # VideoMAE has no key bias.
        state.setdefault(f"{block}key.bias", torch.zeros_like(state[f"{block}query.bias"]))
        for kind in ("weight", "bias"):
            names = [f"{block}{part}.{kind}" for part in ("query", "key", "value")]
            if set(names) <= set(state):
                state[f"{block}qkv.{kind}"] = torch.cat([state.pop(name) for name in names])
    return state


def in_timm_layout(state: dict[str, Any]) -> dict[str, Tensor]:
    if "classy_state_dict" in state:  # VISSL
        trunk = state["classy_state_dict"]["base_model"]["model"]["trunk"]
        return {key.removeprefix("_feature_blocks."): value for key, value in trunk.items()}
    if isinstance(state.get("model"), dict):  # MAE
        return state["model"]
    return _from_transformers(state) if any("encoder.layer.0." in key for key in state) else state
