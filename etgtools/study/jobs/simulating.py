"""Learn a location's model, simulate observers there, and score them and the people."""

from pathlib import Path

import pandas as pd

from etgtools.files.images import read_image, read_mask
from etgtools.files.writing import write_table
from etgtools.study.jobs.detecting import read_detections
from gazemodel.learning import GazeModel, TooFewSaccades, learn_from_saccades
from gazemodel.scene import Scene
from gazemodel.scoring.evaluation import Evaluation, evaluate
from gazemodel.scoring.trials import PEOPLE
from gazemodel.simulation import PreparedScene, prepare_scene
from gazemodel.simulation.comparison import ComparisonSettings, Fold, ViewedScene, simulate_location

SHOWN_OBSERVERS = 4
PREPARED_WIDTH_PX = 4096  # The simulator sees no finer detail than this holds.


def prepare(panorama: Path, scene: Scene, mask: Path | None, detections: Path) -> PreparedScene:
    image, found = read_image(panorama, PREPARED_WIDTH_PX), read_detections(detections)
    return prepare_scene(
        image, scene, read_mask(mask) if mask else None, found["text"], detected_faces=found["faces"]
    )


def learn(saccades: pd.DataFrame) -> GazeModel | str:
    """The model, or why there is none."""
    try:
        return learn_from_saccades(saccades)
    except TooFewSaccades as error:
        return str(error)


def simulate_and_score(
    folder: Path,
    name: str,
    viewed: tuple[pd.DataFrame, Scene, Path | None],
    simulation: tuple[ViewedScene, list[Fold], ComparisonSettings] | None,
) -> tuple[Evaluation, pd.DataFrame, list[str]]:
    """The scores, a few scanpaths of each model to draw, and notes. `viewed` is people, scene and mask.

    It is one job, so that the many simulated fixations need not travel.
    """
    (people, scene, mask), compared = viewed, simulate_location(*simulation) if simulation else None
    sources, shown = {PEOPLE: people}, pd.DataFrame()
    if compared and len(simulated := compared.fixations):
        write_table(folder / "simulated.csv", simulated, decimals=1)
        sources |= {str(source): table for source, table in simulated.groupby("source", sort=False)}
        nth = simulated.groupby("source")["observer"].transform(lambda names: pd.factorize(names)[0])
        shown = simulated[nth < SHOWN_OBSERVERS]
    evaluation = evaluate(sources, scene, read_mask(mask) if mask else None, name)
    return evaluation, shown, list(compared.notes) if compared else []
