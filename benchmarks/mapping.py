"""Map synthetic recordings of your own panoramas, beside the usual method: SIFT and RANSAC on every frame.

    python -m benchmarks.mapping [PANORAMA...] [--seconds 30] [--seed 0]

Each PANORAMA is equirectangular and 360 degrees wide; without one a synthetic street is drawn. Shares are of
the gaze samples; `wrong` is the share of the mapped ones that are over 2 degrees off. The truth lies behind
any passer-by, so gaze that is rightly `occluded` is missing from `within_1_deg`. Per-frame SIFT runs on every
12th frame, and its time is scaled to all of them.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.per_frame_sift import per_frame_sift
from benchmarks.processes import ETG, measure
from benchmarks.synthetic import Rendered, RenderSettings, draw_street, render_recording
from etgtools.files.images import read_image, write_image

CLEAN = RenderSettings(frame_size_px=(1280, 960), preset="veryfast", crf=21, sensor_noise=1)
CONDITIONS = {
    "clean": CLEAN,
    "field": replace(
        CLEAN,
        parallax_m=0.25,
        relighting=0.6,
        exposure_ms=8,
        sensor_noise=3,
        passers_by_per_min=16,
        distortion=(-0.04,),
    ),
    "harsh": replace(
        CLEAN,
        parallax_m=0.5,
        relighting=1,
        exposure_ms=20,
        sensor_noise=5,
        passers_by_per_min=40,
        distortion=(-0.08,),
    ),
}
DECODE_ONLY = """
import av, sys
with av.open(sys.argv[1]) as video:
    video.streams.video[0].thread_type = "AUTO"
    sum(1 for _ in video.decode(video=0))
"""


def accuracy(
    rendered: Rendered, found_px: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> dict[str, float]:
    true_px = rendered.true_gaze[["pano_x", "pano_y"]].to_numpy()[rows]
    errors_deg = rendered.scene.distance_deg(true_px, found_px[rows])[rendered.scene.contains(true_px)]
    mapped = np.isfinite(errors_deg)
    return {
        "within_1_deg": np.mean(errors_deg <= 1),
        "wrong": np.sum(errors_deg > 2) / max(1, mapped.sum()),
        "median_deg": np.median(errors_deg[mapped]) if mapped.any() else np.nan,
    }


def compare(panorama: Path, settings: RenderSettings, folder: Path) -> dict[str, dict[str, float]]:
    rendered = render_recording(read_image(panorama), folder, settings)
    cost = measure(
        *ETG, "map", rendered.video, rendered.gaze, "--panorama", panorama, "-o", folder / "mapped"
    )
    gaze = pd.read_csv(folder / "mapped/gaze.csv")
    found_px, occluded = gaze[["pano_x", "pano_y"]].to_numpy(), (gaze["status"] == "occluded").mean()
    sift_px, tried, sift_s = per_frame_sift(rendered.video, rendered.gaze, panorama)
    return {
        "etg map": accuracy(rendered, found_px) | {"occluded": occluded} | vars(cost),
        "per-frame SIFT": accuracy(rendered, sift_px, tried) | {"seconds": sift_s},
        "decoding only": vars(measure(sys.executable, "-c", DECODE_ONLY, rendered.video)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("panoramas", nargs="*", type=Path)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments, rows = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as scratch:
        street = Path(scratch, "synthetic_street.jpg")
        if not arguments.panoramas:
            write_image(street, draw_street(arguments.seed, 6144).image)
        for panorama in arguments.panoramas or [street]:
            for name, settings in CONDITIONS.items():
                settings = replace(settings, seconds=arguments.seconds, seed=arguments.seed)
                for method, row in compare(panorama, settings, Path(scratch)).items():
                    rows[panorama.stem, name, method] = row
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
