import pytest
import torch
from torchvision.models import resnet18, resnet34, resnet50

from lapbench import UserError
from lapbench.difficulty.backbone import Backbone
from lapbench.difficulty.settings import BackboneParams


def backbone(architecture, state, folder):
    torch.save(state, folder / "weights.torch")
    return Backbone(BackboneParams(architecture=architecture, weights=str(folder / "weights.torch"), grid=2))


def test_moco_layout_gives_torchvisions_own_features(tmp_path):
    reference = resnet50().eval()
    trunk = {f"_feature_blocks.{key}": value for key, value in reference.state_dict().items() if "fc" not in key}
    ours = backbone("resnet50", {"classy_state_dict": {"base_model": {"model": {"trunk": trunk}}}}, tmp_path).eval()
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
