"""The one reader for tables that people export, save or type."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files import cells
from etgtools.files.headers import (
    Header,
    find_header,
    head_lines,
    likely_header,
    listed,
    name_key,
    split_cells,
)
from etgtools.files.rows import UNPAIRED_QUOTES, checked_rows
from etgtools.files.text import read_utf8
from gazemodel.arrays import Array
from gazemodel.errors import InputError

IDENTIFIERS = ("participant", "recording", "location", "task", "trial", "stimulus", "region", "reason")


def read_table(
    path: Path | str,
    required: Sequence[str] = (),
    numbers: Sequence[str] = (),
    text: Sequence[str] = IDENTIFIERS,
    flags: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a table, whatever its encoding, separator, decimal mark, letter case, titles and empty rows.

    The header is the first line with all the `required` columns. Columns named in `numbers`, `text`
    or `flags` (true or false) may be absent; where present they get that spelling and type, or the
    bad cell is reported. Other columns keep their names, and are numbers if all their cells are plain
    numbers. An empty cell is NaN. What `write_table` wrote reads back as it was.

    It reads `.xlsx`, and text in UTF-8, UTF-16 or the Western Windows code page. Other code pages garble only
    the names. Spaces may separate the cells if no name or cell contains one, and may stand for underscores in
    names. `-`, `NA` and `NaN` are unknown numbers. These are refused:

    - A row with more cells than the header, or a last row that is cut off.
    - `1,234` or `1.234` where no other cell shows what the mark means, and two different decimal marks.
    - A workbook with the table on several sheets, or two columns with one name.
    - Other text in a column of numbers.

    Fixation tables may also have labels in merged cells, but no other gaps among the participants, and no
    `Total` row. Gaze samples may be out of order, but are refused if their times start again without a new
    trial or were rounded by a spreadsheet.

    Example:
        >>> people = read_table("participants.csv", required=["participant"], numbers=["age"])
    """
    table = TableFile.open(Path(path), required).read(numbers, text, flags, others=True, spellings=required)
    return table.reset_index(drop=True)


@dataclass(frozen=True)
class TableFile:
    """A table whose header has been found, for readers that choose their columns by it."""

    path: Path
    content: bytes
    head: list[str]
    header: Header

    @classmethod
    def open(cls, path: Path, required: Sequence[str] = ()) -> "TableFile":
        content = read_utf8(path, required)
        head = head_lines(content)
        header = find_header(head, required) if required else likely_header(head)
        if header is None:
            found = likely_header(head)
            absent = [name for name in required if not found.has(name)]
            raise InputError(
                f"{path}: no column {listed(absent)} among {listed(found.names)}; "
                f"the header line must name {listed(required)}"
            )
        return cls(path, content, head, header)

    def read(
        self,
        numbers: Sequence[str] = (),
        text: Sequence[str] = (),
        flags: Sequence[str] = (),
        others: bool = False,
        spellings: Sequence[str] = (),
        skip_rows: str = "(?!)",
    ) -> pd.DataFrame:
        """Those of the columns that are there, indexed by line number.

        Rows whose start matches the expression `skip_rows` are left out.
        """
        places = self._places([*spellings, *numbers, *text, *flags], others)
        numbers = [name for name in numbers if name in places]
        text = [name for name in places if name not in numbers and (name in (*text, *flags))]
        text += [name for name in places if name not in (*numbers, *text) and self._is_code(places[name])]
        body, skipped, lines = checked_rows(
            self.path, self.content, self.header, skip_rows, may_end_short=not numbers
        )

        def parse(names: Sequence[str], as_text: Sequence[str]) -> pd.DataFrame:
            table = self._parse(body, skipped, {name: places[name] for name in names}, as_text, numbers)
            if len(table) != len(lines):
                raise InputError(f"{self.path}: {UNPAIRED_QUOTES}")
            return table.set_axis(lines)

        table = parse(list(places), text)
        parsed = all(table[name].dtype.kind in "if" and not np.isinf(table[name]).any() for name in numbers)
        if not parsed or self._may_group_with_points(table[numbers], [places[name] for name in numbers]):
            spelt = cells.to_numbers(self.path, parse(numbers, numbers), self.header.separator)
            table[numbers] = spelt[numbers] if len(table) else spelt[numbers].astype(float)
        for name in table.select_dtypes(["object", "str"]):
            table[name] = cells.to_text(table[name])
        for name in set(flags) & set(places):
            table[name] = cells.to_flags(self.path, table[name])
        return table

    def _places(self, wanted: Sequence[str], others: bool) -> dict[str, int]:
        spellings = {name_key(name): name for name in wanted}
        places: dict[str, int] = {}
        for place, found in enumerate(map(cells.as_text, self.header.names)):
            if (name := spellings.get(name_key(found))) in places:
                raise InputError(f"{self.path}: two columns are called {found!r}; remove or rename one")
            if name or (others and found):
                places.setdefault(name or found, place)
        return places

    def _may_group_with_points(self, parsed: pd.DataFrame, places: Sequence[int]) -> bool:
        """Whether the first rows leave it open that 2.508, which pandas has taken as a fraction, is 2508."""
        if self.header.separator == ",":
            return False
        rows = (split_cells(line, self.header.separator) for line in self.head[self.header.line + 1 :])
        pointed = (row[place] for row in rows for place in places if place < len(row) and "." in row[place])
        if (first := next(pointed, None)) is None:
            return bool((parsed % 1 > 0).any(axis=None))
        return cells.shown_decimal_mark(chain([first], pointed)) is None

    def _is_code(self, place: int) -> bool:
        """Whether a column has cells like 007, which would change as numbers."""
        lines = [line for line in self.head[self.header.line + 1 :] if re.search(r"(?<![\d.])0\d", line)]
        rows = (split_cells(line, self.header.separator) for line in lines)
        return any(re.fullmatch(r"0\d+", row[place]) for row in rows if len(row) > place)

    def _parse(
        self,
        body: bytes,
        skipped: Array,
        places: dict[str, int],
        text: Sequence[str],
        numbers: Sequence[str],
    ) -> pd.DataFrame:
        names = {place: name for name, place in places.items()}
        if len(skipped):  # pandas loses count of the rows that it skips after a lone carriage return.
            body = body.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                table = pd.read_csv(
                    io.BytesIO(body),
                    sep=r"\s+" if self.header.separator == " " else self.header.separator,
                    header=0,
                    names=[names.get(place, f"\0{place}") for place in range(len(self.header.names))],
                    usecols=list(places),
                    index_col=False,
                    skiprows=set(skipped.tolist()),
                    skipinitialspace=True,
                    dtype=dict.fromkeys(text, object),
                    keep_default_na=False,
                    na_values={name: cells.NO_NUMBER if name in numbers else [""] for name in places},
                )
        except pd.errors.ParserError as error:
            raise InputError(
                f"{self.path}: not a whole table ({str(error).strip()}); save it again"
            ) from error
        return table
