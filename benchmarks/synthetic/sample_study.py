"""Generate the sample study: `python -m benchmarks.synthetic.sample_study sample_data`."""

import argparse
import json
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.synthetic.begaze import add_pupil_and_markers
from benchmarks.synthetic.canvas import REGIONS, Canvas
from benchmarks.synthetic.facades import PHARMACY_GREEN, paint_cross
from benchmarks.synthetic.observers import Habits, Sights, look_around
from benchmarks.synthetic.recording import RenderSettings, render_recording
from benchmarks.synthetic.shop_row import ShopRow
from benchmarks.synthetic.street import Street, draw_street
from etgtools.files.images import write_image
from etgtools.files.writing import write_table, write_text

TARGET, ICON_FILE = "pharmacy sign", "locations/pharmacy_icon.png"
LOCATIONS = {"high_street": (0, "street"), "market_square": (2, "square")}
SHOPS = ["shop_1", "shop_2", "shop_3"]
WALK_SETTINGS = """# A synthetic study: see ../README.md.
format_version = 1
name = "Sample walk (synthetic)"

[simulation]
variants = []  # These few seconds are too little to learn from.

[analysis]
feature_maps = []"""
# Each person's mean fixation in milliseconds, and which way they turn.
PARTICIPANTS = {"P01": (235, 1), "P02": (270, -1), "P03": (250, 1), "P04": (290, 1)}
SHEET = {"participant": list(PARTICIPANTS), "group": ["resident", "visitor"] * 2, "age": [24, 31, 45, 28]}
PUPIL_MM = {"P01": 3.1, "P02": 3.6, "P03": 2.8, "P04": 3.3}
LATE_GAZE_MS = {"P02": 100.0}
LEGACY_EXPORTS = {"P04"}
CONDITIONS = ("word cue", "picture cue")
CHECK_MS, FREE_VIEWING_MS = 800, 14_000
# How much of the looking each kind of thing draws; "text" is read, the others are glanced at.
APPEAL = {
    "free": {"text": 3, "people": 1.6, "shop windows": 2.2, "buildings": 1.6, "trees": 0.4, "ground": 0.2},
    "search": {"text": 8, "people": 0.3, "shop windows": 1, "buildings": 0.3, "trees": 0.1},
}


def street_sights(street: Street, appeal: dict[str, float], rng: np.random.Generator) -> Sights:
    """The legible lines of text, and points scattered over the other regions near the horizon."""
    scene = street.scene
    _, _, boxes, centres = cv2.connectedComponentsWithStats(street.text_mask.astype(np.uint8))
    legible = np.flatnonzero(boxes[1:, cv2.CC_STAT_HEIGHT] > 0.7 * scene.px_per_deg) + 1
    widths_deg = boxes[legible, cv2.CC_STAT_WIDTH] / scene.px_per_deg
    points, weights = [centres[legible]], [appeal["text"] * widths_deg**0.5 / (widths_deg**0.5).sum()]
    scattered = scene.from_angles_deg(rng.uniform(-180, 180, 20_000), rng.normal(3, 10, 20_000))
    for name in (name for name in appeal if name != "text"):
        points.append(scattered[street.region_mask(name)[scene.pixel_index(scattered)]][:150])
        weights.append(np.full(len(points[-1]), appeal[name] / len(points[-1])))
    yaw_deg, pitch_deg = scene.to_angles_deg(np.concatenate(points))
    widths_deg = np.pad(widths_deg, (0, len(yaw_deg) - len(widths_deg)))
    return Sights(yaw_deg, pitch_deg, np.concatenate(weights), widths_deg)


def _places_px(street: Street, looks: pd.DataFrame) -> np.ndarray:
    return street.scene.from_angles_deg(looks["yaw_deg"].to_numpy(), looks["pitch_deg"].to_numpy())


