"""A plain table from any tracker: a layout that we know, or the columns that the user names."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

from etgtools.files.cells import refuse_cells
from etgtools.files.headers import find_header, likely_header, listed, name_key
from etgtools.files.tables import TableFile
from etgtools.files.text import read_head
from etgtools.recordings.clocks import FixedStart, FrameNumbers, FrameTimes, MissingTie, VideoClock
from etgtools.recordings.options import Coordinates, Export, ReadOptions
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import blocks, clock_fields, in_time_order, sample_table
from gazemodel.arrays import Array
from gazemodel.errors import InputError

AVI_TIME = "Avi TimeStamp"
LAYOUTS = (
    ReadOptions(time_column="time_ms", x_column="x_px", y_column="y_px", units="px"),
    ReadOptions(time_column="time_ms", x_column="x_deg", y_column="y_deg", units="deg"),
    # mobileGazeMapping's common format. Pupil's tables have no `frame_idx`, and another origin.
    ReadOptions(
        time_column="timestamp",
        x_column="norm_pos_x",
        y_column="norm_pos_y",
        frame_column="frame_idx",
        time_unit="ms",
        units="fraction",
    ),
    # ASL Mobile Eye.
    ReadOptions(time_column=AVI_TIME, x_column="Scene x", y_column="Scene y", units="px", missing=-2000),
)
TIME_UNITS = {
    "s": "s",
    "sec": "s",
    "seconds": "s",
    "ms": "ms",
    "msec": "ms",
    "us": "us",
    "μs": "us",
    "ns": "ns",
}
PERIOD_RANGE_MS = 0.3, 250
FEWEST_SAMPLES = 20
LEAST_INTERLEAVED_SHARE = 0.02


def recognises(head: list[str]) -> bool:
    return _known_layout(head) is not None


def read(export: Export) -> list[Recording]:
    path, options = export.path, export.options
    layout = _layout(path, options)
    time, x, y, *_ = columns = _columns(layout)
    frame = layout.frame_column or "frame"
    file = TableFile.open(path, columns)
    is_own = name_key(time) == "timems"
    extras = [*(["video_time_ms", frame] if is_own or layout.frame_column else []), "confidence"]
    extras += ["pupil_mm", "pupil_px"]
    place = [name_key(name) for name in file.header.names].index(name_key(time))
    first_rows = [line.split(file.header.separator) for line in file.head[file.header.line + 1 :][:20]]
    is_clock = any(":" in row[place] for row in first_rows if len(row) > place)
    table = file.read(
        numbers=[x, y, *extras, *([] if is_clock else [time])],
        text=["participant", "trial", "recording", "coordinates", time],
        flags=["blink"] if is_own else [],
    )
    if is_clock:
        table[time] = _seconds(path, table[time])
    unit = "s" if is_clock or table.empty else _time_unit(path, layout)
    units = layout.units or ("deg" if re.search(r"(\b|_)deg", x.casefold()) else "px")

    recordings = []
    for (participant, trial, name, coordinates), rows in blocks(
        table, ["participant", "trial", "recording", "coordinates"]
    ):
        rows = rows if is_own else _without_other_sensors(rows, time, x)
        # Events of a table in degrees are compared with that table, so its times stay as they are.
        frames = next((rows[name].to_numpy(float) for name in (frame, "video_time_ms") if name in rows), None)
        rows = in_time_order(path, rows, time, unit, 0 if is_own and units == "deg" else None, frames)
        time_ms, xy = rows["time_ms"].to_numpy(float), rows[[x, y]].to_numpy(float)
        _check_rate(path, time_ms, unit)
        lost = _lost(path, xy, layout.missing, units)
        if "confidence" in rows:
            lost |= rows["confidence"].to_numpy(float) < layout.min_confidence
        blink = rows["blink"].to_numpy() if "blink" in rows else False
        size_px = layout.frame_size_px
        if units != "deg":
            _check_units(path, xy[~lost], layout.units)
            if units == "fraction" or layout.origin not in (None, "top-left"):
                size_px = export.frame_size_px()
                xy = _from_top_left(xy * size_px if units == "fraction" else xy, size_px, layout.origin)
        recordings.append(
            Recording(
                name=path.stem,
                samples=sample_table(time_ms, xy, lost, blink, "deg" if units == "deg" else "px"),
                path=path,
                device="plain table",
                coordinates="degrees"
                if units == "deg"
                else _declared(coordinates) or options.coordinates or "scene",
                participant=participant,
                trial=trial or name,
                frame_size_px=size_px,
                pupil=_pupil(rows),
                clock=FixedStart(1000 * rows[time].iloc[0])
                if time == AVI_TIME
                else _clock(path, rows, frame),
            )
        )
    return recordings


def _seconds(path: Path, cells: pd.Series) -> Array:
    """Dates with times, as ISO 8601 writes them, or times of day, which may pass midnight."""
    if cells[:1].str.match(r"\d{4}-\d\d-\d\d").all():
        moments = pd.to_datetime(cells.str.replace(",", "."), format="ISO8601", utc=True, errors="coerce")
        advice = "not a time like 2019-02-20T14:30:19.850; correct it"
        refuse_cells(path, cells, moments.isna() & cells.notna(), advice)
        return ((moments - moments.min()) / pd.Timedelta(seconds=1)).to_numpy()
    pattern = r"(?:\d+[./-]\d+[./-]\d+,? +)?(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)"
    seconds = clock_fields(path, cells, pattern, "0:01:02.03") @ [3600, 60, 1]
    return np.unwrap(seconds, period=24 * 3600) if np.isfinite(seconds).all() else seconds


def _without_other_sensors(rows: pd.DataFrame, time: str, x: str) -> pd.DataFrame:
    """Rows without gaze are no loss if the gaze keeps its rate across them: another sensor wrote them.

    True losses then show as gaps in time.
    """
    seen = np.flatnonzero(rows[x].notna())
    if len(seen) < FEWEST_SAMPLES:
        return rows
    steps = np.abs(np.diff(rows[time].to_numpy()[seen]))
    interleaved = (np.diff(seen) > 1) & (steps < 1.5 * np.median(steps))
    return rows.iloc[seen] if interleaved.mean() > LEAST_INTERLEAVED_SHARE else rows


def _pupil(rows: pd.DataFrame) -> pd.DataFrame | None:
    sizes = rows.filter(["pupil_mm", "pupil_px"]).iloc[:, :1].astype(float)
    table = rows[["time_ms"]].astype(float).join(sizes.where(sizes > 0))
    return table.reset_index(drop=True) if len(sizes.columns) else None


def _columns(layout: ReadOptions) -> list[str]:
    return [
        name for name in (layout.time_column, layout.x_column, layout.y_column, layout.frame_column) if name
    ]


def _known_layout(head: list[str]) -> ReadOptions | None:
    return next((layout for layout in LAYOUTS if find_header(head, _columns(layout))), None)


def _layout(path: Path, options: ReadOptions) -> ReadOptions:
    """The known layout, with whatever the user has said in place of its own."""
    head = read_head(path)
    known = _known_layout(head) or ReadOptions()
    if options.x_column and name_key(options.x_column) != name_key(known.x_column or ""):
        known = replace(known, units=None)
    if options.time_column and name_key(options.time_column) != name_key(known.time_column or ""):
        known = replace(known, time_unit=None)
    layout = replace(known, **{key: value for key, value in asdict(options).items() if value is not None})
    if not (layout.time_column and layout.x_column and layout.y_column):
        raise InputError(
            f"{path}: not a known kind of gaze export; it has the columns "
            f"{listed(likely_header(head).names)}; for a plain table give `time_column`, `x_column` and "
            "`y_column`, and if need be `time_unit`, `units`, `origin` and `missing`"
        )
    return layout


def _time_unit(path: Path, layout: ReadOptions) -> str:
    last_word = ["", *re.findall(r"[^\W_]+", (layout.time_column or "").casefold())][-1]
    if unit := layout.time_unit or TIME_UNITS.get(last_word):
        return unit
    raise InputError(f"{path}: {layout.time_column!r} names no unit; set `time_unit` to s, ms, us or ns")


def _check_rate(path: Path, time_ms: Array, unit: str) -> None:
    period_ms = np.median(np.diff(time_ms)) if len(time_ms) > 1 else 1
    if not PERIOD_RANGE_MS[0] <= period_ms <= PERIOD_RANGE_MS[1]:
        raise InputError(
            f"{path}: with times in {unit}, samples would come every {period_ms:g} ms; correct `time_unit`"
        )


def _lost(path: Path, xy: Array, missing: float | None, units: str) -> Array:
    at_zero = (xy == 0).all(axis=1)
    if missing == 0:
        return at_zero
    if missing is not None:
        return (xy == missing).any(axis=1) | (at_zero & (units != "deg"))
    # Gaze does not come back to exactly one point on the diagonal, out beyond all the rest.
    codes, counts = np.unique(xy[xy[:, 0] == xy[:, 1], 0], return_counts=True)
    for code in codes[(counts >= 3) & ((codes < 0) & (units != "deg") | (np.abs(codes) >= 999))]:
        others = xy[np.isfinite(xy).all(axis=1) & (xy != code).all(axis=1)]
        if code == round(code) and (code < 0 or (others < code).mean() > 0.99 if len(others) else True):
            raise InputError(
                f"{path}: x and y are often {code:g}; if that marks lost gaze, set `missing` to {code:g}"
            )
    return at_zero & (units != "deg")


def _check_units(path: Path, xy: Array, units: str | None) -> None:
    sizes = np.abs(xy[np.isfinite(xy)])
    if len(sizes) and units is None and np.median(sizes) < 2:
        raise InputError(
            f"{path}: the positions are too small for pixels; set `units` to fraction, deg or px"
        )
    if len(sizes) and units == "fraction" and np.median(sizes) > 2:
        raise InputError(f"{path}: the positions are too large for fractions of the frame; set `units` to px")


def _from_top_left(xy_px: Array, size_px: tuple[int, int], origin: str | None) -> Array:
    """From the other origins y points up."""
    if origin in (None, "top-left"):
        return xy_px
    return xy_px * [1, -1] + np.multiply(size_px, (0.5, 0.5) if origin == "centre" else (0, 1))


def _declared(cell: str | None) -> Coordinates | None:
    return next((kind for kind in get_args(Coordinates) if kind == (cell or "").casefold()), None)


def _clock(path: Path, rows: pd.DataFrame, frame: str) -> VideoClock | None:
    for name, clock in ((frame, FrameNumbers), ("video_time_ms", FrameTimes)):
        if name in rows and rows[name].isna().all():
            return MissingTie(
                f"{path}: {name!r} is empty, so the gaze cannot be synchronised with the video; fill it in "
                "or remove it"
            )
        if name in rows:
            return clock(rows["time_ms"].to_numpy(float), rows[name].to_numpy(float))
    return None
