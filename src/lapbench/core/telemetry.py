"""Settings that dependencies read once, when they are imported."""

import os


def switch_off() -> None:
    os.environ.update(
        DVC_NO_ANALYTICS="1",
        HF_HUB_DISABLE_TELEMETRY="1",
        NO_ALBUMENTATIONS_UPDATE="1",
        YOLO_AUTOINSTALL="false",
        YOLO_OFFLINE="true",
    )
