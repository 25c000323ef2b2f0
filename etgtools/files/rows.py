"""Check that a table's rows fit its header. pandas would shift or drop surplus cells without a word."""

import csv
import io
import operator
import re
from itertools import repeat
from pathlib import Path

import numpy as np

from etgtools.files.headers import Header
from gazemodel.arrays import Array
from gazemodel.errors import InputError

UNPAIRED_QUOTES = "its quotation marks do not pair up; remove the stray one"


def checked_rows(
    path: Path, content: bytes, header: Header, skip_rows: str, may_end_short: bool
) -> tuple[bytes, Array, Array]:
    """The table from its header on, which of its rows to skip, and the line number of each of the others."""
    above = re.match(rb"(?:[^\r\n]*(?:\r\n|\r|\n)){%d}" % header.line, content)
    body = content[above.end() if above else 0 :]
    rows, mark = _bare_rows(path, body, header.separator)
    is_skipped = re.compile(rb"[\s%b]*$|%b" % (re.escape(mark), skip_rows.encode()), re.IGNORECASE).match
    kept = np.fromiter(map(operator.not_, map(is_skipped, rows)), bool, len(rows))
    widths = np.fromiter(map(bytes.count, rows, repeat(mark)), int, len(rows)) + 1
    kept[0], first_line, width = True, header.line + 1, len(header.names)

    # Between spaces an empty cell leaves no trace, so there a short row is in doubt too.
    spaced = header.separator == " "
    for row in np.flatnonzero(kept & (widths != width if spaced else widths > width)):
        if spaced or rows[row].rstrip(mark + b" ").count(mark) >= width:
            hint = (
                "; if the numbers have decimal commas, separate the cells with semicolons"
                if header.separator == ","
                else ""
            )
            raise InputError(
                f"{path}: line {first_line + row} has {widths[row]} cells, but the header has {width}; "
                f"correct it{hint}"
            )
    cut_off = kept[-1] and widths[-1] < min(width, widths[-2:][0]) and not body.endswith((b"\n", b"\r"))
    if cut_off and not may_end_short:
        raise InputError(
            f"{path}: truncated in the middle of line {first_line + len(rows) - 1}; "
            "copy or export the file again, or delete that line to use the rest"
        )
    return body, np.flatnonzero(~kept), first_line + np.flatnonzero(kept)[1:]


def _bare_rows(path: Path, body: bytes, separator: str) -> tuple[list[bytes], bytes]:
    """Rows without quotation marks, and a mark that stands in them only between cells."""
    if b'"' not in body:
        rows = body.splitlines()
        return [b" ".join(row.split()) for row in rows] if separator == " " else rows, separator.encode()
    lines = io.TextIOWrapper(io.BytesIO(body), encoding="latin-1", newline="")
    cells = csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    try:
        return ["\0".join(row).encode("latin-1") for row in cells], b"\0"
    except csv.Error as error:
        raise InputError(f"{path}: {UNPAIRED_QUOTES}") from error
