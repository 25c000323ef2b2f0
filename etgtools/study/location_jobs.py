"""The work on one location: its drawn shapes, maps, simulations and scores."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.files.images import read_image, read_mask, write_image
from etgtools.files.maps import read_preview
from etgtools.files.regions import read_regions
from etgtools.files.writing import write_table
from etgtools.review.corrections import Shape, drawn_mask, drawn_regions
from gazemodel.arrays import Array
from gazemodel.learning import GazeModel, TooFewSaccades, learn_from_saccades
from gazemodel.maps import DEFAULT_DETECTOR, Target, detect_faces, detect_text
from gazemodel.maps.catalogue import feature_scene
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region
from gazemodel.scoring import map_study
from gazemodel.scoring.comparison import compare_location
from gazemodel.scoring.map_metrics import MetricSettings
from gazemodel.scoring.regions import analyse_regions
from gazemodel.scoring.relaxation import RelaxationMap, score_location
from gazemodel.scoring.search import SearchSettings, search_trials
from gazemodel.scoring.trials import PEOPLE, Tables
from gazemodel.simulation import PreparedScene, prepare_scene
from gazemodel.simulation.comparison import ComparisonSettings, Fold, ViewedScene, simulate_location

MASK_FILE = "mask.png"
DETECTIONS_FILE = "detections.npz"
SHOWN_OBSERVERS = 4
PREPARED_WIDTH_PX = 4096  # The simulator sees no finer detail than this holds.


def draw_mask(folder: Path, shapes: list[Shape], scene: Scene, base: Path | None) -> None:
    mask = drawn_mask(shapes, scene, _mask(base, scene))
    if mask is not None:
        write_image(folder / MASK_FILE, mask)


def _mask(path: Path | None, scene: Scene) -> Array | None:
    return None if path is None else read_mask(path, (scene.width_px, scene.height_px))


def count_regions(
    fixations: pd.DataFrame,
    scene: Scene,
    file: Path | None,
    picture: str,
    shapes: list[Shape],
    margin_deg: float,
) -> tuple[list[Region], Tables]:
    regions = read_regions(file, (scene.width_px, scene.height_px), picture) if file else []
    regions += drawn_regions(shapes)
    return regions, analyse_regions(fixations, regions, scene, margin_deg)


def time_search(
    fixations: pd.DataFrame, scene: Scene, regions: list[Region], settings: SearchSettings
) -> pd.DataFrame:
    return search_trials(fixations, None, regions, scene, settings)


def detect(folder: Path, panorama: Path, scene: Scene, text_model: Path | None) -> None:
    """Text and faces, which the simulator and the map scores share and no mask changes."""
    image, finest_needed = read_image(panorama), feature_scene(scene)
    text = detect_text(image, scene, text_model or DEFAULT_DETECTOR, finest_needed)
    faces = detect_faces(image, scene, finest_needed)
    np.savez_compressed(
        folder / DETECTIONS_FILE, text=text.astype(np.float16), faces=faces.astype(np.float16)
    )


def _detections(path: Path) -> dict[str, Array]:
    with np.load(path) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


def prepare(panorama: Path, scene: Scene, mask: Path | None, detections: Path) -> PreparedScene:
    image, found = read_image(panorama, PREPARED_WIDTH_PX), _detections(detections)
    return prepare_scene(image, scene, _mask(mask, scene), found["text"], detected_faces=found["faces"])


def learn(saccades: pd.DataFrame) -> GazeModel | str:
    """The model, or why there is none."""
    try:
        return learn_from_saccades(saccades)
    except TooFewSaccades as error:
        return str(error)


@dataclass(frozen=True)
class Evaluation:
    """One location's pieces of the pooled tables, and a few simulated scanpaths of each source to draw."""

    curves: pd.DataFrame
    curves_by_task: dict[str, pd.DataFrame]
    comparison: Tables
    shown: pd.DataFrame
    notes: list[str]


def evaluate(
    folder: Path,
    name: str,
    people: pd.DataFrame,
    scene: Scene,
    mask_path: Path | None,
    simulation: tuple[ViewedScene, list[Fold], ComparisonSettings] | None,
) -> Evaluation:
    """Simulate and score in one job, so that the many simulated fixations need not travel."""
    sources, shown, notes = {PEOPLE: people}, pd.DataFrame(), []
    if simulation:
        compared = simulate_location(*simulation)
        simulated, notes = compared.fixations, list(compared.notes)
        if len(simulated):
            write_table(folder / "simulated.csv", simulated, decimals=1)
            sources |= {str(source): table for source, table in simulated.groupby("source", sort=False)}
            nth = simulated.groupby("source")["observer"].transform(lambda names: pd.factorize(names)[0])
            shown = simulated[nth < SHOWN_OBSERVERS]
    mask, curves, by_task = _mask(mask_path, scene), pd.DataFrame(), {}
    if mask is not None:
        relaxation = RelaxationMap(mask, scene)
        curves = score_location(relaxation, sources, name)
        tasks = people["task"].dropna().unique() if "task" in people else []
        for task in tasks:
            doing_it = {source: table[table["task"] == task] for source, table in sources.items()}
            by_task[task] = (
                curves if (people["task"] == task).all() else score_location(relaxation, doing_it, name)
            )
    comparison = {} if scene.width_deg is None else compare_location(sources, scene, mask, name)
    return Evaluation(curves, by_task, comparison, shown, notes)


def score_maps(
    panorama: Path,
    scene: Scene,
    fixations: pd.DataFrame,
    controls_px: Array,
    previews: tuple[Path | None, Path | None],
    detections: Path | None,
    names: tuple[str, ...] | None,
    settings: MetricSettings,
    text_model: Path | None,
    keep_previews: bool,
) -> map_study.LocationMaps:
    target = Target(*(read_preview(path) if path else None for path in previews)) if any(previews) else None
    detected = _detections(detections) if detections else {}
    own = {name: values for name, values in detected.items() if names is None or name in names}
    maps = map_study.score_location(
        read_image(panorama),
        scene,
        fixations,
        controls_px,
        target,
        names,
        settings,
        text_model or DEFAULT_DETECTOR,
        own,
    )
    return maps if keep_previews else replace(maps, previews={})
