"""A sheet of participants, as people keep it."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from etgtools.files.cells import one_spelling
from etgtools.files.tables import TableFile
from gazemodel.errors import InputError

ID_COLUMNS = ("participant", "participant id", "subject", "subject id", "id", "code", "name")
NO_VALUE = r"n/?a|nan|-|\?|#(n/a|[a-z/0]+[!?])"  # The last are a spreadsheet's errors.
NUMBER = r"-?(0|[1-9]\d*)([.,]\d+)?"


@dataclass(frozen=True)
class ParticipantMatch:
    """The sheet's rows under the study's own names, and the ids that are on one side only."""

    table: pd.DataFrame
    only_in_sheet: list[str]
    only_in_study: list[str]


def read_participants(path: Path | str) -> pd.DataFrame:
    """Read a sheet with a row for each person.

    Parameters
    ----------
    path
        A text or Excel table. Its ids are in the first of the `ID_COLUMNS` that it has.

    Returns
    -------
    `participant`, then the other columns under their own names. Values that differ only in letter case
    or spacing, such as "Control" and "control ", get their commonest spelling.

    Examples
    --------
    >>> groups = read_participants("sample_data/participants.csv").set_index("participant")["group"]
    """
    table, key = _with_ids(Path(path))
    table = table.dropna(how="all").dropna(how="all", axis=1)
    if key not in table:
        raise InputError(f'{path}: its column "{key}" is empty; give each row a participant')
    ids, others = table[key], table.drop(columns=key)
    # A row with one filled cell and no id is a remark or a heading, not a person.
    for line in table.index[ids.isna() & (others.count(axis=1) > 1)][:1]:
        raise InputError(f"{path}: line {line} names no participant; fill it in, or delete the row")
    table = others.apply(_tidied).assign(participant=ids)[ids.notna()].drop_duplicates()
    for name in table["participant"][table["participant"].duplicated()][:1]:
        raise InputError(f'{path}: "{name}" has two rows that differ; keep one row for each participant')
    return table[["participant", *others.columns]].reset_index(drop=True)


def _with_ids(path: Path) -> tuple[pd.DataFrame, str]:
    errors = []
    for key in ID_COLUMNS:
        try:
            file = TableFile.open(path, [key])
        except InputError as error:
            errors.append(error)
        else:
            return file.read(text=[key], others=True), key
    raise errors[0]


def _tidied(column: pd.Series) -> pd.Series:
    if not pd.api.types.is_string_dtype(column.dropna()):
        return column.convert_dtypes()
    words = column.str.split().str.join(" ").astype("str")
    words = words.mask(words.str.fullmatch(NO_VALUE, case=False))
    with_comma = words[words.str.contains(",")]
    may_group = len(with_comma) and with_comma.str.contains(r",\d{3}$").all()  # 1,500 stays as it is typed.
    if words.dropna().str.fullmatch(NUMBER).all() and not may_group:
        return pd.to_numeric(words.str.replace(",", ".")).convert_dtypes()
    return one_spelling(words).astype("str")


def match_participants(sheet: pd.DataFrame, names: Iterable[str]) -> ParticipantMatch:
    """Find each of a study's participants in the sheet.

    Ids that are not spelt alike still match if they differ only in letter case, separators and leading
    zeros, as "P01" and "p 1" do, and no other id on either side could be meant.
    """
    names, ids = list(dict.fromkeys(names)), sheet["participant"].tolist()
    loose_names, loose_ids = Counter(map(_loose, names)), Counter(map(_loose, ids))
    spare = {
        _loose(name): name for name in names if loose_names[_loose(name)] == loose_ids[_loose(name)] == 1
    }
    found = pd.Series([one if one in names else spare.get(_loose(one)) for one in ids], sheet.index, "str")
    return ParticipantMatch(
        sheet.assign(participant=found)[found.notna()].reset_index(drop=True),
        sheet["participant"][found.isna()].tolist(),
        [name for name in names if name not in set(found)],
    )


def _loose(name: str) -> tuple[str, ...]:
    return tuple(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", name.casefold()))


def with_participants(table: pd.DataFrame, sheet: pd.DataFrame) -> pd.DataFrame:
    """The table with the sheet's columns after its own, if it has participants. Its own columns win."""
    if "participant" not in table:
        return table
    rows = sheet.set_index("participant").reindex(table["participant"].astype("str")).set_axis(table.index)
    return pd.concat([table, rows.drop(columns=table.columns, errors="ignore")], axis=1)
