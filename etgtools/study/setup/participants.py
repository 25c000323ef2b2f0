"""Find the participants sheet among a folder's tables."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from etgtools.files.participants import match_participants, read_participants
from gazemodel.errors import InputError

MAX_SHEET_BYTES = 5_000_000
SHEET_WORDS = ("participant", "subject", "demograph")
MOST_PROPOSED_LEVELS = 4


def find_sheet(folder: Path, files: Iterable[Path], names: Collection[str]) -> tuple[Path | None, list[str]]:
    """The table with a row for most of these participants, and those of its columns that make groups."""
    found = {}
    for file in (file for file in files if (folder / file).stat().st_size < MAX_SHEET_BYTES):
        with suppress(InputError):
            sheet = match_participants(read_participants(folder / file), names).table
            is_named = any(word in file.stem.casefold() for word in SHEET_WORDS)
            # A vendor's own tables name one participant each.
            if sheet.shape[1] > 1 and (is_named or (len(sheet) > 1 and len(sheet) >= len(names) / 2)):
                found[len(sheet) > 0, is_named, len(sheet)] = file, _grouping_columns(sheet)
    return found[max(found)] if found else (None, [])


def _grouping_columns(sheet: pd.DataFrame) -> list[str]:
    sizes = {name: sheet[name].value_counts() for name in sheet.columns[1:]}
    return [name for name, size in sizes.items() if 1 < len(size) <= MOST_PROPOSED_LEVELS and size.min() > 1]
