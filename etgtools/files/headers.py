"""Find the line that names a table's columns."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

HEAD_BYTES = 256_000
HEAD_LINES = 1000
SEPARATORS = ("\t", ";", ",", "|", " ")


def head_lines(utf8: bytes) -> list[str]:
    """The first lines, to look at. The last of them may be cut short."""
    return [line.decode(errors="ignore") for line in utf8[:HEAD_BYTES].splitlines()[:HEAD_LINES]]


def name_key(name: str) -> str:
    """What two spellings of one name share: `Pano X` is `pano_x`."""
    return re.sub(r"[\s_]+", "", name).casefold()


def split_cells(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


@dataclass(frozen=True)
class Header:
    """A table's column names, and their line, counted from 0."""

    line: int
    separator: str
    names: list[str]

    def has(self, *names: str) -> bool:
        return {name_key(name) for name in names} <= {name_key(name) for name in self.names}


def find_header(lines: Sequence[str], required: Sequence[str]) -> Header | None:
    """The first line that holds all the `required` names, whatever stands above it."""
    keys = [name_key(name) for name in required]
    for number, line in enumerate(lines):
        squeezed = name_key(line)
        if all(key in squeezed for key in keys):
            # The reading with the most cells wins; spaces part cells only as a last resort.
            readings = [Header(number, mark, split_cells(line, mark)) for mark in SEPARATORS]
            if fitting := [header for header in readings if header.has(*required)]:
                return max(fitting, key=lambda header: (header.separator != " ", len(header.names)))
    return None


def likely_header(lines: Sequence[str]) -> Header:
    """With no names to go by: the first well-filled line that is as wide as most lines are."""
    filled = [(number, line) for number, line in enumerate(lines[:200]) if line.strip(' \t;,|"')]
    for mark in SEPARATORS[:-1]:
        rows = [Header(number, mark, split_cells(line, mark)) for number, line in filled]
        widths = Counter(len(row.names) for row in rows if len(row.names) > 1)
        if widths.total() * 2 >= len(rows) > 0:
            width = widths.most_common(1)[0][0]
            for row in rows:
                if len(row.names) >= width and sum(map(bool, row.names)) > max(1, width // 2):
                    return row
    number, line = filled[0] if filled else (0, "")
    return Header(number, ",", split_cells(line, ","))


def listed(names: Sequence[str], most: int = 12, width: int = 60) -> str:
    """Names for a message."""
    shown = ", ".join(repr(name[:width]) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")
