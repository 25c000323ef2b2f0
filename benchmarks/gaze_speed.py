"""Seconds of CPU to read a synthetic 50 MB SMI export, and to detect the events of an hour at 60 Hz.

    python benchmarks/gaze_speed.py [--peer PYTHON]

PYTHON is the interpreter of an environment with pymovements, which is then timed on the same files.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.events import EventSettings, detect_events
from etgtools.events.detection import METHODS
from etgtools.recordings import read_recording

SAMPLES = 216_000
PEER = """
import sys, time, numpy as np, pymovements as pm
start = time.process_time()
pm.gaze.from_begaze(sys.argv[1])
print(f"pymovements, read\\t{time.process_time() - start:.3f}")
path = np.load(sys.argv[2])
start = time.process_time()
pm.events.idt(path, timesteps=np.arange(len(path)) * 17, minimum_duration=85, dispersion_threshold=2.0)
print(f"pymovements, I-DT\\t{time.process_time() - start:.3f}")
"""


def synthetic_gaze(fixation_samples: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    stops = random.uniform(-15, 15, (SAMPLES // fixation_samples, 2))
    x_deg, y_deg = (stops.repeat(fixation_samples, axis=0) + random.normal(0, 0.1, (SAMPLES, 2))).T
    return pd.DataFrame({"time_ms": np.arange(SAMPLES) * 1000 / 60, "x_deg": x_deg, "y_deg": y_deg})


def write_export(path: Path, gaze: pd.DataFrame) -> None:
    """Legacy samples, the one SMI dialect that the peer reads."""
    columns = {"Time": (gaze.time_ms * 1000).astype(int), "Type": "SMP", "Trial": 1}
    for eye in "LR":
        columns |= {f"{eye} POR X [px]": 640 + 20 * gaze.x_deg, f"{eye} POR Y [px]": 480 - 20 * gaze.y_deg}
        columns |= {f"{eye} Pupil Diameter [mm]": 4.0, f"{eye} Event Info": "Fixation"}
        columns |= {
            f"{eye} {part} {axis}": 100.0 for part in ("EPOS", "GVEC", "Raw", "CR1") for axis in "XYZ"
        }
    table = pd.DataFrame(columns).to_csv(sep="\t", index=False, float_format="%.2f", lineterminator="\n")
    path.write_text(
        "## [BeGaze]\n## Sample Rate:\t60\n## Calibration Area:\t1280\t960\n##\n" + table, "utf-8"
    )


def report(name: str, work: Callable[[], object]) -> None:
    start = time.process_time()
    work()
    print(f"{name}\t{time.process_time() - start:.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peer", metavar="PYTHON")
    peer = parser.parse_args().peer
    usual = synthetic_gaze(18)
    for name, gaze in (("0.3 s", usual), ("10 min", synthetic_gaze(36_000))):
        for method in METHODS:
            report(f"{method}, fixations of {name}", partial(detect_events, gaze, EventSettings(method)))
    with tempfile.TemporaryDirectory() as folder:
        export, positions = Path(folder, "export.txt"), Path(folder, "positions.npy")
        write_export(export, usual)
        report(f"read {export.stat().st_size / 1e6:.0f} MB", partial(read_recording, export))
        if peer:
            np.save(positions, usual[["x_deg", "y_deg"]].to_numpy())
            subprocess.run([peer, "-W", "ignore", "-c", PEER, export, positions], check=True)


if __name__ == "__main__":
    main()