def _search(
    street: Street, participant: str, condition: str, rng: np.random.Generator
) -> tuple[pd.DataFrame, float]:
    """Fixations and the response time of a search that succeeds. A picture is recognised sooner."""
    fixation_ms, side = PARTICIPANTS[participant]
    target = street.region_mask(TARGET)
    target_yaw_deg, _ = street.scene.to_angles_deg(np.argwhere(target).mean(axis=0)[::-1])
    sights, by_word = street_sights(street, APPEAL["search"], rng), condition == "word cue"
    while True:
        start_yaw_deg = target_yaw_deg - side * rng.uniform(190, 260)
        habits = Habits(start_yaw_deg, side * (24 if by_word else 30), 0.85 * fixation_ms, linger_share=0.15)
        looks = look_around(sights, 14, habits, rng)
        found_ms = looks["start_ms"][target[street.scene.pixel_index(_places_px(street, looks))]].min()
        if found_ms < 11_000:
            return looks, found_ms + rng.normal(850 if by_word else 520, 90)


def _after_a_check(looks: pd.DataFrame) -> pd.DataFrame:
    """Hold the first fixation through the calibration check."""
    looks = looks.assign(start_ms=looks["start_ms"] + CHECK_MS, end_ms=looks["end_ms"] + CHECK_MS)
    looks.loc[0, "start_ms"] = 0
    return looks


def add_streams(export: Path, participant: str, task: str, seed: int) -> None:
    """Markers round the trial, and a pupil that wanders and widens during a search."""
    rng = np.random.default_rng(seed)

    def pupil_mm(time_ms: np.ndarray) -> np.ndarray:
        effort_mm = 0.35 * (task == "search") * np.clip((time_ms - CHECK_MS) / 1500, 0, 1)
        wander_mm = 0.15 * np.sin(time_ms / 900 + rng.uniform(0, 7)) + rng.normal(0, 0.02, len(time_ms))
        return PUPIL_MM[participant] + rng.normal(0, 0.08) + effort_mm + wander_mm

    add_pupil_and_markers(export, pupil_mm, {f"{task}_start": CHECK_MS, f"{task}_end": np.inf})


def _record(
    folder: Path, street: Street, entry: dict, condition: str, seed: int
) -> tuple[dict, pd.DataFrame]:
    """Render one trial; return its entry in the study file and its true fixations."""
    rng, participant = np.random.default_rng(seed), entry["participant"]
    name, trial = "_".join(entry.values()), {}
    if entry["task"] == "search":
        looks, response_ms = _search(street, participant, condition, rng)
        trial |= {"target": TARGET, "condition": condition, "response_ms": round(CHECK_MS + response_ms)}
        length_ms = response_ms + 300
    else:
        (fixation_ms, side), length_ms = PARTICIPANTS[participant], FREE_VIEWING_MS
        habits = Habits(rng.uniform(-180, 180), side * 23, 1.1 * fixation_ms)
        looks = look_around(street_sights(street, APPEAL["free"], rng), length_ms / 1000, habits, rng)
    settings = RenderSettings(
        seconds=(CHECK_MS + length_ms) / 1000,
        seed=seed,
        frame_size_px=(640, 480),
        dialect="legacy" if participant in LEGACY_EXPORTS else "raw",
        gaze_offset_deg=tuple(rng.normal(0, 0.2, 2)),
        gaze_lag_ms=LATE_GAZE_MS.get(participant, 0),
        parallax_m=0.15,
        relighting=0.25,
        exposure_ms=6,
        passers_by_per_min=4,
        crf=30,
        preset="slow",
    )
    looks = _after_a_check(looks)
    rendered = render_recording(street.image, folder / "recordings", settings, name, looks, participant)
    add_streams(rendered.gaze, participant, entry["task"], seed)
    x, y = _places_px(street, looks)[0].round(1).tolist()
    files = {"video": f"recordings/{rendered.video.name}", "gaze": f"recordings/{rendered.gaze.name}"}
    check = {"calibration_check": [{"start_ms": 200, "end_ms": CHECK_MS - 100, "pano_x": x, "pano_y": y}]}
    truth = rendered.true_fixations
    truth.insert(0, "recording", name)
    return entry | files | trial | check, truth


