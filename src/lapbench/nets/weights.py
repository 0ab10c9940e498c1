"""Finding pretrained weights and loading every tensor of them."""

import pickle
from argparse import Namespace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from lapbench.core.errors import UserError, some
from lapbench.core.files import atomic, digest
from lapbench.nets.layouts import in_timm_layout
from lapbench.nets.sources import local_file

# MAE's trainer stores its command line. Allowed once: leaving a `safe_globals` block would race with other threads.
torch.serialization.add_safe_globals([Namespace])


class Unavailable(UserError):
    """Weights that cannot be downloaded."""


def fetch(source: str) -> Path:
    """A local file for `hf:OWNER/REPO/FILE`, a web address or a path. Only a first use touches the network."""
    try:
        if source.startswith("hf:"):
            return _from_hub(source.removeprefix("hf:"))
        if source.startswith(("https://", "http://")):
            path = Path(torch.hub.get_dir()) / "lapbench" / digest(source)[:16] / Path(source).name
            if not path.exists():
                with atomic(path) as partial:
                    torch.hub.download_url_to_file(source, str(partial))
            return path
    except Exception as error:  # Each HTTP client has its own family of errors.
        cause = str(error).strip().split("\n")[0]
        raise Unavailable(
            f"{source}: cannot be downloaded ({cause}). Copy the file to this machine and give its path in params.yaml"
        ) from None
    return local_file(source)


def _from_hub(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    owner, repo, file = name.split("/", 2)
    cached = try_to_load_from_cache(f"{owner}/{repo}", file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(f"{owner}/{repo}", file))


def write_checkpoint(path: Path, checkpoint: dict[str, Any]) -> None:
    """Through a file object: given a path, torch writes that path's name into the file."""
    with atomic(path) as partial, partial.open("wb") as file:
        torch.save(checkpoint, file)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Reads tensors and plain values. Code in a file is never run."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    try:
        return load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError):
        raise UserError(f"{path}: is not a readable checkpoint of tensors") from None


def load_pretrained(network: nn.Module, source: Path) -> None:
    """Fills the whole network. Tensors it has no place for, such as a classifier's, are passed over."""
    state = in_timm_layout(read_checkpoint(source))
    wanted = {key: value for key, value in network.state_dict().items() if not key.endswith("num_batches_tracked")}
    unfilled = [key for key, value in wanted.items() if key not in state or state[key].shape != value.shape]
    if unfilled:
        raise UserError(f"{source}: does not fit the network; it leaves these tensors unloaded: {some(unfilled, 4)}")
    # A deeper network of the same family fills every tensor too, and gives features that mean nothing.
    parts = {key.split(".")[0] for key in wanted}
    surplus = [key for key in state if key.split(".")[0] in parts and key not in network.state_dict()]
    if surplus:
        raise UserError(f"{source}: is for a larger network; these tensors have no place: {some(surplus, 4)}")
    network.load_state_dict({key: state[key] for key in wanted}, strict=False)
