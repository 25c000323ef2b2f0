"""How much of a lost stretch does one correct click mend?

    python -m benchmarks.review_anchors [FOLDER...]

Each folder holds scene.avi, gaze.txt, panorama.jpg and truth/gaze.csv (time_ms, pano_x, pano_y). Without
folders, synthetic recordings are rendered. All that the camera sees in 5 s is painted out of the panorama.
The first item of the queue is then clicked at its true place, in Chromium, and all proposals are accepted.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.review_browser import Tab, chromium, review_command
from benchmarks.synthetic import RenderSettings, draw_street, render_recording
from etgtools.corrections import load_corrections, recording_corrections_folder
from etgtools.files.images import read_image, write_image
from etgtools.mapping import map_recording
from gazemodel.arrays import Array

STRETCH_MS = (11_000, 16_000)
HALF_VIEW_DEG = 30
WITHIN_DEG = 1.5


def painted_over(image: Array, true_gaze: pd.DataFrame, span_ms: tuple[float, float]) -> Array:
    """A full turn in which everything in sight during the span is plain grey."""
    width_px = image.shape[1]
    x = np.unwrap(true_gaze.loc[true_gaze["time_ms"].between(*span_ms), "pano_x"].dropna(), period=width_px)
    margin_px = HALF_VIEW_DEG * width_px / 360
    painted = image.copy()
    painted[:, np.arange(int(x.min() - margin_px), int(x.max() + margin_px)) % width_px] = 128
    return painted


def true_point(true_gaze: pd.DataFrame, start_ms: float, end_ms: float, width_px: int) -> Array:
    own = true_gaze[true_gaze["time_ms"].between(start_ms, end_ms)].dropna(subset="pano_x")
    if own.empty:
        return np.full(2, np.nan)
    return np.array([np.median(np.unwrap(own["pano_x"], period=width_px)) % width_px, own["pano_y"].median()])


def measure(
    window: object, video: Path, export: Path, image: Array, true_gaze: pd.DataFrame, scratch: Path
) -> dict:
    gaze, panorama = Path(shutil.copyfile(export, scratch / "gaze.txt")), scratch / "panorama.jpg"
    write_image(panorama, painted_over(image, true_gaze, STRETCH_MS))
    mapping = map_recording(video, gaze, panorama)
    mapping.save(scratch / "mapped")
    with review_command(scratch / "mapped") as (_, address):
        tab = Tab(window, address)
        for _ in range(len(mapping.fixations)):
            first = tab.fixation()
            if STRETCH_MS[0] <= first["start_ms"] <= STRETCH_MS[1]:
                break
            tab.press("ArrowRight")
        tab.click(*true_point(true_gaze, first["start_ms"], first["end_ms"], image.shape[1]))
        tab.await_proposals()
        tab.press("a")
    corrections = load_corrections(recording_corrections_folder(gaze))
    mended = corrections.apply(
        mapping.fixations, mapping.summary["recording"], mapping.scene, panorama
    ).fixations
    stretch = mended["start_ms"].between(*STRETCH_MS)
    spans_ms = mended.loc[stretch, ["start_ms", "end_ms"]].to_numpy()
    truth_px = np.array([true_point(true_gaze, *span_ms, image.shape[1]) for span_ms in spans_ms])
    before, after = (
        mapping.scene.distance_deg(table.loc[stretch, ["pano_x", "pano_y"]].to_numpy(), truth_px)[
            np.isfinite(truth_px[:, 0])
        ]
        for table in (mapping.fixations, mended)
    )
    return {
        "fixations": len(after),
        "right_before": int((before <= WITHIN_DEG).sum()),
        "right_after": int((after <= WITHIN_DEG).sum()),
        "wrong_after": int((after > WITHIN_DEG).sum()),
    }


def inputs(source: Path | int, scratch: Path) -> tuple[Path, Path, Array, pd.DataFrame]:
    if isinstance(source, Path):
        image, true_gaze = read_image(source / "panorama.jpg"), pd.read_csv(source / "truth" / "gaze.csv")
        return source / "scene.avi", source / "gaze.txt", image, true_gaze
    image = draw_street(seed=source, width_px=4096).image
    settings = RenderSettings(
        seconds=26,
        seed=source,
        frame_size_px=(640, 480),
        parallax_m=0.2,
        relighting=0.5,
        exposure_ms=8,
        sensor_noise=2,
    )
    rendered = render_recording(image, scratch, settings)
    return rendered.video, rendered.gaze, image, rendered.true_gaze


def main(folders: list[Path]) -> None:
    rows = {}
    with chromium() as window:
        for source in folders or range(4):
            with tempfile.TemporaryDirectory() as scratch:
                name = source.name if isinstance(source, Path) else f"synthetic {source}"
                rows[name] = measure(window, *inputs(source, Path(scratch)), Path(scratch))
    table = pd.DataFrame(rows).T
    table.loc["all"] = table.sum()
    print(table.assign(share_after=table["right_after"] / table["fixations"]).round(2).to_string())


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
