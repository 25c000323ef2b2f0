"""One step of one observer, with every level laid open (Clavelli 2014, figure 3.3)."""

from dataclasses import dataclass
from itertools import islice
from typing import cast

import numpy as np

from gazemodel.arrays import Array
from gazemodel.learning import GazeModel, thesis_model
from gazemodel.simulation.forager import Forager, foraging_walker
from gazemodel.simulation.landscape import Landscape, build_landscape, rewarded
from gazemodel.simulation.offsets import offsets_between
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.settings import SimulationSettings, Task, task_named
from gazemodel.simulation.simulator import identical_observers


@dataclass(frozen=True, eq=False)
class StepTrace:
    """Names that end in `_deg` are offsets to the right of and above `gaze_px`.

    `path_deg` runs from the start, through the gaze, to where this step lands. The patches are those that
    count at this step, and the candidates those that land on the picture.
    """

    landscape: Landscape
    settings: SimulationSettings
    gaze_px: Array
    is_feeding: bool
    path_deg: Array
    patch_centres_deg: Array
    patch_covariances_deg2: Array
    interest_points_deg: Array
    candidates_deg: Array
    expected_rewards: Array

    def __repr__(self) -> str:
        state = "feeding" if self.is_feeding else "flying"
        return f"<StepTrace: step {len(self.path_deg) - 1}, {state}, {len(self.candidates_deg)} candidates>"


def trace_step(
    prepared: PreparedScene,
    model: GazeModel | None = None,
    task: str | Task = "search",
    step: int = 1,
    seed: int = 0,
    start_px: tuple[float, float] | None = None,
    settings: SimulationSettings = SimulationSettings(),
) -> StepTrace:
    """Follow the observer that `simulate` gives for one observer and this seed, up to its shift `step`.

    Args:
        prepared: The picture, from `prepare_scene`.
        model: The laws of saccades; by default the thesis's.
        task: "search", "free" or a `Task`.
        step: Which shift of gaze to lay open, from 1.
        seed: As for `simulate`.
        start_px: Where gaze rests before the first fixation, as x and y in pixels.
        settings: The levels and constants of the model.

    Example:
        >>> trace_step(prepared, model, step=3).candidates_deg
    """
    models, rng, scene = [model or thesis_model()], np.random.default_rng(seed), prepared.scene
    source, task = prepared.best_text_source, task_named(task)
    landscape = rewarded(build_landscape(prepared, task, source, settings), task, source, settings)
    observer = identical_observers(scene, 1, step, start_px, rng)
    walker = foraging_walker(landscape, models, settings, observer, rng)
    forager = cast(Forager, walker.new_chooser(observer.models))
    steps = list(islice(walker.steps(observer, forager, rng), step))
    path_px = np.concatenate([observer.starts_px, *(one.landing_px for one in steps)])
    candidates = steps[-1].candidates
    patches, points_deg = np.empty(0, np.intp), np.empty((0, 2))
    if (percept := forager.percept) and percept.seen.any():
        patches, points_deg = percept.patches[percept.seen], percept.points_deg[0]
    return StepTrace(
        landscape,
        settings,
        path_px[-2],
        bool(forager.stay[0]),
        offsets_between(scene, path_px[-2], path_px),
        offsets_between(scene, path_px[-2], landscape.patches.centres_px[patches]),
        landscape.patches.covariances_deg2[patches],
        points_deg,
        candidates.offsets_deg[candidates.possible],
        forager.expected_rewards(candidates)[candidates.possible],
    )
