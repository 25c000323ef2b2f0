"""Turn result tables into the text of the report's tables."""

from collections.abc import Iterable, Mapping

import pandas as pd

from etgtools.report.blocks import Table

UNKNOWN = "\N{EN DASH}"
MAX_ROWS = 500
MAX_OPEN_ROWS = 30


def number(value: float, spec: str) -> str:
    """`spec` is a format such as ".2f", or "p" for a p-value."""
    if pd.isna(value):
        return UNKNOWN
    if spec == "p":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    if spec == ".1%" and 0 < value < 1:  # 0% and 100% mean none and all.
        return "< 0.1%" if value < 0.001 else f"{min(value, 0.999):.1%}"
    _, plus, digits = spec.rpartition("+")
    return format(value, f"{plus}z{digits}").replace("-", "\N{MINUS SIGN}")


def numbers(rows: pd.DataFrame, column: str, spec: str) -> pd.Series:
    """A column as text; unknown if the table lacks it."""
    values = rows.reindex(columns=[column])[column]
    return pd.Series([number(value, spec) for value in values], rows.index, dtype=object)


def with_interval(rows: pd.DataFrame, column: str, spec: str, prefix: str = "") -> pd.Series:
    """Each value with its `ci_low` and `ci_high`, where it has them."""
    values, low, high = (
        numbers(rows, name, spec) for name in (column, f"{prefix}ci_low", f"{prefix}ci_high")
    )
    return values.where(low == UNKNOWN, values + " [" + low + ", " + high + "]")


def significant(value: float, low: float, high: float) -> str:
    """A difference with its interval. Measures have every size, so each takes its own number of decimals."""
    size = pd.Series([value, low, high], dtype=float).abs().max()
    spec = f"+,.{0 if size >= 100 else 1 if size >= 10 else 2 if size >= 0.1 else 3}f"
    return number(value, spec) + ("" if pd.isna(low) else f" [{number(low, spec)}, {number(high, spec)}]")


def in_words(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def table(
    title: str,
    caption: str,
    labels: Mapping[str, pd.Series],
    values: Mapping[str, pd.Series],
    notes: pd.Series | None = None,
    folded: bool = False,
) -> Table:
    """Columns of names, then of formatted numbers, and notes. Columns with nothing to say are dropped."""
    columns = [(heading, cells, False) for heading, cells in labels.items()]
    columns += [(heading, cells, True) for heading, cells in values.items()]
    texts = [
        (heading, cells.astype("string").fillna("").tolist(), right) for heading, cells, right in columns
    ]
    kept = [column for column in texts if not set(column[1]) <= {"", UNKNOWN}]
    cells = [list(row) for row in zip(*(column[1] for column in kept), strict=True)]
    if len(cells) > MAX_ROWS:
        caption += f" The first {MAX_ROWS} of {len(cells):,} rows are shown."
    header, numeric = [column[0] for column in kept], [column[2] for column in kept]
    below = [""] * len(cells) if notes is None else notes.astype("string").fillna("").tolist()
    return Table(
        title, caption, header, numeric, cells[:MAX_ROWS], below, folded or len(cells) > MAX_OPEN_ROWS
    )
