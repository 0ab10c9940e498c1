"""Where SCA looks (the paper's Figure 5)."""

import numpy as np
import torch
from torch import Tensor, nn

from lapbench.difficulty.grader import Grader
from lapbench.difficulty.snapshots import snapshot_indices


@torch.inference_mode()
def sca_attention(grader: Grader, clip: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At the last window: the local snapshots' (k·t,) frame numbers, and the (k·t, grid, grid) share of the last
    block's attention that each place receives, averaged over heads and queries.
    """
    card = grader.card
    inputs = []
    block = grader.eval().model.sca[-1]
    assert isinstance(block, nn.TransformerEncoderLayer)
    with block.register_forward_pre_hook(lambda _, given: inputs.append(given[0])):
        grader(grader.gather([clip], [card.frames.w_max]), [card.frames.w_max])
    x: Tensor = block.norm1(inputs[0])
    received = block.self_attn(x, x, x)[1][0].mean(0)
    frames = snapshot_indices(len(clip), card.snapshots.k, card.snapshots.t)[1:].ravel()
    return frames, received.view(len(frames), card.backbone.grid, -1).numpy()
