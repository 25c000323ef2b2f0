"""Check MultiMatch against multimatch_gaze, and time both in milliseconds of CPU for each pair.

python benchmarks/multimatch.py PEER_PYTHON     (the interpreter of an environment with multimatch_gaze)
"""

import json
import subprocess
import sys
import time

import numpy as np
import pandas as pd

from gazemodel.scene import Scene
from gazemodel.scoring.scanpaths import MULTIMATCH, Scanpaths, compare_pairs, multimatch

SCENE = Scene(800, 600, "flat", 33)
SCANPATHS_BY_LENGTH = {10: 40, 30: 20, 100: 10, 1000: 2}
PEER = """
import json, sys, time, numpy
from multimatch_gaze import docomparison
names = "start_x,start_y,duration"
paths = [numpy.rec.fromarrays(numpy.array(p).T, names=names) for p in json.load(sys.stdin)]
start = time.process_time()
found = [docomparison(a, b, screensize=[800, 600]) for a in paths for b in paths if a is not b]
json.dump([time.process_time() - start, numpy.array(found).tolist()], sys.stdout)
"""


def measure(peer_python: str, length: int, count: int) -> dict[str, float]:
    paths = np.random.default_rng(length).uniform([0, 0, 50], [799, 599, 600], (count, length, 3))
    pairs = np.argwhere(~np.eye(count, dtype=bool))
    peer = subprocess.check_output([peer_python, "-c", PEER], input=json.dumps(paths.tolist()), text=True)
    peer_s, expected = json.loads(peer)
    table = pd.DataFrame(paths.reshape(-1, 3), columns=["pano_x", "pano_y", "duration_ms"])
    table["participant"] = np.repeat(np.arange(count), length)

    start = time.process_time()
    singly = [multimatch(paths[a], paths[b], SCENE) for a, b in pairs]
    middle = time.process_time()
    prepared = Scanpaths.of(table, SCENE)
    together = compare_pairs(prepared, prepared, pairs, SCENE)[list(MULTIMATCH)]
    end = time.process_time()
    return {
        "fixations": length,
        "multimatch_gaze_ms": 1000 * peer_s / len(pairs),
        "multimatch_ms": 1000 * (middle - start) / len(pairs),
        "compare_pairs_ms": 1000 * (end - middle) / len(pairs),
        "largest_difference": np.abs(np.array([singly, together]) - expected).max(),
    }


if __name__ == "__main__":
    rows = [measure(sys.argv[1], *case) for case in SCANPATHS_BY_LENGTH.items()]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3g}".format))
    print("compare_pairs also works out the edit distance and the time warping.")
