"""Time the stable fit, learning and simulation.

python benchmarks/model_speed.py [--panorama IMAGE --mask MASK] [--scipy]

The panorama, a full sphere, is scaled to 8000x4000. --scipy also times SciPy's own stable fit, on 50 values.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from scipy.stats import levy_stable

from etgtools.files.images import read_image, read_mask
from gazemodel.learning import fit_stable, learn_model
from gazemodel.scene import Scene
from gazemodel.scene.rasters import resampled
from gazemodel.simulation import prepare_scene, simulate

SAMPLE = Path(__file__).parent.parent / "sample_data" / "locations"
Result = TypeVar("Result")


def timed(name: str, work: Callable[[], Result]) -> Result:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    result = work()
    print(f"{name:60} {time.perf_counter() - wall_s:8.3f} s {time.process_time() - cpu_s:8.3f} s of CPU")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--panorama", type=Path, default=SAMPLE / "high_street.jpg")
    parser.add_argument("--mask", type=Path, default=SAMPLE / "high_street_text.png")
    parser.add_argument("--scipy", action="store_true")
    options = parser.parse_args()

    values = levy_stable.rvs(1.6, 1, loc=200, scale=40, size=5000, random_state=0)
    timed("stable fit, 5,000 values", partial(fit_stable, values))
    if options.scipy:
        timed("stable fit, 50 values", partial(fit_stable, values[:50]))
        timed("SciPy's stable fit, 50 values", partial(levy_stable.fit, values[:50]))

    scene = Scene(8000, 4000, "equirectangular", 360)
    image, mask = (
        resampled(read_image(options.panorama), scene),
        resampled(read_mask(options.mask), scene) > 0.5,
    )
    prepared = timed(
        "prepare 8000x4000, with a mask", partial(prepare_scene, image, scene, mask, detector=None)
    )
    for observers, fixations in ((1000, 30), (10_000, 30), (10, 3000)):
        for name, task in (("thesis's full model", "search"), ("fitted variant", "free")):
            work = partial(simulate, prepared, None, observers, fixations, task)
            timed(f"{observers:,} scanpaths of {fixations:,} fixations, {name}", work)
    timed("learn from 100,000 fixations", partial(learn_model, simulate(prepared, None, 1000, 100), scene))


if __name__ == "__main__":
    main()
