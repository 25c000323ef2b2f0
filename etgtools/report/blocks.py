"""What a report is made of: sections of sentences, tables and charts. All of it is plain text and data."""

from collections.abc import Sequence
from dataclasses import dataclass

from etgtools.plots.chart import Chart


@dataclass(frozen=True)
class Table:
    """`cells` are text, row by row. `numeric` says which columns hold numbers. Notes go under their rows."""

    title: str
    caption: str
    header: list[str]
    numeric: list[bool]
    cells: list[list[str]]
    notes: list[str]
    folded: bool = False


@dataclass(frozen=True)
class Heading:
    title: str


@dataclass(frozen=True)
class Drawn:
    """A chart as the page holds it: its picture and its numbers are data addresses."""

    name: str
    title: str
    caption: str
    folded: bool
    address: str
    width_px: int
    height_px: int
    numbers_address: str
    numbers_suffix: str


Block = str | Heading | Table | Chart | Drawn


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]
