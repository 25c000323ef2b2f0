"""Tobii Pro Lab's data export: gaze on the scene video or a screen, and on each snapshot it was mapped to."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from etgtools.files.headers import Header, find_header, name_key
from etgtools.files.tables import TableFile
from etgtools.files.text import read_head
from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import FixedStart
from etgtools.recordings.formats import tobii_glasses2, tobii_glasses3
from etgtools.recordings.options import Export
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import MS_PER_UNIT, blocks, in_time_order, labelled_events, sample_table
from etgtools.recordings.streams import Timeline, marker_table, pupil_table
from gazemodel.errors import InputError

TIME, SENSOR, MEDIA = "Recording timestamp", "Sensor", "Recording media name"
TIME_NAMES = {TIME: None} | {f"{TIME} [{unit}]": unit for unit in ("ms", "us", "μs")}
NAMES = ["Participant name", "Recording name"]
GAZE, SIZE = ["Gaze point X", "Gaze point Y"], ["Recording media width", "Recording media height"]
KIND, NUMBER = "Eye movement type", "Eye movement type index"
DIAMETERS, VALIDITY = ["Pupil diameter left", "Pupil diameter right"], ["Validity left", "Validity right"]
ON_SCREEN = ("Presented Stimulus name", "Presented Media name", "Recording resolution width")
UNIT = re.compile(r"\s*\[(ms|[uμ]s|mm|px|(MCS|DACS) px)\]$", re.IGNORECASE)
SNAPSHOT = re.compile(r"Mapped[ _](?:gaze[ _]point|gaze[ _]data|fixation)[ _]X[ _]*\[(.+)\]", re.IGNORECASE)
LENSES = {"fullstream": tobii_glasses2.NOMINAL, "scenevideo": tobii_glasses3.NOMINAL}
EITHER_LENS = Camera(1920, 1080, (1020, 1020), (959.5, 539.5), source="guess")
LONGEST_SACCADE_MS = 100
SHORTEST_STEP_US = 500  # Trackers take 0.8 to 40 ms a sample, so the steps tell the unit.


def recognises(head: list[str]) -> bool:
    return _header(head) is not None


def _header(head: list[str]) -> tuple[Header, str] | None:
    return next(((header, name) for name in TIME_NAMES if (header := find_header(head, [name]))), None)


def read(export: Export) -> list[Recording]:
    path = export.path
    _, time_name = _header(read_head(path)) or (None, TIME)
    file = TableFile.open(path, [time_name])
    # Units after the names are an option of the export.
    file = replace(
        file, header=replace(file.header, names=[UNIT.sub("", name) for name in file.header.names])
    )
    matches = (SNAPSHOT.fullmatch(name) for name in file.header.names if "norm]" not in name.casefold())
    snapshots = list(dict.fromkeys(match[1] for match in matches if match))
    if not (file.header.has(*GAZE) or snapshots):
        raise InputError(
            f"{path}: no columns {GAZE[0]!r} and {GAZE[1]!r}; export it again with the gaze point"
        )
    mapped = [name for snapshot in snapshots for names in _mapped_columns(snapshot) for name in names]
    mapped_kinds = [f"Mapped {KIND.lower()} [{snapshot}]" for snapshot in snapshots]
    table = file.read(
        numbers=[TIME, NUMBER, *GAZE, *SIZE, *DIAMETERS, *mapped],
        text=[*NAMES, SENSOR, MEDIA, KIND, "Event", "Event value", *VALIDITY, *mapped_kinds],
    )
    on_screen = any(map(file.header.has, ON_SCREEN))
    table["is_sample"] = _is_sample(table)
    if not table["is_sample"].any():
        raise InputError(f"{path}: there are no gaze samples in it; export it again")
    return [
        recording
        for names, rows in blocks(table, NAMES)
        if rows["is_sample"].any()
        for recording in _recordings(export, names, rows, TIME_NAMES[time_name], on_screen, snapshots)
    ]


def _mapped_columns(snapshot: str) -> list[list[str]]:
    """The gaze under its two names, the fixation's position, the event's number and the snapshot's size."""
    points = [[f"Mapped {what} {axis}" for axis in "XY"] for what in ("gaze point", "gaze data", "fixation")]
    groups = [*points, [f"Mapped {NUMBER.lower()}"], ["Width", "Height"]]
    return [[f"{name} [{snapshot}]" for name in names] for names in groups]


