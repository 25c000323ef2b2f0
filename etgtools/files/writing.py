"""Write files whole or not at all, and read our own tables back."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gazemodel.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts like this; an apostrophe in front keeps it text.
FORMULA_START = r"^(?='*[=+\-@\t\r])"
NAME_COLUMNS = ("recording", "participant", "location", "task", "condition", "target", "region", "source")
REMARK_COLUMNS = ("status", "reason", "kind", "correction", "label", "note", "excluded", "message")
P_VALUE_NAME = r"(^|_)p(_|$)"


@contextmanager
def replacing(path: Path | str) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which becomes `path` once the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft), draft):
            error.filename, error.filename2 = str(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path | str, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def copy_file(source: Path, path: Path) -> None:
    with replacing(path) as draft:
        shutil.copyfile(source, draft)


def write_json(path: Path | str, content: Any, default: Callable[[Any], str] | None = None) -> None:
    write_text(
        path, json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False, default=default) + "\n"
    )


def write_table(path: Path | str, table: "pd.DataFrame", decimals: int = 6) -> None:
    """Write CSV in which unknown is an empty cell and text stays text in a spreadsheet."""
    with replacing(path) as draft:
        _for_csv(table, decimals).to_csv(draft, index=False, lineterminator="\n", encoding="utf-8")


def table_text(table: "pd.DataFrame", decimals: int = 6) -> str:
    """What `write_table` would write."""
    return _for_csv(table, decimals).to_csv(index=False, lineterminator="\n")


def _for_csv(table: "pd.DataFrame", decimals: int) -> "pd.DataFrame":
    exact = [name for name in table if re.search(P_VALUE_NAME, str(name))]  # These must not round to zero.
    safe = table.round(decimals)
    for column, kind in table.dtypes.items():
        if column in exact:
            safe[column] = table[column]
        if kind.kind == "O" and any(re.match(FORMULA_START, str(cell)) for cell in _distinct(table[column])):
            safe[column] = table[column].astype("string").str.replace(FORMULA_START, "'", regex=True)
    safe.columns = [re.sub(FORMULA_START, "'", str(name)) for name in table]
    return safe


def _distinct(cells: "pd.Series") -> list[Any]:
    return (cells.astype("string") if cells.dtype == object else cells).unique().tolist()


def read_back(path: Path) -> "pd.DataFrame":
    """A table as it was before `write_table`. A participant called 007 or NA keeps that name."""
    import pandas as pd

    text = dict.fromkeys((*NAME_COLUMNS, *REMARK_COLUMNS), "str")
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""], low_memory=False)
    for name in table.select_dtypes("str"):
        table[name] = table[name].str.replace(f"^'{FORMULA_START[1:]}", "", regex=True)
    return table.fillna(dict.fromkeys(REMARK_COLUMNS, ""))


def refuse_overwriting(output: Path, *inputs: Path | None) -> None:
    """Inputs are never changed, whatever the output is called."""
    for source in inputs:
        if source is not None and output.exists() and source.exists() and output.samefile(source):
            raise InputError(f"{output}: this is an input; choose another name for the output")
