"""Time a study of 42 recordings at three locations, from nothing to the report, and then again unchanged.

    python -m benchmarks.study_scale [FOLDER FOLDER FOLDER] [--people 14] [--keep DIR]

Each FOLDER holds a `scene.avi`, its `gaze.txt` and a `panorama.jpg`. Without them, three synthetic recordings
of 30 s are rendered first. Every person gets a copy with a few bytes of its own, so the cache shares nothing.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.processes import ETG, measure
from benchmarks.synthetic import RenderSettings, draw_street, render_recording
from etgtools.files.images import image_size, write_image


def rendered(folder: Path, seed: int) -> Path:
    street = draw_street(seed=seed, width_px=8000)
    write_image(folder / "panorama.jpg", street.image)
    settings = RenderSettings(seconds=30, seed=seed, frame_size_px=(1280, 960))
    recording = render_recording(street.image, folder, settings)
    recording.video.rename(folder / "scene.avi")
    recording.gaze.rename(folder / "gaze.txt")
    return folder


def lay_out(study: Path, sources: list[Path], people: int) -> None:
    for location, source in zip(("north", "east", "south"), sources, strict=True):
        width_px, height_px = image_size(source / "panorama.jpg")
        mask, rng = np.zeros((height_px, width_px), bool), np.random.default_rng(0)
        for x, y in (rng.uniform((0, 0.4), (0.98, 0.55), (30, 2)) * (width_px, height_px)).astype(int):
            mask[y : y + width_px // 250, x : x + width_px // 80] = True
        write_image(study / f"{location}_mask.png", mask)
        shutil.copyfile(source / "panorama.jpg", study / f"{location}.jpg")
        for person in range(1, people + 1):
            stem = study / f"P{person:02d}_{location}"
            shutil.copyfile(source / "gaze.txt", stem.with_suffix(".txt"))
            with shutil.copyfile(source / "scene.avi", stem.with_suffix(".avi")).open("ab") as video:
                video.write(b"JUNK" + (4).to_bytes(4, "little") + person.to_bytes(4))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--people", type=int, default=14)
    parser.add_argument("--keep", type=Path, help="a new folder to build the study in, and leave")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        study = asked.keep or Path(scratch, "study")
        study.mkdir()
        lay_out(study, asked.folders or [rendered(Path(scratch, str(n)), n) for n in range(3)], asked.people)
        subprocess.run([*ETG, "init", study], check=True)
        for label in ("From nothing", "Unchanged"):
            cost = measure(*ETG, "run", study)
            print(f"{label}: {cost.seconds:.1f} s, {cost.cpu_s:.1f} s of CPU, {cost.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