def _recordings(
    export: Export,
    names: list[str | None],
    every_row: pd.DataFrame,
    unit: str | None,
    on_screen: bool,
    snapshots: list[str],
) -> Iterator[Recording]:
    path, options, rows = export.path, export.options, every_row[every_row["is_sample"]]
    if unit is None and len(rows) > 1:
        unit = "us" if np.median(np.diff(np.sort(rows[TIME]))) >= SHORTEST_STEP_US else "ms"
    unit = options.time_unit or ("ms" if unit == "ms" else "us")
    rows = in_time_order(path, rows, TIME, unit)
    time_ms, (participant, name) = rows["time_ms"].to_numpy(float), names
    events = every_row.reindex(columns=[TIME, "Event", "Event value"]).dropna(subset=[TIME, "Event"])
    labels = [" ".join(cells.dropna()) for _, cells in events[["Event", "Event value"]].iterrows()]
    shared = Recording(
        name=path.stem,
        samples=pd.DataFrame(),
        path=path,
        device="Tobii Pro Lab",
        participant=participant,
        trial=name,
        markers=marker_table(Timeline(rows, TIME, unit).time_ms(events[TIME]), labels),
        pupil=pupil_table(time_ms, rows.reindex(columns=DIAMETERS).to_numpy(float), "mm", options.eye),
    )
    if GAZE[0] in rows:
        samples = sample_table(time_ms, rows[GAZE].to_numpy(float))
        recording = replace(shared, samples=samples, events=_events(samples, rows, KIND, NUMBER))
        size_px = options.frame_size_px or _size(rows, SIZE)
        if (options.coordinates or ("screen" if on_screen else "scene")) == "screen":
            yield replace(recording, coordinates="screen", frame_size_px=size_px)
        else:
            clock = FixedStart(rows[TIME].iloc[0] * MS_PER_UNIT[unit])
            yield _with_lens(replace(recording, clock=clock), rows, size_px)
    for snapshot in snapshots:
        yield from _on_snapshot(shared, rows, snapshot)


def _is_sample(rows: pd.DataFrame) -> pd.Series:
    """The motion sensors and the events have rows of their own, in which the gaze is empty but not lost."""
    if SENSOR in rows and rows[SENSOR].notna().any():
        return rows[SENSOR].isin(
            [name for name in rows[SENSOR].dropna().unique() if name_key(name) == "eyetracker"]
        )
    signs = [name for name in rows if name in (*GAZE, *VALIDITY) or name.startswith("Mapped gaze")]
    return rows[signs].notna().any(axis=1) if signs else rows[TIME].notna()


def _size(rows: pd.DataFrame, names: list[str]) -> tuple[int, int] | None:
    stated = rows.reindex(columns=names).dropna()
    return (int(stated.iloc[0, 0]), int(stated.iloc[0, 1])) if len(stated) else None


def _with_lens(recording: Recording, rows: pd.DataFrame, size_px: tuple[int, int] | None) -> Recording:
    """Only the name of the video tells Glasses 2 from Glasses 3."""
    media = next(iter(rows[MEDIA].dropna()), None) if MEDIA in rows else None
    camera = LENSES.get(PureWindowsPath(media or "").stem.casefold(), EITHER_LENS)
    note = (
        f"No {MEDIA!r} says which glasses were used, so degrees may be 10% off; set `field_deg` to 80 for "
        "Glasses 2 or 93 for Glasses 3."
    )
    return replace(
        recording,
        stimulus=media,
        frame_size_px=size_px or (camera.width_px, camera.height_px),
        camera=camera,
        notes=(note,) if camera is EITHER_LENS else (),
    )


def _events(samples: pd.DataFrame, rows: pd.DataFrame, kind: str, number: str) -> pd.DataFrame | None:
    if kind not in rows:
        return None
    kinds = rows[kind].str.casefold()
    kinds = kinds.where(kinds.isin(["fixation", "saccade"]), "").to_numpy(str)
    numbers = rows[number].to_numpy(float) if number in rows else np.zeros(len(rows))
    # Pro Lab's filter bridges short losses, so one fixation must not be cut into two at them.
    runs = np.cumsum(np.r_[True, (kinds[1:] != kinds[:-1]) | (np.diff(numbers) > 0)])
    xy = samples[["x_px", "y_px"]]
    centres = xy.groupby(runs).transform("mean").where(pd.Series(kinds == "fixation"), axis=0)
    return labelled_events(samples.assign(**xy.fillna(centres)), kinds, numbers)


def _on_snapshot(shared: Recording, rows: pd.DataFrame, snapshot: str) -> Iterator[Recording]:
    *points, (number,), size = _mapped_columns(snapshot)
    present = [rows[names].to_numpy(float) for names in points if set(names) <= set(rows)]
    if not present or np.isnan(present).all():
        return
    gaze, placed = (sample_table(rows["time_ms"], xy) for xy in (present[0], present[-1]))
    kind = f"Mapped {KIND.lower()} [{snapshot}]"
    events = _events(placed, rows, kind, number) if kind in rows else _events(placed, rows, KIND, NUMBER)
    if events is not None:
        # Mapped fixations have no position in the saccades between them, which is no loss.
        events = events[(events["kind"] != "loss") | (events["duration_ms"] > LONGEST_SACCADE_MS)]
    yield replace(
        shared,
        samples=gaze,
        coordinates="reference",
        stimulus=snapshot,
        frame_size_px=_size(rows, size),
        events=None if events is None else events.reset_index(drop=True),
    )
