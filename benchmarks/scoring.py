"""Time the scoring functions on synthetic panoramas, in seconds of CPU.

python benchmarks/scoring.py [WIDTH_PX [FIXATIONS]]
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region, rasterise
from gazemodel.scoring.comparison import compare_location, summarise_comparison
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.relaxation import RelaxationMap, relaxation_curve, score_sources
from gazemodel.scoring.search import analyse_search, search_trials
from gazemodel.scoring.tasks import analyse_tasks

SIGNS, NAMES, SCANPATH_FIXATIONS = 150, 22, 250


def near_the_horizon(scene: Scene, count: int, random: np.random.Generator) -> np.ndarray:
    return scene.from_angles_deg(random.uniform(-180, 180, count), random.normal(0, 10, count))


def signs(scene: Scene) -> list[Region]:
    random, square = np.random.default_rng(0), np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    return [
        Region(f"sign {n % NAMES}", (corner + square * random.uniform(0.1, (7, 2)) * scene.px_per_deg,))
        for n, corner in enumerate(near_the_horizon(scene, SIGNS, random))
    ]


def observers(scene: Scene, count: int, seed: int) -> pd.DataFrame:
    points = near_the_horizon(scene, count, np.random.default_rng(seed))
    scanpath, step = np.divmod(np.arange(count), SCANPATH_FIXATIONS)
    return pd.DataFrame(points, columns=["pano_x", "pano_y"]).assign(
        participant=scanpath // 4,
        task=scanpath % 4,
        start_ms=step * 300.0,
        duration_ms=260.0,
        target="sign 1",
    )


def timed(name: str, work: Callable[[], Any]) -> Any:
    start = time.process_time()
    result = work()
    print(f"{name:20} {time.process_time() - start:6.2f}")
    return result


def main(width_px: int = 8000, count: int = 100_000) -> None:
    scene = Scene(width_px, width_px // 2, "equirectangular", 360)
    regions, people = signs(scene), observers(scene, count, 1)
    mask, sources = rasterise(regions, scene), {"people": people, "model": observers(scene, count, 2)}
    relaxation = timed("RelaxationMap", lambda: RelaxationMap(mask, scene))
    timed("relaxation_curve", lambda: relaxation_curve(people, relaxation))
    timed("score_sources", lambda: score_sources({"street": (relaxation, sources)}))
    timed("comparison", lambda: summarise_comparison([compare_location(sources, scene, mask)]))
    tables = timed("analyse_regions", lambda: analyse_regions(people, regions, scene, margin_deg=1))
    timed("analyse_tasks", lambda: analyse_tasks(people, tables["region_metrics"]))
    timed("search", lambda: analyse_search(search_trials(people, None, regions, scene)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
