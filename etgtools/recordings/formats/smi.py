"""What SMI's exports share: their trials, their eyes, their event names and the glasses' lens."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.headers import Header
from etgtools.recordings.camera import Camera
from etgtools.recordings.clocks import VideoClock
from etgtools.recordings.options import Coordinates, ReadOptions
from etgtools.recordings.recording import Recording
from etgtools.recordings.samples import labelled_events, sample_table
from gazemodel.arrays import Array
from gazemodel.errors import InputError

GLASSES_FIELD_DEG = 60.0
SHORTEST_FIXATION_MS = 50
KINDS = {"visual intake": "fixation", "fixation": "fixation", "saccade": "saccade", "blink": "blink"}


def chosen_eyes(path: Path, header: Header, columns: dict[str, list[str]], options: ReadOptions) -> list[str]:
    """The keys of `columns` (binocular, left and right, in that order) whose gaze is to be used."""
    both, left, right = columns
    choices = {"left": [[left]], "right": [[right]]}.get(options.eye or "", [[both], [left, right]])
    for choice in choices:
        if eyes := [eye for eye in choice if header.has(*columns[eye])]:
            return eyes
    raise InputError(
        f"{path}: no gaze columns such as {columns[choices[0][0]][0]!r}; "
        "export it again with the point of regard"
    )


def event_kinds(labels: pd.Series) -> Array:
    codes, distinct = pd.factorize(labels)
    return np.array([*(KINDS.get(label.casefold(), "") for label in distinct), ""])[codes]


def gaze_and_events(
    rows: pd.DataFrame, positions: Sequence[list[str]], labels: Sequence[str], number: str = ""
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Samples as the mean of the eyes that were seen, and the events of the first eye that has labels."""
    xy = np.stack([rows[columns].to_numpy(float) for columns in positions])
    kinds = np.stack([event_kinds(rows[name]) if name in rows else np.full(len(rows), "") for name in labels])
    seen = np.isfinite(xy).all(axis=2) & (xy != 0).any(axis=2) & (kinds != "blink")
    mean = np.where(seen[..., None], xy, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)[:, None]
    lost = ~seen.any(axis=0)
    samples = sample_table(rows["time_ms"].to_numpy(), mean, lost, lost & (kinds == "blink").any(axis=0))
    for eye, eye_kinds in enumerate(kinds):
        if (eye_kinds == "fixation").any():
            numbers = rows[number].to_numpy(float) if number in rows and eye == 0 else 0.0
            return samples, labelled_events(samples, np.where(eye_kinds == "blink", "", eye_kinds), numbers)
    return samples, None


def pupil_columns(header: Header, names: dict[str, list[list[str]]]) -> tuple[str, list[str]]:
    """The first unit of `names` that the export has, and its columns for the left and right eye."""
    choices = [(unit, pair) for unit, pairs in names.items() for pair in pairs]
    return next((choice for choice in choices if any(map(header.has, choice[1]))), choices[0])


def message_text(cell: str) -> str:
    return re.sub(r"^#\s*Message:", "", cell.strip(' \t\r,;"'), flags=re.IGNORECASE)


def coordinates_of(
    trial: str | None, stimulus: str | None, binocular: bool, filmed: bool
) -> Coordinates | None:
    """What a trial's pixels refer to, if the file shows it. `filmed`: its samples name video frames."""
    trial, stimulus = (trial or "").casefold(), (stimulus or "").casefold()
    if trial.startswith("custom"):
        return "reference"
    if re.search(r"recording\.\w+$", stimulus):
        return "scene"
    if re.search(r"\.(png|jpe?g|bmp|gif|tiff?)$", stimulus):
        return "reference" if binocular and not trial.startswith("trial") else "screen"
    if "scrrec" in stimulus or (stimulus and not binocular):
        return "screen"
    if filmed or (binocular and (stimulus.endswith((".avi", ".mp4", ".mkv")) or trial.startswith("trial"))):
        return "scene"
    return None


def legacy_coordinates(
    above: Sequence[str], trial: str | None, stimulus: str | None, binocular: bool, filmed: bool
) -> Coordinates:
    """In the older exports only the glasses have binocular gaze, or a file called `-recording.idf`."""
    on_glasses = binocular or "recording.idf" in stated(above, "Converted from").casefold()
    return coordinates_of(trial, stimulus, on_glasses, filmed) or ("scene" if on_glasses else "screen")


