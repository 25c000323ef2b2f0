"""Write gaze as SMI's BeGaze exports it.

`samples` has `time_ms`, `x_px`, `y_px`, `kind` (fixation, saccade or blink) and `frame`.
"""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.writing import replacing
from gazemodel.arrays import Array

TRACKER_CLOCK_START_MS = 482_113.4
SESSION_START_MS = 37_800_000


def _clock(whole_seconds: pd.Series, rest: pd.Series, digits: int) -> list[str]:
    pairs = zip(whole_seconds, rest, strict=True)
    return [f"{s // 3600:02}:{s // 60 % 60:02}:{s % 60:02}:{part:0{digits}}" for s, part in pairs]


def _clock_ms(time_ms: pd.Series) -> list[str]:
    return _clock(*divmod(time_ms.round().astype(int), 1000), digits=3)


def _write(path: Path, preamble: list[str], columns: dict) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\r\n" for line in preamble)
        pd.DataFrame(columns).to_csv(file, sep="\t", index=False, lineterminator="\r\n", float_format="%.1f")


def write_raw_export(path: Path, samples: pd.DataFrame, participant: str, video: str, fps: float) -> None:
    """BeGaze 3.7's raw data export. As there, rows in a blink keep their numbers."""
    kind = samples["kind"]
    columns = {
        "RecordingTime [ms]": samples["time_ms"] + TRACKER_CLOCK_START_MS,
        "Time of Day [h:m:s:ms]": _clock_ms(samples["time_ms"] + SESSION_START_MS),
        "Trial": "Trial001",
        "Stimulus": video,
        "Participant": participant,
        "Category Group": "Eye",
        "Category Binocular": kind.map({"fixation": "Visual Intake", "saccade": "Saccade", "blink": "Blink"}),
        "Index Binocular": (kind != kind.shift()).groupby(kind).cumsum(),
        "Point of Regard Binocular X [px]": samples["x_px"],
        "Point of Regard Binocular Y [px]": samples["y_px"],
        "Video Time [h:m:s:ms]": _clock_ms(samples["frame"] * 1000 / fps),
    }
    _write(path, [], columns)


def write_legacy_export(
    path: Path, samples: pd.DataFrame, participant: str, fps: float, rate_hz: float, size_px: tuple[int, int]
) -> None:
    """The older samples export, in microseconds, whose `Frame` counts frames within each second."""
    preamble = [
        "## [BeGaze]",
        "## Version:\tBeGaze 3.4.52",
        f"## Sample Rate:\t{rate_hz:g}",
        f"## Number of Samples:\t{len(samples)}",
        "## [Run]",
        f"## Subject:\t{participant}",
        "## [Calibration]",
        f"## Calibration Area:\t{size_px[0]}\t{size_px[1]}",
        "## ",
    ]
    columns = {
        "Time": ((samples["time_ms"] + TRACKER_CLOCK_START_MS) * 1000).round().astype("int64"),
        "Type": "SMP",
        "Trial": 1,
        "B POR X [px]": samples["x_px"],
        "B POR Y [px]": samples["y_px"],
        "Frame": _clock(*divmod(samples["frame"], round(fps)), digits=2),
        "B Event Info": samples["kind"].str.capitalize(),
    }
    _write(path, preamble, columns)


def add_pupil_and_markers(path: Path, pupil_mm: Callable[[Array], Array], markers: dict[str, float]) -> None:
    """Add both to an export of either kind. Times are in ms from its first sample; infinity is its end.

    The lid makes the pupil look smaller just before and after a blink, and hides it in between.
    """
    lines = path.read_text(encoding="utf-8").splitlines()
    preamble = [line for line in lines if line.startswith("##")]
    table = pd.read_csv(path, sep="\t", skiprows=len(preamble), dtype=str)
    legacy, clock = bool(preamble), table.columns[0]
    per_ms, label = (1000, "B Event Info") if legacy else (1, "Category Binocular")
    time_ms = table[clock].astype(float).to_numpy() / per_ms - TRACKER_CLOCK_START_MS
    lid = (table[label] == "Blink").rolling(7, center=True, min_periods=1).max()
    size_mm = (pupil_mm(time_ms) * (1 - 0.3 * lid)).mask(table[label] == "Blink", 0)
    for eye, gap_mm in (("Left", 0.05), ("Right", -0.05)):
        name = f"{eye[0]} Pupil Diameter [mm]" if legacy else f"Pupil Diameter {eye} [mm]"
        table[name] = (size_mm + gap_mm * (size_mm > 0)).map("{:.2f}".format)
    rows = []
    for text, moment_ms in markers.items():
        moment_ms = min(moment_ms, time_ms[-1] + 1)
        said = (
            {"Type": "MSG", table.columns[3]: f"# Message: {text}"}
            if legacy
            else {"Category Group": "Information", label: "User Event", "Content": text}
        )
        stamp = f"{(moment_ms + TRACKER_CLOCK_START_MS) * per_ms:.{0 if legacy else 1}f}"
        own = dict(table.iloc[0].filter(["Trial", "Stimulus", "Participant"])) | said | {clock: stamp}
        rows.append(pd.DataFrame(own, [np.searchsorted(time_ms, moment_ms) - 0.5]))
    text = (
        pd.concat([table, *rows])
        .sort_index()
        .to_csv(sep="\t", index=False, na_rep="" if legacy else "-", lineterminator="\n")
    )
    with replacing(path) as draft:
        draft.write_text(
            "".join(f"{line}\n" for line in preamble) + re.sub("\t+\n", "\n", text), "utf-8", newline="\r\n"
        )
