"""Learn a location's model, simulate observers there, and score them and the people."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from etgtools.engine.cache import JobResult
from etgtools.files.images import read_image, read_mask
from etgtools.files.maps import read_map
from etgtools.files.writing import replacing, write_table
from etgtools.study.jobs.detecting import read_detections
from gazemodel.learning import GazeModel, learn_locations
from gazemodel.scene import Scene
from gazemodel.scoring.evaluation import Evaluation, evaluate
from gazemodel.scoring.text_zones import RelaxationMap
from gazemodel.scoring.trials import OVERALL, PEOPLE, Tables
from gazemodel.simulation import PreparedScene, prepare_scene
from gazemodel.simulation.comparison import (
    ComparisonSettings,
    Fold,
    ViewedScene,
    learn_fold,
    simulate_location,
)
from gazemodel.simulation.held_out import held_out_bits

SIMULATED_FILE = "simulated.csv"
SHOWN_OBSERVERS = 4
PREPARED_WIDTH_PX = 4096  # The simulator sees no finer detail than this holds.


class PreparedLocation(NamedTuple):
    """A `ViewedScene` whose maps stay in the cache until a worker needs them."""

    name: str
    prepared: JobResult[PreparedScene]
    fixations: pd.DataFrame

    def opened(self) -> ViewedScene:
        return ViewedScene(self.name, self.prepared.value, self.fixations)


class Simulation(NamedTuple):
    location: PreparedLocation
    folds: list[Fold]
    settings: ComparisonSettings
    map_files: dict[str, Path]


def prepare(panorama: Path, scene: Scene, mask: Path | None, detections: Path) -> PreparedScene:
    image, found = read_image(panorama, PREPARED_WIDTH_PX), read_detections(detections)
    marked, text, faces = read_mask(mask) if mask else None, found["text"], found["faces"]
    return prepare_scene(image, scene, marked, text, detected_faces=faces, saliency=found["itti_koch"])


def learn(saccades: dict[str, pd.DataFrame], between: pd.DataFrame) -> dict[str, GazeModel | str]:
    """The model of all locations and that of each, or why there is none.

    The saccades `between` the pictures of a walk belong to the first alone.
    """
    generic, specific = learn_locations(saccades | ({OVERALL: between} if len(between) else {}))
    models = {OVERALL: generic} | {name: specific[name] for name in saccades}
    return {name: model if isinstance(model, GazeModel) else str(model) for name, model in models.items()}


def learn_without(locations: list[PreparedLocation], fold: int, settings: ComparisonSettings) -> Fold:
    return learn_fold([location.opened() for location in locations], fold, settings)


def predict(location: PreparedLocation, folds: list[Fold], settings: ComparisonSettings) -> Tables:
    return held_out_bits(location.opened(), folds, settings)


def simulate_and_score(
    folder: Path,
    name: str,
    viewed: tuple[pd.DataFrame, Scene, Path | None, JobResult[RelaxationMap] | None],
    simulation: Simulation | None,
    only: str | None,
) -> tuple[Evaluation, pd.DataFrame, list[str]]:
    """The scores, a few scanpaths of each model to draw, and notes.

    `viewed` is the people, scene, mask and zones. `only` names one source, for a location that several
    workers share. Simulating and scoring are one job, so that the many simulated fixations need not travel.
    """
    (people, scene, mask, zones), compared = viewed, None
    if simulation and only != PEOPLE:
        location, folds, settings, files = simulation
        maps = {name: read_map(file, scene) for name, file in files.items() if only in (None, name)}
        opened = replace(location.opened(), saliency_maps=maps)
        compared = simulate_location(opened, folds, settings, None if only is None else [only])
    sources, shown = {PEOPLE: people}, pd.DataFrame()
    if compared and len(simulated := compared.fixations):
        write_table(folder / SIMULATED_FILE, simulated, decimals=1)
        sources |= {str(source): table for source, table in simulated.groupby("source", sort=False)}
        nth = simulated.groupby("source")["observer"].transform(lambda names: pd.factorize(names)[0])
        shown = simulated[nth < SHOWN_OBSERVERS]
    text = read_mask(mask) if mask else None, zones.value if zones else None
    evaluation = evaluate(sources, scene, *text, name, with_people=only in (None, PEOPLE))
    return evaluation, shown, list(compared.notes) if compared else []


def join_simulated(folder: Path, parts: list[JobResult[Any]]) -> None:
    """One table of the fixations that several jobs simulated."""
    if files := [file for part in parts if (file := part.files / SIMULATED_FILE).is_file()]:
        with replacing(folder / SIMULATED_FILE) as draft, draft.open("wb") as joined:
            for number, file in enumerate(files):
                joined.write(file.read_bytes().partition(b"\n")[2] if number else file.read_bytes())
