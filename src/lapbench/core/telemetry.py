"""Settings that dependencies read once, when they are imported."""

import os
import sys


def let_idle_threads_sleep() -> None:
    """OpenMP's threads spin while they wait. Beside other work, they take the core from the thread they wait for."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def switch_off() -> None:
    """Turns off every dependency's telemetry, update checks and self-installs."""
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
