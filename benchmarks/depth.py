"""Map synthetic recordings with sharp depth, in which the wearer moves among signs before a wall.

    python -m benchmarks.depth [--seconds 20] [--yards 3]

`within_1_deg` is of the gaze that the photograph shows, and `wrong` of the part of that which is placed.
`through` is the share of the gaze on a passer-by, a van or a hidden spot that is placed all the same.
Per-frame SIFT runs on every 12th frame, and its time is scaled to all of them.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.mapping import DECODE_ONLY
from benchmarks.per_frame_sift import per_frame_sift
from benchmarks.processes import ETG, measure
from benchmarks.synthetic.yard import FIELD_DEG, REST_MS, Visit, build_yard, film_visit
from gazemodel.arrays import Array


def measured(seed: int, seconds: float, folder: Path) -> dict[str, dict[str, float]]:
    rng, yard = np.random.default_rng(seed), build_yard(seed)
    spreads = {board.name: 0.4 for board in yard[1] if board.name != "passer-by"} | {
        "wall": 0.2,
        "ground": 0.1,
    }
    names = rng.choice(list(spreads), round(seconds * 1000 / REST_MS / 2)).repeat(2)
    looks = [(name, *rng.uniform(-1, 1, 2) * spreads[name]) for name in names]
    visit = film_visit(
        folder, yard, looks, lambda t: (0.9 * np.sin(t / 2), -0.1, 0.5 * np.sin(t / 3)), (1280, 960)
    )
    options = "--panorama", visit.picture, "--field-deg", str(FIELD_DEG), "-o", folder / "mapped"
    cost, floor = (
        measure(*ETG, "map", visit.video, visit.gaze, *options),
        measure(sys.executable, "-c", DECODE_ONLY, visit.video),
    )
    sift_px, tried, sift_s = per_frame_sift(visit.video, visit.gaze, visit.picture)
    by_sift = pd.DataFrame(sift_px, columns=["pano_x", "pano_y"])
    return {
        "etg map": accuracy(visit, pd.read_csv(folder / "mapped/gaze.csv"), np.ones(len(tried), bool))
        | {"times_decoding": cost.seconds / floor.seconds}
        | vars(cost),
        "per-frame SIFT": accuracy(visit, by_sift, tried)
        | {"times_decoding": sift_s / floor.seconds, "seconds": sift_s},
    }


def accuracy(visit: Visit, gaze: pd.DataFrame, tried: Array) -> dict[str, float]:
    shown, placed = visit.truth["shown"].to_numpy()[tried], gaze["pano_x"].notna().to_numpy()[tried]
    errors_deg = visit.errors_deg(gaze)[tried]
    return {
        "within_1_deg": np.mean(errors_deg[shown] <= 1),
        "wrong": np.mean(errors_deg[shown & placed] > 2),
        "through": np.mean(placed[~shown]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--yards", type=int, default=3)
    arguments, rows = parser.parse_args(), {}
    for seed in range(arguments.yards):
        with tempfile.TemporaryDirectory() as scratch:
            for method, row in measured(seed, arguments.seconds, Path(scratch)).items():
                rows[f"yard {seed}", method] = row
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string(na_rep=""))


if __name__ == "__main__":
    main()
