"""Turn a table's cells into numbers and text, as people and spreadsheets spell them."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.writing import FORMULA_START
from gazemodel.errors import InputError

NO_NUMBER = ("", "-", ".", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "None", "null", "NULL")
FORMULA_GUARD = re.compile("^'" + FORMULA_START.removeprefix("^"))
OTHER_MARK = {".": ",", ",": "."}
GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d*)?") for mark in ".,"}
SPELLING = str.maketrans("\N{MINUS SIGN}", "-", " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}")
SUMMARY_ROW = r"(grand )?(total|sum|mean|average):?"
FLAGS = dict.fromkeys(("true", "1", "1.0", "1,0", "yes"), True)
FLAGS |= dict.fromkeys(("false", "0", "0.0", "0,0", "no", ""), False)


def as_text(cell: str) -> str:
    """A cell without its padding, or the apostrophe that `write_table` puts before a formula."""
    return FORMULA_GUARD.sub("", cell, count=1).strip() if cell.startswith("'") else cell.strip()


def to_text(cells: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    texts = pd.array([*(as_text(str(cell)) or None for cell in distinct.tolist()), None], dtype="str")
    return pd.Series(texts.take(codes), index=cells.index)


def refuse_cells(path: Path, cells: pd.Series, bad: pd.Series, advice: str) -> None:
    """Stop at the first bad cell, if there is one. The index holds line numbers."""
    if bad.any():
        line = bad.idxmax()
        cell = "empty" if pd.isna(cells[line]) else repr(str(cells[line])[:60])
        raise InputError(f"{path}: line {line}: {cells.name!r} is {cell}, {advice}")


def refuse_summary(path: Path, table: pd.DataFrame) -> None:
    """Stop at a spreadsheet's row of totals under the data."""
    for name in table.select_dtypes("str").columns[:1]:
        summing = table[name][-3:].str.fullmatch(SUMMARY_ROW, case=False)
        refuse_cells(path, table[name], summing, "so this row is a summary of the others; delete it")


def to_flags(path: Path, cells: pd.Series) -> pd.Series:
    flags = cells.fillna("").str.casefold().map(FLAGS)
    refuse_cells(path, cells, flags.isna(), "which is neither true nor false; write 1 or 0")
    return flags.astype(bool)


def to_numbers(path: Path, cells: pd.DataFrame, separator: str) -> pd.DataFrame:
    """Read columns of text with the one decimal mark that their cells show."""
    spelt = cells.astype("str").apply(_respelt)
    decimal = _decimal_mark(path, spelt, separator)
    group = OTHER_MARK[decimal]
    numbers = {}
    for name, column in spelt.items():
        column = column.mask(column.isin(NO_NUMBER))
        grouped = column[column.str.contains(group, regex=False)]
        advice = f"but other cells have {decimal!r} as their decimal mark; use one mark throughout"
        refuse_cells(path, cells[name], ~grouped.str.fullmatch(GROUPED[group]), advice)
        plain = column.str.replace(group, "") if len(grouped) else column
        numbers[name] = pd.to_numeric(plain.str.replace(decimal, "."), errors="coerce")
        bad = column.notna() & ~np.isfinite(numbers[name])
        refuse_cells(path, cells[name], bad, "which is not a number; correct the cell or empty it")
    return pd.DataFrame(numbers, index=cells.index)


def _respelt(cells: pd.Series) -> pd.Series:
    whole = cells.str.cat()
    return cells if whole.translate(SPELLING) == whole else cells.str.translate(SPELLING)


def shown_decimal_mark(cells: Iterable[object]) -> str | None:
    """The decimal mark, if any cell can be read in only one way: 2,5 can, but 2,508 cannot."""
    for cell in cells:
        if isinstance(cell, str) and (number := re.fullmatch(r"[+-]?[\d.,]*([.,])\d+(?i:e[+-]?\d+)?", cell)):
            last, other = number[1], OTHER_MARK[number[1]]
            if cell.count(last) > 1:
                return other
            if other in cell or not GROUPED[last].fullmatch(cell):
                return last
    return None


def _decimal_mark(path: Path, cells: pd.DataFrame, separator: str) -> str:
    def matching(pattern: str) -> pd.DataFrame:
        return cells.apply(lambda column: column.str.contains(pattern))

    if shown := shown_decimal_mark(cells.to_numpy().ravel()):
        return shown
    # Every mark has three digits after it.
    mark = "," if matching(",").any(axis=None) else "."
    marked = matching(rf"\d[{mark}]\d")
    # Whatever writes 1.050 for a fraction would not write a bare 970 in the same column.
    if (matching(rf"[{mark}]\d\d0$").any() & matching(r"^[+-]?\d{3}$").any()).any():
        return OTHER_MARK[mark]
    if mark == ",":  # Semicolons stand between cells where commas mark decimals.
        doubtful = marked.any() & (separator != ";" or (marked != cells.notna()).any(axis=None))
    else:  # As thousands, 123.456 would be past the edge of any picture.
        doubtful = marked.any() & ~matching(r"\d{3}\.").any() & (separator != ",")
    if doubtful.any():
        name, word = doubtful.idxmax(), "comma" if mark == "," else "point"
        advice = (
            f"where the {word} may mark decimals or thousands; save the table as .xlsx, or with "
            "commas between cells, decimal points and no thousands marks"
        )
        refuse_cells(path, cells[name], marked[name], advice)
    return mark


def one_spelling(cells: pd.Series) -> pd.Series:
    """Labels that differ only in letter case, or in how a letter is encoded, take their commonest form."""
    forms = cells.value_counts().index
    keys = forms.str.normalize("NFKC").str.casefold()
    if not keys.has_duplicates:
        return cells
    return cells.map(forms.to_series().groupby(keys).transform("first"))


def unmerged(cells: pd.Series, needed: pd.Series | bool = True) -> pd.Series:
    """Fill in merged cells, which are saved with their value in the first row only.

    Any other pattern of gaps is left alone, as are the rows in which no value is `needed`.
    """
    filled = cells.notna()
    is_merged = filled.iloc[:1].all() and not (cells == cells.shift()).any() and (~filled & needed).any()
    return cells.ffill() if is_merged else cells
