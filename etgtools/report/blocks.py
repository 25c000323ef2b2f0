"""What a report is made of: sections of sentences, tables and charts. All of it is plain text and data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Chart:
    """A figure yet to be drawn. `name` is its file's stem. A `folded` block is shown on request."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Figure]
    folded: bool = False


@dataclass(frozen=True)
class Table:
    """`cells` are text, row by row. `numeric` says which columns hold numbers."""

    title: str
    caption: str
    header: list[str]
    numeric: list[bool]
    cells: list[list[str]]
    folded: bool = False


@dataclass(frozen=True)
class Heading:
    title: str


Block = str | Heading | Table | Chart


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]
