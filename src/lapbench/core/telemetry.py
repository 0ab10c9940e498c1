"""Settings that dependencies read once, when they are imported."""

import os
import sys


def switch_off() -> None:
    os.environ.update(
        DVC_NO_ANALYTICS="1",
        HF_HUB_DISABLE_TELEMETRY="1",
        NO_ALBUMENTATIONS_UPDATE="1",
        RAY_USAGE_STATS_ENABLED="0",
        YOLO_AUTOINSTALL="false",
        YOLO_OFFLINE="true",
    )
    # OpenVINO reports its own import, and has no switch but a per-user file. Without this package, it and NNCF cannot.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
