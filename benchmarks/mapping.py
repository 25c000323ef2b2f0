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
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from benchmarks.processes import ETG, measure
from benchmarks.synthetic import Rendered, RenderSettings, draw_street, render_recording
from etgtools.files.images import read_image, write_image
from etgtools.recordings import read_recording
from etgtools.recordings.video import Video

SIFT_EVERY = 12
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


def per_frame_sift(rendered: Rendered, panorama: Path) -> dict[str, float]:
    video, recording = Video(rendered.video), read_recording(rendered.gaze)
    gaze_px = recording.samples[["x_px", "y_px"]].to_numpy()
    middles_ms = (video.frame_times_ms[1:] + video.frame_times_ms[:-1]) / 2
    frame_of_sample = np.searchsorted(middles_ms, recording.video_time_ms(video.frame_times_ms))
    found_px, started = np.full_like(gaze_px, np.nan), time.perf_counter()
    sift, matcher = cv2.SIFT_create(), cv2.FlannBasedMatcher()
    places, descriptors = sift.detectAndCompute(read_image(panorama, grey=True), None)
    places_px = cv2.KeyPoint_convert(places)
    matcher.add([descriptors])
    matcher.train()
    seconds = time.perf_counter() - started
    for index, frame in enumerate(video.frames()):
        rows, started = frame_of_sample == index, time.perf_counter()
        if index % SIFT_EVERY or not rows.any():
            continue
        points, descriptors = sift.detectAndCompute(frame.luma(), None)
        rivals = matcher.knnMatch(descriptors, k=2) if points else []
        pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in rivals if a.distance < 0.7 * b.distance])
        if len(pairs) > 10:
            ends_px = cv2.KeyPoint_convert(points)[pairs[:, 0]], places_px[pairs[:, 1]]
            if (homography := cv2.findHomography(*ends_px, cv2.RANSAC, 5)[0]) is not None:
                found_px[rows] = cv2.perspectiveTransform(gaze_px[rows][None], homography)[0]
        seconds += SIFT_EVERY * (time.perf_counter() - started)
    return accuracy(rendered, found_px, frame_of_sample % SIFT_EVERY == 0) | {"seconds": seconds}


def compare(panorama: Path, settings: RenderSettings, folder: Path) -> dict[str, dict[str, float]]:
    rendered = render_recording(read_image(panorama), folder, settings)
    cost = measure(
        *ETG, "map", rendered.video, rendered.gaze, "--panorama", panorama, "-o", folder / "mapped"
    )
    gaze = pd.read_csv(folder / "mapped/gaze.csv")
    found_px, occluded = gaze[["pano_x", "pano_y"]].to_numpy(), (gaze["status"] == "occluded").mean()
    return {
        "etg map": accuracy(rendered, found_px) | {"occluded": occluded} | vars(cost),
        "per-frame SIFT": per_frame_sift(rendered, panorama),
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
