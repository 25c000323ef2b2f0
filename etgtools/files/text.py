"""Open a text file or a workbook as UTF-8 text."""

import gzip
import io
import zlib
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from etgtools.files.headers import HEAD_BYTES, find_header, head_lines, listed
from gazemodel.errors import InputError

MAX_FILE_BYTES = 2 * 10**9
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
TABLE_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # For a file without a byte-order mark.


def read_bytes(path: Path, head_only: bool = False) -> bytes:
    """The content of a file, or of a `.gz` of one, without UTF-8's byte-order mark."""
    if not path.is_file():
        cause = "this is a folder, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {cause}; check the path")
    too_large = InputError(
        f"{path}: the file is over the limit of {MAX_FILE_BYTES // 10**9} GB; export it in parts"
    )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large
    packed = path.suffix.lower() == ".gz"
    try:
        with gzip.open(path) if packed else path.open("rb") as file:
            content = file.read(HEAD_BYTES if head_only else MAX_FILE_BYTES + 1 if packed else -1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: truncated or damaged ({error}); copy it again") from error
    if len(content) > MAX_FILE_BYTES:
        raise too_large
    content = content.removeprefix(BOM_UTF8)
    if not content or content.isspace():
        raise InputError(f"{path}: the file is empty; export or copy it again")
    return content


def read_utf8(path: Path, required: Sequence[str] = (), head_only: bool = False) -> bytes:
    """A file's text in UTF-8. A workbook gives the sheet with the `required` columns, as CSV."""
    content = read_bytes(path, head_only)
    if content.startswith(WORKBOOK_STARTS):  # Not by its name: programs also call plain text .xls.
        return _sheet(path, required)
    if not content.isascii():
        from bs4.dammit import UnicodeDammit

        content = (UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup or "").encode()
    if b"\0" in content[:1000]:
        raise InputError(f'{path}: not text; save or export it as text ("CSV UTF-8" in a spreadsheet)')
    return content


def read_head(path: Path) -> list[str]:
    """A file's first lines, to recognise it by."""
    return head_lines(read_utf8(path, head_only=True))


def _sheet(path: Path, required: Sequence[str]) -> bytes:
    """Without names to go by, the sheet with the most rows is the table."""
    status = path.stat()
    sheets = _sheets(path.resolve(), status.st_mtime_ns, status.st_size)
    fitting = [name for name, text in sheets.items() if required and find_header(head_lines(text), required)]
    if len(fitting) > 1:
        raise InputError(f"{path}: the sheets {listed(fitting)} each hold a table; save each on its own")
    return sheets[fitting[0]] if fitting else max(sheets.values(), key=lambda text: text.count(b"\n"))


@lru_cache(maxsize=1)  # A workbook can only be parsed whole, and is recognised before it is read.
def _sheets(path: Path, *_version: int) -> dict[str, bytes]:
    import pandas as pd
    from python_calamine import CalamineError

    try:
        workbook = io.BytesIO(read_bytes(path))
        sheets = pd.read_excel(workbook, None, header=None, dtype=object, na_filter=False, engine="calamine")
    except (CalamineError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a workbook ({error}); save it again") from error
    return {name: cells.to_csv(header=False, index=False).encode() for name, cells in sheets.items()}
