"""Learn a location's model, simulate observers there, and score them and the people."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from etgtools.files.images import read_image, read_mask
from etgtools.files.maps import read_map
from etgtools.files.writing import write_table
from etgtools.study.jobs.detecting import read_detections
from gazemodel.learning import GazeModel, learn_locations
from gazemodel.scene import Scene
from gazemodel.scoring.evaluation import Evaluation, evaluate
from gazemodel.scoring.trials import OVERALL, PEOPLE
from gazemodel.simulation import PreparedScene, prepare_scene
from gazemodel.simulation.comparison import ComparisonSettings, Fold, ViewedScene, simulate_location

SHOWN_OBSERVERS = 4
PREPARED_WIDTH_PX = 4096  # The simulator sees no finer detail than this holds.


def prepare(panorama: Path, scene: Scene, mask: Path | None, detections: Path) -> PreparedScene:
    image, found = read_image(panorama, PREPARED_WIDTH_PX), read_detections(detections)
    return prepare_scene(
        image, scene, read_mask(mask) if mask else None, found["text"], detected_faces=found["faces"]
    )


def learn(saccades: dict[str, pd.DataFrame], between: pd.DataFrame) -> dict[str, GazeModel | str]:
    """The model of all locations and that of each, or why there is none.

    The saccades `between` the pictures of a walk belong to the first alone.
    """
    generic, specific = learn_locations(saccades | ({OVERALL: between} if len(between) else {}))
    models = {OVERALL: generic} | {name: specific[name] for name in saccades}
    return {name: model if isinstance(model, GazeModel) else str(model) for name, model in models.items()}


def simulate_and_score(
    folder: Path,
    name: str,
    viewed: tuple[pd.DataFrame, Scene, Path | None],
    simulation: tuple[ViewedScene, list[Fold], ComparisonSettings, dict[str, Path]] | None,
) -> tuple[Evaluation, pd.DataFrame, list[str]]:
    """The scores, a few scanpaths of each model to draw, and notes. `viewed` is people, scene and mask.

    It is one job, so that the many simulated fixations need not travel.
    """
    (people, scene, mask), compared = viewed, None
    if simulation:
        location, folds, settings, files = simulation
        maps = {name: read_map(file, scene) for name, file in files.items()}
        compared = simulate_location(replace(location, saliency_maps=maps), folds, settings)
    sources, shown = {PEOPLE: people}, pd.DataFrame()
    if compared and len(simulated := compared.fixations):
        write_table(folder / "simulated.csv", simulated, decimals=1)
        sources |= {str(source): table for source, table in simulated.groupby("source", sort=False)}
        nth = simulated.groupby("source")["observer"].transform(lambda names: pd.factorize(names)[0])
        shown = simulated[nth < SHOWN_OBSERVERS]
    evaluation = evaluate(sources, scene, read_mask(mask) if mask else None, name)
    return evaluation, shown, list(compared.notes) if compared else []
