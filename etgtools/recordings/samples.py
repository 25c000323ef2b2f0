"""What all readers do alike: split a file into trials, put rows in time order, and blank lost gaze."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.cells import refuse_cells
from gazemodel.arrays import Array
from gazemodel.errors import InputError

MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
RESTART_MS = 500
LONGEST_PAUSE_MS = 60_000
EVENT_COLUMNS = ["kind", "start_ms", "end_ms", "duration_ms", "x_px", "y_px"]


def blocks(table: pd.DataFrame, names: Sequence[str]) -> Iterator[tuple[list[str | None], pd.DataFrame]]:
    """The rows of each combination of the named columns. An absent column or an empty cell gives None."""
    present = [name for name in names if name in table and len(table)]
    for _, rows in table.groupby(present, dropna=False, sort=False) if present else [(None, table)]:
        values = [rows[name].iloc[0] if name in rows and len(rows) else None for name in names]
        yield [None if pd.isna(value) or value == "-" else str(value) for value in values], rows


def in_time_order(
    path: Path,
    rows: pd.DataFrame,
    column: str,
    unit: str,
    zero: float | None = None,
    frames: Array | None = None,
    longest_pause_ms: float = LONGEST_PAUSE_MS,
) -> pd.DataFrame:
    """The rows sorted by `column`, with a `time_ms` that is 0 at the first of them, or at `zero`.

    Where the rows' `frames`, as numbers or times, count on while the clock goes back or leaps by more than
    `longest_pause_ms`, the clock was set anew, and the leap is taken out.
    """
    if rows.empty:
        raise InputError(f"{path}: there are no gaze samples in it; export it again")
    refuse_cells(
        path, rows[column], rows[column].isna(), "but every sample needs a time; fill it in or delete the row"
    )
    stamps = rows[column].to_numpy()
    time_ms = ((stamps - (stamps.min() if zero is None else zero)) * MS_PER_UNIT[unit]).round(6)
    if frames is not None:
        time_ms = _without_leaps(time_ms, frames, longest_pause_ms)
    order = np.argsort(time_ms, kind="stable")
    restarts = np.diff(time_ms) < -RESTART_MS
    # Sorting trials that each start the clock anew would shuffle their samples together.
    if restarts.any() and np.count_nonzero(np.abs(np.diff(order)) > 10) > 8 * restarts.sum():
        raise InputError(
            f"{path}: line {rows.index[restarts.argmax() + 1]}: time starts again, so the file holds several "
            "trials; add or export the Participant and Trial columns, or save each trial on its own"
        )
    if np.count_nonzero(np.diff(time_ms[order]) == 0) > max(5, 0.3 * len(rows)):
        raise InputError(
            f"{path}: many samples share one {column!r}, as when a spreadsheet has rounded it; "
            "use the file as it was exported"
        )
    return rows.assign(time_ms=time_ms).iloc[order]


def _without_leaps(time_ms: Array, frames: Array, longest_pause_ms: float) -> Array:
    steps_ms, advances = np.diff(time_ms), np.diff(frames)
    moves = np.flatnonzero(advances > 0)
    if len(moves) < 2:
        return time_ms
    counts_on = (advances >= 0) & (advances <= 10 * np.median(advances[moves]))
    counts_on[: moves[0]] = counts_on[moves[-1] + 1 :] = False  # Before and after the video, frames stand.
    leaps = counts_on & ((steps_ms < -RESTART_MS) | (steps_ms > longest_pause_ms))
    if not leaps.any():
        return time_ms
    steady_ms = np.r_[0, np.cumsum(np.where(leaps, np.median(steps_ms), steps_ms))]
    return (steady_ms - steady_ms.min()).round(6)


def sample_period_ms(time_ms: Array) -> float:
    """The mean of the usual steps: their median would make 17 of 17, 16, 17.

    A double step is a dropped sample if it is rare. If it is common, as on Invisible, it is the rhythm.
    """
    steps_ms = np.diff(time_ms)
    if not (steps_ms > 0).any():
        return 0.0
    typical_ms = np.quantile(steps_ms[steps_ms > 0], 0.5, method="lower")
    single, uneven = steps_ms <= 1.75 * typical_ms, steps_ms <= 3.25 * typical_ms
    return float(steps_ms[uneven if np.mean(uneven & ~single) > 0.1 else single].mean())


def sample_table(
    time_ms: Array, xy: Array, lost: Array | bool = False, blink: Array | bool = False, unit: str = "px"
) -> pd.DataFrame:
    """Trackers go on guessing in blinks and loss; such samples keep their row, but no position."""
    unseen = np.asarray(lost | blink | ~np.isfinite(xy).all(axis=1))
    x, y = np.where(unseen[:, None], np.nan, xy).T
    blinks = np.broadcast_to(blink, len(xy)).astype(bool)
    return pd.DataFrame({"time_ms": np.asarray(time_ms), f"x_{unit}": x, f"y_{unit}": y, "blink": blinks})


def clock_fields(path: Path, cells: pd.Series, pattern: str, example: str) -> Array:
    """The numbers that the groups of `pattern` find in cells like 0:01:02.5; NaN for empty cells."""
    codes, distinct = pd.factorize(cells.mask(cells == "-"))
    matches = list(map(re.compile(pattern).fullmatch, distinct.tolist()))
    bad = np.array([match is None for match in matches] + [False])[codes]
    advice = f"not a time like {example}; the file is truncated or was changed, so export it again"
    refuse_cells(path, cells, pd.Series(bad, cells.index), advice)
    fields = [field.replace(",", ".") for match in matches if match for field in match.groups("0")]
    width = re.compile(pattern).groups
    return np.array(fields + ["nan"] * width, float).reshape(-1, width)[codes]


def labelled_events(samples: pd.DataFrame, kinds: Array, numbers: Array | float = 0.0) -> pd.DataFrame:
    """The vendor's events, from the kind (or "") and the event number that it gave each sample."""
    seen = samples["x_px"].notna().to_numpy()
    kinds = np.where(samples["blink"], "blink", np.where(seen, kinds, "loss"))
    numbers = np.where(kinds == "fixation", np.nan_to_num(numbers), 0)
    first = np.flatnonzero(np.r_[True, (kinds[1:] != kinds[:-1]) | (numbers[1:] != numbers[:-1])])
    counts, time_ms = np.diff(first, append=len(kinds)), samples["time_ms"].to_numpy()
    # A saccade runs from the last sample of one fixation to the first of the next.
    flown, around = kinds[first] == "saccade", np.concatenate([[""], kinds, [""]])
    start_ms = time_ms[first - (flown & (around[first] == "fixation"))]
    end_ms = time_ms[first + counts - 1 + (flown & (around[first + counts + 1] == "fixation"))]
    centres = np.add.reduceat(samples[["x_px", "y_px"]].to_numpy(), first) / counts[:, None]
    period_ms = np.median(np.diff(time_ms)) if len(time_ms) > 1 else 0.0
    return event_table(kinds[first], start_ms, end_ms, end_ms - start_ms + period_ms, centres)


def event_table(
    kinds: Array, start_ms: Array, end_ms: Array, duration_ms: Array, centres_px: Array
) -> pd.DataFrame:
    """Events in time order. Only fixations have a position."""
    placed = (kinds == "fixation") & np.isfinite(centres_px).all(axis=1) & (centres_px != 0).any(axis=1)
    x_px, y_px = np.where(placed[:, None], centres_px, np.nan).T
    events = pd.DataFrame(
        dict(zip(EVENT_COLUMNS, (kinds, start_ms, end_ms, duration_ms, x_px, y_px), strict=True))
    )
    return events[kinds != ""].sort_values("start_ms", kind="stable", ignore_index=True)
