from argparse import Namespace

import numpy as np
import pytest
import timm
import torch
from torchvision.models import resnet18, resnet34, resnet50

from lapbench import UserError
from lapbench.difficulty.backbone import Backbone, encode
from lapbench.difficulty.settings import BackboneParams
from lapbench.nets.hardware import Hardware
from lapbench.nets.memory import PeakMemory
from lapbench.nets.registry import REGISTRY


def backbone(name, state, folder, grid=2):
    torch.save(state, folder / "weights.torch")
    return Backbone(BackboneParams(name=name, weights=str(folder / "weights.torch"), grid=grid))


def test_moco_layout_gives_torchvisions_own_features(tmp_path):
    reference = resnet50().eval()
    trunk = {f"_feature_blocks.{key}": value for key, value in reference.state_dict().items() if "fc" not in key}
    ours = backbone("moco_v2", {"classy_state_dict": {"base_model": {"model": {"trunk": trunk}}}}, tmp_path).eval()
    frames = torch.randint(256, (2, 64, 64, 3), dtype=torch.uint8)
    images = (frames / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    expected = torch.nn.Sequential(*list(reference.children())[:-2])(images.permute(0, 3, 1, 2))
    torch.testing.assert_close(ours(frames), expected.flatten(2).transpose(1, 2), rtol=1e-3, atol=1e-2)


def test_a_missing_tensor_is_an_error(tmp_path):
    state = resnet18().state_dict()
    del state["layer2.0.conv1.weight"]
    with pytest.raises(UserError, match=r"unloaded: layer2\.0\.conv1\.weight"):
        backbone("resnet18", state, tmp_path)


def test_a_deeper_network_of_the_same_family_is_an_error(tmp_path):
    with pytest.raises(UserError, match="larger network"):
        backbone("resnet18", resnet34().state_dict(), tmp_path)


def normalised(frames, mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)):
    return ((frames / 255 - torch.tensor(mean)) / torch.tensor(std)).movedim(-1, -3)


def pictures(count, size):
    return torch.randint(256, (count, size, size, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@torch.inference_mode()
def test_endovit_layout_with_its_own_colour_statistics(tmp_path):
    reference, frames = timm.create_model("vit_base_patch16_224", num_classes=0).eval(), pictures(1, 224)
    state = {"model": reference.state_dict() | {"decoder_embed.bias": torch.zeros(1)}, "args": Namespace(lr=1)}
    expected = reference.forward_features(normalised(frames, (0.3464, 0.2280, 0.2228), (0.2520, 0.2128, 0.2093)))
    torch.testing.assert_close(backbone("endovit", state, tmp_path, 14)(frames), expected[:, 1:], rtol=1e-3, atol=1e-3)


@torch.inference_mode()
def test_surgenet_layout(tmp_path):
    reference, frames = timm.create_model("vit_small_patch14_dinov2", img_size=336).eval(), pictures(1, 336)
    ours = backbone("surgenet_xl", reference.state_dict() | {"mask_token": torch.zeros(1)}, tmp_path, 24)
    torch.testing.assert_close(
        ours(frames), reference.forward_features(normalised(frames))[:, 1:], rtol=1e-3, atol=1e-3
    )


@torch.inference_mode()
def test_the_published_dinov2_gives_what_transformers_gives():
    from transformers import Dinov2Model

    ours, frames = Backbone(BackboneParams(name="dinov2_s", weights=None, grid=37)), pictures(1, 518)
    ours.size = 518  # The size it was trained at, where neither library resamples the positions.
    expected = Dinov2Model.from_pretrained("facebook/dinov2-small")(normalised(frames)).last_hidden_state
    torch.testing.assert_close(ours(frames), expected[:, 1:], rtol=1e-2, atol=1e-2)


@torch.inference_mode()
def test_videomae_layout_gives_what_transformers_gives(tmp_path):
    from transformers import VideoMAEConfig, VideoMAEForVideoClassification

    sizes = {"hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 6, "layer_norm_eps": 1e-6}
    reference, frames, published = VideoMAEForVideoClassification(VideoMAEConfig(**sizes)).eval(), pictures(16, 224), {}
    for key, value in reference.state_dict().items():
        if not key.endswith("key.bias"):
            value += 0.1 * torch.randn_like(value) * key.endswith("bias")
            published[key.replace("query.bias", "q_bias").replace("value.bias", "v_bias")] = value
    expected = reference.fc_norm(reference.videomae(normalised(frames)[None]).last_hidden_state).view(8, 196, 384)
    ours = backbone("videomae_s", published, tmp_path, 14)
    torch.testing.assert_close(ours(frames), expected.repeat_interleave(2, 0), rtol=1e-3, atol=1e-3)
    assert ours(frames[:3]).shape == (3, 196, 384)


@pytest.mark.parametrize("name", [*REGISTRY, "convnext_atto"])
def test_every_backbone_gives_a_grid_of_tokens_for_each_frame(name):
    network = Backbone(BackboneParams(name=name, weights=None, grid=2, batch=2), pretrained=False)
    tokens = encode(network, pictures(2, 64).numpy(), Hardware("cpu", False))
    assert tokens.shape == (2, 4, network.channels(64)) and np.isfinite(tokens).all()


def test_an_unknown_backbone_gets_the_nearest_name():
    with pytest.raises(UserError, match="did you mean endovit"):
        Backbone(BackboneParams(name="endo_vit", weights=None, grid=2))


def test_peak_memory_counts_what_is_alive_at_once():
    held = torch.ones(1000)
    with PeakMemory([held, held[:10]]) as memory:
        for _ in range(5):
            (held * 2).neg()
    assert memory.peak_bytes == 3 * 4000
