import json

import numpy as np
import pandas as pd
from PIL import ExifTags, Image

from etgtools.exports import bids_stems, reference_mapper_tables, write_bids_recording
from etgtools.study import load_study, run_study

GAZE = pd.DataFrame(
    {
        "time_ms": [0.0, 20, 40, 60, 80, 100],
        "pano_x": [1, 2, np.nan, np.nan, np.nan, 9],
        "pano_y": [5, 6, np.nan, np.nan, np.nan, 7],
        "status": ["matched", "matched", "not_located", "outside", "outside", "bridged"],
        "error_deg": 0.25,
    }
)
EVENTS = pd.DataFrame(
    [("fixation", 0.0, 20.0, 40.0), ("blink", 40, 40, 20), ("fixation", 60, 80, 40)],
    columns=["kind", "start_ms", "end_ms", "duration_ms"],
)


def test_pupil_tables():
    fixations = EVENTS.iloc[[0, 2]].assign(pano_x=[1.5, np.nan], pano_y=[5.5, np.nan])
    tables = reference_mapper_tables(GAZE, EVENTS, fixations, "r", "P")
    assert tables["gaze"].to_csv(index=False).splitlines() == [
        "section id,recording id,timestamp [ns],gaze detected in reference image,gaze position in reference "
        "image x [px],gaze position in reference image y [px],fixation id,blink id",
        "r,r,0,True,1.0,5.0,1,",
        "r,r,20000000,True,2.0,6.0,1,",
        "r,r,60000000,False,,,2,",
        "r,r,80000000,False,,,2,",
        "r,r,100000000,True,9.0,7.0,,",
    ]
    assert tables["fixations"].to_csv(index=False).splitlines() == [
        "section id,recording id,fixation id,start timestamp [ns],end timestamp [ns],duration [ms],"
        "fixation detected in reference image,fixation x [px],fixation y [px]",
        "r,r,1,0,20000000,40.0,True,1.5,5.5",
        "r,r,2,60000000,80000000,40.0,False,,",
    ]


def test_bids_files(tmp_path):
    write_bids_recording(tmp_path / "x", GAZE, EVENTS)
    about = json.loads((tmp_path / "x_physio.json").read_bytes())
    assert about["Columns"][:3] == ["timestamp", "x_coordinate", "y_coordinate"]
    assert (about["SamplingFrequency"], about["PhysioType"], about["x_coordinate"]["Units"]) == (
        50,
        "eyetrack",
        "pixel",
    )
    samples, events = (
        pd.read_csv(tmp_path / f"x_{kind}.tsv.gz", sep="\t", header=None, dtype=str, keep_default_na=False)
        for kind in ("physio", "physioevents")
    )
    assert samples[1].tolist() == ["1.0", "2.0", "n/a", "n/a", "n/a", "9.0"]
    assert events.iloc[1].tolist() == ["40.0", "0.02", "blink"]


def test_bids_labels_stay_distinct():
    people = ["P1", "P-1", "p1", "../Zoë", "李", "P1"]
    stems = bids_stems(pd.DataFrame({"participant": people, "location": "high street", "task": None}))
    assert stems.str.lower().is_unique
    assert stems.str.fullmatch(
        r"(sub-[A-Za-z0-9]+)/beh/\1_task-viewing_acq-highstreet(_run-\d)?_recording-eye1"
    ).all()
    assert stems[5].startswith("sub-P1/beh/") and "_run-2_" in stems[5]


def test_the_exported_picture_loses_its_tags(field):
    panorama = load_study(field).locations.popitem()[1].panorama
    tags = Image.Exif()
    tags[ExifTags.Base.Artist] = "The photographer"
    with Image.open(panorama) as picture:
        picture.copy().save(panorama, exif=tags)
    assert b"The photographer" in panorama.read_bytes()
    exported = list(run_study(field).folder.glob("exports/pupil/*/reference_image.jpeg"))
    assert exported
    assert not any(b"The photographer" in file.read_bytes() for file in exported)
