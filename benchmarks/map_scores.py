"""Score the built-in maps on OSIE, and time it.

python -m benchmarks.map_scores OSIE_FOLDER     (images/NAME.jpg and fixations.csv)
"""

import sys
import time
from pathlib import Path

import pandas as pd

from etgtools.files.images import image_size, read_image
from gazemodel.scene import Scene
from gazemodel.scoring.map_study import control_points, score_location
from gazemodel.scoring.map_study_pooling import MapResults, pool_locations

WIDTH_DEG = 33


def score_folder(folder: Path) -> MapResults:
    table = pd.read_csv(folder / "fixations.csv", dtype={"location": str})
    fixations = {str(name): rows for name, rows in table.groupby("location")}
    paths = {name: folder / "images" / f"{name}.jpg" for name in fixations}
    scenes = {name: Scene(*image_size(path), "flat", WIDTH_DEG) for name, path in paths.items()}
    controls = control_points(fixations, scenes)
    parts = {
        name: score_location(read_image(path), scenes[name], fixations[name], controls[name])
        for name, path in paths.items()
    }
    return pool_locations(parts)


if __name__ == "__main__":
    scores = score_folder(Path(sys.argv[1])).tables["map_scores"]
    print(scores.pivot_table("value", "map", "metric", sort=False).round(2).to_string())
    print(f"{time.process_time():.1f} s of CPU")
