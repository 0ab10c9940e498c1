"""Runs our detectors, or any of Ultralytics', on frames that we decode, and gives a box table."""

from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from importlib.metadata import version
from operator import call
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lapbench.core.errors import UserError
from lapbench.core.files import Cache, digest, digest_files, read_text, write_text
from lapbench.core.params import RunParams
from lapbench.core.progress import progress
from lapbench.core.workers import overlapped, uses_gpu
from lapbench.data.boxes import BOX, FRAME, with_empty_frames
from lapbench.detection.card import Description
from lapbench.detection.layout import Layout, Prediction, Size
from lapbench.video.frames import Frame

LIBRARIES = ("nncf", "openvino", "timm", "torch", "ultralytics")


class Detector:
    """A weights file, run on the hardware and in the precision that `run` names."""

    def __init__(self, path: Path, run: RunParams, cache_folder: Path) -> None:
        if not path.exists():  # Ultralytics would look for the name on the internet.
            raise UserError(f"{path}: no such weights file")
        self._path = path
        self._run = run
        files = [path] if path.is_file() else sorted(filter(Path.is_file, path.rglob("*")))
        files += sorted(Path(__file__).parent.glob("*.py"))
        self._store = Cache(cache_folder, digest(digest_files(files), [version(name) for name in LIBRARIES]))
        about = self._store.get("about", ".json", lambda out: write_text(out, self._network[0].model_dump_json()))
        self._about = Description.model_validate_json(read_text(about))
        self._compiled = cache(self._compile)
        self.tools = self._about.tools
        self.card = self._about.card
        self.synthetic = bool(self.card and self.card.synthetic)
        self.has_masks = bool(self.card and self.card.masks)

    @cached_property
    def _network(self) -> tuple[Description, Any]:
        from lapbench.detection import network

        return network.load(self._path)

    @cached_property
    def _hardware(self) -> Any:
        from lapbench.nets.hardware import set_up

        return set_up(self._run)

    def engine(self, imgsz: int | None) -> str:
        """What runs the network at this input size, and in which precision."""
        if self._about.layout is None:
            return f"Ultralytics on {self._hardware.device}, fp32"
        if uses_gpu(self._run):
            return f"torch on {self._hardware.device}, {'bf16' if self._hardware.bf16 else 'fp32'}"
        return f"OpenVINO on cpu, {self._precision(self._about.layout, imgsz or self._about.side)}"

    def _precision(self, layout: Layout, side: int) -> str:
        from lapbench.detection.compiled import precision_for

        return precision_for(self._run.precision, layout, side)

    def _compile(self, canvas: Size, precision: str) -> Callable[[np.ndarray], Any]:
        from lapbench.detection.compiled import CompiledNetwork

        return CompiledNetwork(self._path, canvas, precision, self._run.cores, self._store)

    def predictions(
        self, images: Iterable[np.ndarray], imgsz: int | None, conf: float, iou: float
    ) -> Iterator[Prediction]:
        """One for each (height, width, 3) uint8 RGB image. With no `imgsz`, at the size that it was trained at.

        Boxes score above `conf`, and two of one tool overlap by at most `iou`. A few images are read ahead.
        """
        layout = self._about.layout
        side = imgsz or self._about.side
        if layout is None:
            from lapbench.detection.network import predict

            settings = {"conf": conf, "iou": iou, "device": self._hardware.device, "imgsz": side}
            return (Prediction(predict(self._network[1], image, **settings)) for image in images)
        if uses_gpu(self._run):
            return self._network[1].predictions(images, layout, side, conf, iou, self._hardware)
        precision = self._precision(layout, side)

        def task_for(image: np.ndarray) -> Callable[[], Prediction]:
            """Runs in the caller's thread, so that exporting and compiling race with nothing and obey Ctrl-C."""
            size = image.shape[1::-1]
            prepared = layout.prepare(image, side)
            left = 0
            if precision == "int8" and layout.yolo:
                prepared, left = layout.without_border(prepared)
            network = self._compiled(prepared.shape[1::-1], precision)
            return lambda: layout.prediction(network(prepared), side, size, conf, iou, left)

        return overlapped(call, map(task_for, images), self._run.cores)

    def box_rows(self, case: str, rows: np.ndarray) -> pd.DataFrame:
        """From (n, 7) rows of frame, x1, y1, x2, y2, score and tool number to those columns, with `case` and names."""
        boxes = pd.DataFrame(rows, columns=["frame", *BOX, "score", "tool"]).astype({"frame": int})
        return boxes.assign(case=case, tool=np.array(self.tools, object)[boxes["tool"].astype(int)])

    def detect(
        self,
        case: str,
        frames: Iterable[Frame],
        *,
        conf: float,
        iou: float,
        imgsz: int | None,
        watch: Callable[[Frame, Prediction], None] | None = None,
    ) -> pd.DataFrame:
        """The box table of these frames. `watch` is shown each frame with what was found in it."""
        waiting: deque[Frame] = deque()

        def images() -> Iterator[np.ndarray]:
            for frame in progress(frames, f"Detecting in {case}"):
                waiting.append(frame)
                yield frame.image

        seen = array("d")
        found = array("d")
        for prediction in self.predictions(images(), imgsz, conf, iou):
            frame = waiting.popleft()
            seen.extend((frame.index, frame.time_s, *frame.size))
            found.frombytes(
                np.column_stack([np.full(len(prediction.boxes), frame.index, float), prediction.boxes]).tobytes()
            )
            if watch:
                watch(frame, prediction)
        looked_at = pd.DataFrame(np.reshape(seen, (-1, 4)), columns=FRAME[1:]).assign(case=case)
        whole = dict.fromkeys(("frame", "width", "height"), int)
        return with_empty_frames(self.box_rows(case, np.reshape(found, (-1, 7))), looked_at.astype(whole))


@lru_cache(2)  # A command opens the file with the whole machine's `run`, and its task with a share of it.
def _loaded(path: Path, run: RunParams, cache_folder: Path, *_: object) -> Detector:
    return Detector(path, run, cache_folder)


def load_detector(path: Path, run: RunParams, cache_folder: Path) -> Detector:
    """Keeps it while its file is unchanged, so that a worker compiles it once for all its cases."""
    return _loaded(path, run, cache_folder, Path.cwd(), path.exists() and path.stat().st_ctime_ns)
