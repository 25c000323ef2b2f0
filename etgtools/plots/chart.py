"""A figure with its title and caption, before it is drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Chart:
    """A figure yet to be drawn. `name` is its file's stem. `numbers` are those that it shows.

    A `folded` block is shown on request.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[], Any]
    numbers: pd.DataFrame
    folded: bool = False