def _save_location(folder: Path, name: str, street: Street) -> dict:
    """Write a location's files; return its entry in the study file."""
    endings = {"panorama": ".jpg", "mask": "_text.png", "regions": "_regions.json"}
    files = {key: f"locations/{name}{end}" for key, end in endings.items()}
    write_image(folder / files["panorama"], street.image)
    write_image(folder / files["mask"], street.text_mask)
    shapes = [
        {"label": region, "points": outline.tolist(), "shape_type": "polygon", "group_id": None, "flags": {}}
        for region in REGIONS
        for outline in street.outlines(region)
    ]
    size = {"imageHeight": street.scene.height_px, "imageWidth": street.scene.width_px}
    labelme = {
        "version": "5.5.0",
        "flags": {},
        "shapes": shapes,
        "imagePath": f"{name}.jpg",
        "imageData": None,
    }
    write_text(folder / files["regions"], json.dumps(labelme | size) + "\n")
    return files


def _save_target(folder: Path, name: str, street: Street) -> dict:
    x, y, width, height = cv2.boundingRect(street.region_mask(TARGET).astype(np.uint8))
    write_image(
        folder / (file := f"locations/{name}_target.png"), street.image[y : y + height, x : x + width]
    )
    icon = Canvas(1, 1, 64)
    icon.rectangle((0, 0, 1, 1), PHARMACY_GREEN)
    paint_cross(icon, 0.5, 0.5)
    write_image(folder / ICON_FILE, np.asarray(icon.paint.convert("RGB")))
    return {"target_picture": file, "target_icon": ICON_FILE}


def write_walks(folder: Path) -> None:
    """Write a study of its own, in which everybody walks past a row of shops."""
    row, walks, truths = ShopRow(len(SHOPS), seed=1), [], []
    shops = [
        _section(f"[locations.{name}]", _save_location(folder, name, row.photograph(shop)))
        for shop, name in enumerate(SHOPS)
    ]
    for seed, participant in enumerate(PARTICIPANTS, start=100):
        walk = row.walk(folder / "recordings", name := f"{participant}_walk_free", participant, seed)
        add_streams(walk.gaze, participant, "free", seed)
        files = {"video": f"recordings/{walk.video.name}", "gaze": f"recordings/{walk.gaze.name}"}
        entry = {"participant": participant, "location": SHOPS, "task": "free"}
        walks.append(_section("[[recordings]]", entry | files))
        for shop, location in enumerate(SHOPS):
            x, y = row.on_photograph(shop, walk.true_fixations).T
            own = walk.true_fixations.drop(columns=["x_m", "y_m"])
            truths.append(own.assign(recording=name, location=location, pano_x=x, pano_y=y))
    write_table(folder / "truth" / "fixations.csv", pd.concat(truths), decimals=1)
    write_text(folder / "study.toml", "\n\n".join([WALK_SETTINGS, *shops, *walks]) + "\n")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def _section(header: str, entry: dict) -> str:
    return "\n".join([header, *(f"{key} = {_toml(value)}" for key, value in entry.items())])


def write_sample_study(folder: Path) -> None:
    sections = [
        _section(
            "# A synthetic study: see README.md.",
            {"format_version": 1, "name": "Sample study (synthetic)", "participants": "participants.csv"},
        ),
        _section("[trials]", {"start": "{task}_start", "end": "{task}_end"}),
        _section("[analysis]", {"compare": ["group", "task"]}),
    ]
    streets = {name: draw_street(seed, 4096, plan) for name, (seed, plan) in LOCATIONS.items()}
    for name, street in streets.items():
        files = _save_location(folder, name, street) | _save_target(folder, name, street)
        sections.append(_section(f"[locations.{name}]", files))
    write_walks(folder / "walk")
    truths = []
    trials = product(enumerate(PARTICIPANTS), enumerate(streets), APPEAL)
    for seed, ((person, participant), (place, location), task) in enumerate(trials):
        entry = {"participant": participant, "location": location, "task": task}
        entry, truth = _record(folder, streets[location], entry, CONDITIONS[(person + place) % 2], seed)
        sections.append(_section("[[recordings]]", entry))
        truths.append(truth)
    write_table(folder / "truth" / "fixations.csv", pd.concat(truths), decimals=1)
    write_table(folder / "participants.csv", pd.DataFrame(SHEET))
    write_text(folder / "study.toml", "\n\n".join(sections) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write_sample_study(parser.parse_args().folder)
