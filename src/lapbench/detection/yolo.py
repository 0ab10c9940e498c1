"""The one place that imports Ultralytics. It runs offline, on settings of its own, with no integrations."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from lapbench.core import opencv  # noqa: F401
from lapbench.core.errors import UserError
from lapbench.nets.hardware import Hardware

# The per-user settings file can switch on loggers that upload training images, so it is never read.
_config = Path(tempfile.mkdtemp(prefix="lapbench-yolo-"))
atexit.register(shutil.rmtree, _config, ignore_errors=True)
os.environ.update(YOLO_CONFIG_DIR=str(_config), YOLO_VERBOSE="false")

import torch  # noqa: E402
from torch.utils._pytree import tree_map_only  # noqa: E402
from ultralytics import YOLO  # noqa: E402
from ultralytics.data import utils as data_utils  # noqa: E402
from ultralytics.models.yolo.detect import DetectionTrainer  # noqa: E402
from ultralytics.nn import tasks  # noqa: E402
from ultralytics.nn.modules import Bottleneck, Conv, Detect  # noqa: E402, F401
from ultralytics.utils import callbacks, torch_utils  # noqa: E402
from ultralytics.utils.loss import v8DetectionLoss as DetectionLoss  # noqa: E402, F401

# Only tensors and known layers are read from a checkpoint, and no text in it is evaluated.
tasks.SAFE_LOAD = True
callbacks.add_integration_callbacks = lambda instance: None
data_utils.check_font = lambda font: None  # It downloads a font for plots that we do not ask for.


def _keep_threads() -> None:
    # Ultralytics resets torch to this number whenever it picks a device, and would leave a core idle.
    torch_utils.NUM_THREADS = torch.get_num_threads()


def load(path: Path) -> Any:
    """Ultralytics' model in a checkpoint or an export. Code in the file is never run."""
    if "torchscript" in path.name.lower().rpartition(".")[2]:
        raise UserError(f"{path}: is a TorchScript program, which lapbench does not run; give the .pt it was made from")
    _keep_threads()
    return YOLO(str(path.absolute()))  # A link keeps its own name, which tells the format.


def trainer(hardware: Hardware, **settings: Any) -> Any:
    """Ultralytics' trainer with these of its settings, on our device and in our precision."""

    def speed_up(running: Any) -> None:
        """Ultralytics offers neither of these on a CPU. What it saves is an earlier copy, which they do not touch."""
        forward = running.model.to(memory_format=hardware.memory_format).predict

        def in_low_precision(images: torch.Tensor, **_: Any) -> Any:
            with hardware.autocast():
                outputs = forward(images.contiguous(memory_format=hardware.memory_format))
            return tree_map_only(torch.Tensor, torch.Tensor.float, outputs)

        running.model.predict = in_low_precision

    _keep_threads()
    # `amp=True` would download a second model to test itself on.
    made = DetectionTrainer(overrides=settings | {"device": hardware.device, "amp": False, "plots": False})
    made.add_callback("on_train_start", speed_up)
    return made
