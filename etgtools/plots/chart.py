"""A figure with its title and caption, before it is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Chart:
    """A figure yet to be drawn. `name` is its file's stem. A `folded` block is shown on request."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Any]
    folded: bool = False
