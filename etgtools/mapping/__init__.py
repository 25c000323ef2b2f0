"""Put scene video and gaze on a panorama."""

from importlib import import_module
from typing import Any

import lazy_loader

_own_name, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    """The functions that give or take a whole `Mapping` belong to `processing`, and are also offered here."""
    is_above = name in ("Mapping", "map_gaze", "map_recording", "render_video")
    return getattr(import_module("etgtools.processing"), name) if is_above else _own_name(name)
