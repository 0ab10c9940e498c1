"""One record for each pretrained backbone. Any other name is looked up in timm."""

from dataclasses import dataclass, field
from typing import Any

import timm
from torch import nn

from lapbench.core.errors import UserError, suggest
from lapbench.nets.videomae import VideoMAE

Colour = tuple[float, ...]


@dataclass(frozen=True)
class Record:
    architecture: str
    source: str | None
    size: int | None = None
    """The side that frames are resized to, for a network that needs one."""
    mean: Colour = (0.485, 0.456, 0.406)
    std: Colour = (0.229, 0.224, 0.225)
    options: dict[str, Any] = field(default_factory=dict)

    def build(self) -> nn.Module:
        """With random weights."""
        if self.architecture == "videomae":
            return VideoMAE()
        return timm.create_model(self.architecture, num_classes=0, **self.options)


REGISTRY = {
    "moco_v2": Record(
        "resnet50",
        "https://s3.unistra.fr/camma_public/github/selfsupsurg/models/model_final_checkpoint_moco_v2_surg.torch",
    ),
    "endovit": Record(
        "vit_base_patch16_224",
        "hf:egeozsoy/EndoViT/pytorch_model.bin",
        224,
        mean=(0.3464, 0.2280, 0.2228),
        std=(0.2520, 0.2128, 0.2093),
    ),
    "videomae_s": Record("videomae", "hf:MCG-NJU/videomae-small-finetuned-kinetics/pytorch_model.bin", 224),
    "surgenet_xl": Record(
        "vit_small_patch14_dinov2",
        "hf:rlpddejong/SurgeNetXL_DINOv1-v3/DINOv2_ViTs14_size336_SurgeNetXL.pth",
        336,
        options={"img_size": 336, "dynamic_img_size": True},
    ),
    "dinov2_s": Record(
        "vit_small_patch14_dinov2",
        "hf:facebook/dinov2-small/model.safetensors",
        224,
        options={"dynamic_img_size": True},
    ),
}


def look_up(name: str) -> Record:
    """The record of a backbone, here or in timm."""
    if name in REGISTRY:
        return REGISTRY[name]
    try:
        about = timm.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError:
        near = [*REGISTRY, *timm.list_pretrained(f"{name[:6]}*")[:20]]
        raise UserError(f"params.yaml: there is no backbone {name}, here or in timm; {suggest(name, near)}") from None
    source = about.hf_hub_id and f"hf:{about.hf_hub_id}/model.safetensors"
    return Record(name, source, about.input_size[-1] if about.fixed_input_size else None, about.mean, about.std)
