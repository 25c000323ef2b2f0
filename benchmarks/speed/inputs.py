"""The synthetic inputs. Each set is a folder, which is made once and kept."""

import json
import pickle
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.mapping import CONDITIONS
from benchmarks.synthetic import Habits, Sights, draw_street, look_around, render_recording
from benchmarks.synthetic.canvas import REGIONS
from benchmarks.synthetic.laps import one_turn, repeat_gaze, repeat_video
from etgtools.files.images import write_image
from etgtools.files.writing import write_table, write_text
from gazemodel.scene import Scene

SEED = 9041
DRAWN_WIDTH_PX = 8000
LAP_S = 30
FILMING = replace(CONDITIONS["field"], seconds=LAP_S + 0.5, seed=SEED, sensor_noise=1)
TASKS = ("free", "search")
STUDY = """format_version = 1

[locations.street]
panorama = "street.jpg"
mask = "mask.png"
regions = "regions.json"

[[fixation_tables]]
file = "people.csv"
location = "street"
"""
DESCRIPTION = (
    f"All inputs are synthetic. The street is drawn {DRAWN_WIDTH_PX:,} px wide and scaled to the size given. "
    f"Recordings are 1280x960 at 24 frames a second, with gaze at 60 Hz; the longer ones repeat the packets "
    f"and gaze of a {LAP_S} s turn on the spot, which ends where it began."
)


def make_inputs(folder: Path) -> None:
    makers: dict[str, Callable[[Path], None]] = {
        "street": _street,
        "lap": _lap,
        "30s": partial(_recording, laps=1),
        "2min": partial(_recording, laps=4),
        "30min": partial(_recording, laps=60),
        "small": partial(_place, width_px=4000, people=10, fixations=1000),
        "large": partial(_place, width_px=16_000, people=50, fixations=100_000),
        "hour": _hour_of_gaze,
    }
    for name, make in makers.items():
        if not (folder / name).exists():
            print(f"Making {folder / name}", file=sys.stderr)
            draft = folder / f"{name}-draft"
            draft.mkdir(parents=True, exist_ok=True)
            make(draft)
            draft.rename(folder / name)


def _street(folder: Path) -> None:
    street = draw_street(SEED, DRAWN_WIDTH_PX)
    np.save(folder / "image.npy", street.image)
    np.save(folder / "mask.npy", street.text_mask)
    outlines = [(name, polygon.tolist()) for name in REGIONS[3:] for polygon in street.outlines(name)]
    write_text(folder / "outlines.json", json.dumps(outlines))


def _lap(folder: Path) -> None:
    image = np.load(folder.parent / "street/image.npy")
    path = one_turn(Sights.corners_of(image), LAP_S, np.random.default_rng(SEED))
    rendered = render_recording(image, folder, FILMING, "lap", path)
    truth = replace(
        rendered, video=Path(rendered.video.name), gaze=Path(rendered.gaze.name), true_rotations=None
    )
    (folder / "truth.pickle").write_bytes(pickle.dumps(truth))


def _recording(folder: Path, laps: int) -> None:
    lap, video = folder.parent / "lap", folder / "P01_street.avi"
    repeat_video(lap / "lap-recording.avi", video, LAP_S, laps)
    repeat_gaze(lap / "lap.txt", video.with_suffix(".txt"), video, FILMING.fps, LAP_S, laps)


def _place(folder: Path, width_px: int, people: int, fixations: int) -> None:
    """A panorama with its mask and regions, two tables of fixations on it, and a study of the first."""
    street, scene = folder.parent / "street", Scene(width_px, width_px // 2, "equirectangular", 360)
    image, scale, size_px = np.load(street / "image.npy"), width_px / DRAWN_WIDTH_PX, scene.shape[::-1]
    smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    write_image(folder / "street.jpg", cv2.resize(image, size_px, interpolation=smoothing))
    write_image(folder / "mask.png", cv2.resize(np.load(street / "mask.npy").view(np.uint8), size_px) > 0)
    shapes = [
        {"label": name, "shape_type": "polygon", "points": (scale * np.array(points)).tolist()}
        for name, points in json.loads((street / "outlines.json").read_text("utf-8"))
    ]
    regions = {"imageWidth": size_px[0], "imageHeight": size_px[1], "shapes": shapes}
    write_text(folder / "regions.json", json.dumps(regions))
    sights, rng = Sights.corners_of(image), np.random.default_rng(SEED)
    for name in ("people", "others"):
        paths = [
            _scanpath(sights, scene, fixations // people // len(TASKS), rng).assign(participant=n, task=task)
            for n in range(people)
            for task in TASKS
        ]
        write_table(folder / f"{name}.csv", pd.concat(paths), decimals=1)
    write_text(folder / "study.toml", STUDY)


def _scanpath(sights: Sights, scene: Scene, count: int, rng: np.random.Generator) -> pd.DataFrame:
    path = look_around(sights, count / 2, Habits(start_yaw_deg=rng.uniform(-180, 180)), rng)[:count]
    x, y = scene.wrapped(scene.from_angles_deg(path["yaw_deg"].to_numpy(), path["pitch_deg"].to_numpy())).T
    duration_ms = path["end_ms"] - path["start_ms"]
    return path[["start_ms", "end_ms"]].assign(duration_ms=duration_ms, pano_x=x, pano_y=y)


def _hour_of_gaze(folder: Path) -> None:
    """Positions in degrees, and the same as legacy samples, the one SMI dialect that pymovements reads."""
    rng, count, each = np.random.default_rng(SEED), 216_000, 18
    gaze_deg = rng.uniform(-15, 15, (count // each, 2)).repeat(each, axis=0) + rng.normal(0, 0.1, (count, 2))
    np.save(folder / "gaze_deg.npy", gaze_deg)
    x_px, y_px = ((640, 480) + gaze_deg * (20, -20)).T
    columns = {"Time": np.arange(count) * 1_000_000 // 60, "Type": "SMP", "Trial": 1}
    for eye in "LR":
        columns |= {f"{eye} POR X [px]": x_px, f"{eye} POR Y [px]": y_px}
        columns |= {f"{eye} Pupil Diameter [mm]": "4.00", f"{eye} Event Info": "Fixation"}
        columns |= {
            f"{eye} {part} {axis}": "100.00" for part in ("EPOS", "GVEC", "Raw", "CR1") for axis in "XYZ"
        }
    table = pd.DataFrame(columns).to_csv(sep="\t", index=False, float_format="%.2f", lineterminator="\n")
    header = "## [BeGaze]\n## Sample Rate:\t60\n## Calibration Area:\t1280\t960\n##\n"
    write_text(folder / "export.txt", header + table)