def stated(head: Sequence[str], key: str) -> str:
    """The value of a `Key: value` line above the table, or ""."""
    line = re.compile(rf'[#\s"]*{re.escape(key)}\s*:(.*)', re.IGNORECASE)
    return next((found[1].strip(' \t,;"') for found in map(line.match, head) if found), "")


def size_in(text: str) -> tuple[int, int] | None:
    found = re.match(r"([1-9]\d*)\D+([1-9]\d*)", text)
    return (int(found[1]), int(found[2])) if found else None


def smi_recording(
    path: Path,
    options: ReadOptions,
    names: Sequence[str | None],
    coordinates: Coordinates | None,
    samples: pd.DataFrame | None,
    events: pd.DataFrame | None,
    clock: VideoClock | None = None,
    size_px: tuple[int, int] | None = None,
    screen_deg: float | None = None,
) -> Recording:
    """`names` are the participant, the trial and the stimulus."""
    participant, trial, stimulus = names
    if coordinates != "reference" and (coordinates != "scene" or options.coordinates == "screen"):
        coordinates = options.coordinates or coordinates
    on_glasses = coordinates == "scene"
    if coordinates == "reference" and events is not None:
        # BeGaze leaves the last sample of a saccade unmapped. No fixation can hide in so short a stretch.
        events = events[(events["kind"] != "loss") | (events["duration_ms"] >= SHORTEST_FIXATION_MS)]
        events = events.reset_index(drop=True)
    return Recording(
        name=path.stem,
        samples=sample_table(np.empty(0), np.empty((0, 2))) if samples is None else samples,
        path=path,
        device="SMI screen tracker" if coordinates == "screen" else "SMI ETG",
        coordinates=coordinates,
        participant=participant,
        trial=trial,
        stimulus=stimulus,
        frame_size_px=options.frame_size_px or (None if coordinates == "reference" else size_px),
        field_deg=GLASSES_FIELD_DEG if on_glasses else screen_deg if coordinates == "screen" else None,
        camera=calibration_beside(path, stimulus) if on_glasses and samples is not None else None,
        clock=clock,
        events=events,
    )


def noting_blinks(recordings: list[Recording], labelled: bool) -> list[Recording]:
    note = (
        "The export has no event column, so blinks are not marked. The glasses keep reporting gaze during "
        "them."
    )
    return [
        recording if labelled or recording.coordinates != "scene" else replace(recording, notes=(note,))
        for recording in recordings
    ]


def companions(path: Path) -> list[Path]:
    return sorted(path.parent.glob("*[cC]odec1.bin"))


def calibration_beside(path: Path, stimulus: str | None) -> Camera | None:
    """The lens in this recording's `codec1.bin`: that named after its video or export, else the folder's."""
    stems = [
        name.casefold().removesuffix("recording") for name in (Path(stimulus or "").stem, path.stem) if name
    ]
    found = {file.name.casefold(): file for file in companions(path)}
    names = [f"{stem}{joint}codec1.bin" for stem in stems for joint in ("", "-", "recording-")]
    file = next((found[name] for name in [*names, "codec1.bin"] if name in found), None)
    return read_calibration(file) if file else None


def read_calibration(path: Path) -> Camera | None:
    """The scene camera in a `codec1.bin`, or None if the file describes none."""
    lines = re.findall(
        r"SceneCam(\w+)[ \t]*[=:]([^\r\n]*)", path.read_text(encoding="latin-1"), re.IGNORECASE
    )
    values = {key.casefold(): text.replace(",", ".").split() for key, text in lines}
    if "fov" not in values:
        return None

    def numbers(key: str, count: int = 1) -> list[float]:
        return [float(value) for value in [*values.get(key, []), *["0"] * count][:count]]

    try:
        (field_deg,), (width_px,), (height_px,) = numbers("fov"), numbers("width"), numbers("height")
        (k1, k2, k3), (p1, p2) = numbers("radialdistortion", 3), numbers("tangentialdistortion", 2)
        (right_px,), (down_px,) = numbers("sensoroffsetx"), numbers("sensoroffsety")
        if not (0 < field_deg < 180 and width_px >= 1 and height_px >= 1):
            raise ValueError("no field of view or frame size")
    except ValueError as error:
        raise InputError(
            f"{path}: the lens calibration is damaged ({error}); copy it again or move it away"
        ) from error
    lens = Camera.pinhole(int(width_px), int(height_px), field_deg)
    centre_px = lens.centre_px[0] + right_px, lens.centre_px[1] + down_px
    return Camera(lens.width_px, lens.height_px, lens.focal_px, centre_px, (k1, k2, p1, p2, k3))
