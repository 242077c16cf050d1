"""Reframe video to any aspect ratio: automatic pan, zoom and scan on PyTorch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import CheckpointError, InputError, OutputError, PanScanError, SettingError

# Python names a subpackage on its parent only at its first import. With that done here, `render`
# stays the function, whichever of the subpackage's modules are imported later.
import_module(".render", __name__)

from .api import plan, reframe, render  # noqa: E402

if TYPE_CHECKING:
    from .croppath import CropPath
    from .cues.custom import CustomCue
    from .live import Live

__all__ = [
    "CheckpointError",
    "CropPath",
    "CustomCue",
    "InputError",
    "Live",
    "OutputError",
    "PanScanError",
    "SettingError",
    "plan",
    "reframe",
    "render",
]

# These need torch, which the commands import only once their arguments are known to be right.
_LAZY = {"CropPath": ".croppath", "CustomCue": ".cues.custom", "Live": ".live"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(_LAZY[name], __name__), name)
