"""One timed job of ours or of a peer's, in a process of its own. A peer's environment has no etgtools.

python -m benchmarks.speed.jobs JOB INPUTS SIZE RESULT.json
"""

import json
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

Work = Callable[[], object]
SCANPATHS_BY_LENGTH = {10: 30, 100: 6, 1000: 2}
SCREEN_PX = (800, 600)


def our_reading(inputs: Path, _: int) -> Work:
    from etgtools.recordings import read_recording

    return partial(read_recording, inputs / "hour/export.txt")


def peer_reading(inputs: Path, _: int) -> Work:
    import pymovements

    return partial(pymovements.gaze.from_begaze, inputs / "hour/export.txt")


def our_detection(inputs: Path, samples: int, method: str = "dispersion") -> Work:
    import pandas as pd

    from etgtools.events import EventSettings, detect_events

    gaze = pd.DataFrame(np.load(inputs / "hour/gaze_deg.npy")[:samples], columns=["x_deg", "y_deg"])
    return partial(detect_events, gaze.assign(time_ms=gaze.index * 1000 / 60), EventSettings(method))


def our_idt(inputs: Path, samples: int) -> Work:
    return our_detection(inputs, samples, "begaze")


def peer_idt(inputs: Path, samples: int) -> Work:
    import pymovements

    gaze_deg, times_ms = np.load(inputs / "hour/gaze_deg.npy")[:samples], np.arange(samples) * 17
    return partial(pymovements.events.idt, gaze_deg, times_ms, minimum_duration=85, dispersion_threshold=2.0)


def _scanpaths(length: int) -> np.ndarray:
    shape = SCANPATHS_BY_LENGTH[length], length, 3
    return np.random.default_rng(length).uniform([0, 0, 50], [SCREEN_PX[0] - 1, SCREEN_PX[1] - 1, 600], shape)


def our_multimatch(_: Path, length: int) -> Work:
    from gazemodel.scene import Scene
    from gazemodel.scoring.scanpaths import multimatch

    paths, scene = _scanpaths(length), Scene(*SCREEN_PX, "flat", 33)
    return lambda: [multimatch(a, b, scene) for a, b in permutations(paths, 2)]


def our_pairs(_: Path, length: int) -> Work:
    import pandas as pd

    from gazemodel.scene import Scene
    from gazemodel.scoring.scanpaths import MULTIMATCH, Scanpaths, compare_pairs

    paths, scene = _scanpaths(length), Scene(*SCREEN_PX, "flat", 33)
    table = pd.DataFrame(paths.reshape(-1, 3), columns=["pano_x", "pano_y", "duration_ms"])
    table["participant"], pairs = table.index // length, np.array(list(permutations(range(len(paths)), 2)))

    def work() -> list:
        prepared = Scanpaths.of(table, scene)
        return list(compare_pairs(prepared, prepared, pairs, scene)[list(MULTIMATCH)].to_numpy())

    return work


def peer_multimatch(_: Path, length: int) -> Work:
    from multimatch_gaze import docomparison

    paths = [np.rec.fromarrays(path.T, names="start_x,start_y,duration") for path in _scanpaths(length)]
    return lambda: [docomparison(a, b, screensize=list(SCREEN_PX)) for a, b in permutations(paths, 2)]


def _stable_values(count: int) -> np.ndarray:
    from scipy.stats import levy_stable

    return levy_stable.rvs(1.6, 0.5, loc=200, scale=40, size=count, random_state=0)


def our_stable_fit(_: Path, count: int) -> Work:
    from gazemodel.learning import fit_stable

    return partial(fit_stable, _stable_values(count))


def peer_stable_fit(_: Path, count: int) -> Work:
    from scipy.stats import levy_stable

    return partial(levy_stable.fit, _stable_values(count))


def per_frame_sift(inputs: Path, _: int) -> Work:
    from benchmarks.per_frame_sift import per_frame_sift as sift

    truth = pickle.loads((inputs / "lap/truth.pickle").read_bytes())
    return lambda: sift(
        inputs / "lap" / truth.video, inputs / "lap" / truth.gaze, inputs / "small/street.jpg"
    )[2]


def main(job: str, inputs: str, size: str, result_file: str) -> None:
    """Imports and preparation are not timed. A list that a job returns is kept; a float is its own timing."""
    warnings.simplefilter("ignore")
    work = globals()[job](Path(inputs), int(size))
    Path(result_file).write_text(json.dumps({"started": time.time()}), "utf-8")
    started = time.perf_counter()
    result = work()
    seconds = result if isinstance(result, float) else time.perf_counter() - started
    values = result if isinstance(result, list) else []
    Path(result_file).write_text(
        json.dumps({"seconds": seconds, "values": np.ravel(values).tolist()}), "utf-8"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
