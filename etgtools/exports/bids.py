"""Eye tracking in the Brain Imaging Data Structure (BIDS 1.11)."""

import csv
import gzip
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from etgtools import __version__
from etgtools.files.writing import FORMULA_START, replacing, write_json, write_text
from etgtools.recordings.samples import sample_period_ms

BIDS_VERSION = "1.11.1"
UNNAMED_TASK = "viewing"
ON_THE_PANORAMA = "in the location's panorama, with the origin top left and pixel centres at integers"
README = """Gaze from eye-tracking glasses, mapped onto a panorama of each location by etgtools.

The acq entity names the location, or is "walk" where a column does. Coordinates are pixels of that
location's panorama, with manual corrections applied.
Samples without a position are n/a. Events were detected with the head's turn removed.
"""


def bids_stems(recordings: pd.DataFrame) -> pd.Series:
    """For rows of `participant, location, task`, where each one's files go inside the data set."""
    subject = "sub-" + _labels(recordings["participant"])
    task = _labels(recordings["task"].fillna(UNNAMED_TASK))
    stems = subject + "/beh/" + subject + "_task-" + task + "_acq-" + _labels(recordings["location"])
    runs = "_run-" + (stems.groupby(stems).cumcount() + 1).astype(str)
    return stems + runs.where(stems.duplicated(keep=False), "") + "_recording-eye1"


def _labels(names: pd.Series) -> pd.Series:
    """BIDS allows only letters and digits; names that would then coincide get a number."""
    labels: dict[str, str] = {}
    taken = set()
    for name in sorted(set(names), key=lambda name: (not name.isalnum(), name)):
        label = plain = re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name))[:40] or "x"
        number = 1
        while label.lower() in taken:
            number += 1
            label = f"{plain}x{number}"
        labels[name] = label
        taken.add(label.lower())
    return names.map(labels)


def write_bids_description(
    folder: Path, name: str, participants: Iterable[str], stems: Iterable[str]
) -> None:
    """The files at the top of the data set, given each exported recording's participant and stem."""
    description = {
        "Name": name,
        "BIDSVersion": BIDS_VERSION,
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "etgtools", "Version": __version__}],
    }
    write_json(folder / "dataset_description.json", description)
    write_text(folder / "README", README)
    names = {
        stem.partition("/")[0]: re.sub(FORMULA_START, "'", " ".join(participant.split()))
        for participant, stem in zip(participants, stems, strict=True)
    }
    table = pd.DataFrame(sorted(names.items()), columns=["participant_id", "name"])
    write_text(folder / "participants.tsv", table.to_csv(sep="\t", index=False, lineterminator="\n"))
    write_json(folder / "participants.json", {"name": {"Description": "The participant's name in the study"}})


def write_bids_recording(stem: Path, gaze: pd.DataFrame, events: pd.DataFrame) -> None:
    """Write the `physio` and `physioevents` files of one recording, from the tables of its `Mapping`."""
    samples: dict[str, tuple[pd.Series, str, str | None]] = {
        "timestamp": (gaze["time_ms"], "Time since the recording's first sample", "ms"),
        "x_coordinate": (gaze["pano_x"], f"Gaze column {ON_THE_PANORAMA}", "pixel"),
        "y_coordinate": (gaze["pano_y"], f"Gaze row {ON_THE_PANORAMA}", "pixel"),
        "mapping_error": (gaze["error_deg"], "Estimated error of the mapping", "deg"),
    }
    for name, unit in {"pupil_mm": "mm", "pupil_px": "pixel"}.items():
        if name in gaze:
            samples["pupil_size"] = gaze[name], "Pupil diameter, without the values around blinks", unit
    levels = {}
    if "location" in gaze:  # The file holds only numbers.
        numbers, names = pd.factorize(gaze["location"], sort=True)
        samples["location"] = (
            pd.Series(numbers + 1, gaze.index),
            "The picture, by its number in Locations",
            None,
        )
        levels["Locations"] = dict(enumerate(names, start=1))
    about_samples = levels | {
        "SamplingFrequency": round(1000 / sample_period_ms(gaze["time_ms"].to_numpy()), 2),
        "StartTime": 0,
        "PhysioType": "eyetrack",
        "RecordedEye": "cyclopean",
        "SampleCoordinateSystem": "custom",
        "SampleCoordinateSystemDescription": f"Pixels {ON_THE_PANORAMA}",
    }
    _write_pair(f"{stem}_physio", samples, about_samples)
    spans = {
        "onset": (events["start_ms"], "Timestamp of the event's first sample", "ms"),
        "duration": (events["duration_ms"] / 1000, "Duration of the event", "s"),
        "trial_type": (events["kind"], "fixation, saccade, pursuit, blink or loss", None),
    }
    _write_pair(f"{stem}_physioevents", spans, {"Description": "Gaze events", "OnsetSource": "timestamp"})


def _write_pair(stem: str, columns: Mapping[str, tuple[pd.Series, str, str | None]], about: dict) -> None:
    table = pd.DataFrame({name: values for name, (values, _, _) in columns.items()}).round(4)
    text = table.to_csv(
        sep="\t", header=False, index=False, na_rep="n/a", lineterminator="\n", quoting=csv.QUOTE_NONE
    )
    with replacing(Path(f"{stem}.tsv.gz")) as draft:
        draft.write_bytes(gzip.compress(text.encode(), compresslevel=6, mtime=0))
    described = {
        name: {"Description": description} | ({"Units": unit} if unit else {})
        for name, (_, description, unit) in columns.items()
    }
    write_json(Path(f"{stem}.json"), about | {"Columns": list(columns)} | described)
