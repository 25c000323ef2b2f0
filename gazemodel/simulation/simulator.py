"""Simulate observers on a prepared scene."""

from importlib.resources import files

import numpy as np
import pandas as pd

from gazemodel.errors import InputError
from gazemodel.learning import GazeModel, Preferences, TextSource, thesis_model
from gazemodel.learning.stored import model_from_json
from gazemodel.scene import Scene
from gazemodel.simulation.fitted import draw_durations, fitted_walker
from gazemodel.simulation.forager import foraging_walker
from gazemodel.simulation.landscape import build_landscape, rewarded
from gazemodel.simulation.prepared import PreparedScene
from gazemodel.simulation.settings import TASKS, SimulationSettings, Task, task_named
from gazemodel.simulation.variants import Kind
from gazemodel.simulation.walk import Observers, Progress, default_starts
from gazemodel.simulation.winner_take_all import winner_take_all

MOST_FIXATIONS = 10_000_000
LONGEST_SCANPATH = 100_000


def free_viewing_model() -> GazeModel:
    """The model fitted to the free viewing of 123 OSIE pictures (Xu et al. 2014)."""
    return model_from_json(files(__package__).joinpath("free_viewing.json").read_bytes())


def chosen_model(
    model: GazeModel | None, task: str | Task, variant: Kind | None, settings: SimulationSettings
) -> tuple[GazeModel, Kind]:
    """Fill in what was left open: free viewing has the shipped fit, and a search the thesis's parameters."""
    if variant is None and not settings.follow_laws:
        variant = "thesis"
    if model is None:
        shipped = variant in (None, "fitted") and task_named(task) == TASKS["free"]
        model = free_viewing_model() if shipped else thesis_model()
    if variant == "fitted" and not model.fitted:
        raise InputError("there are no fitted parameters for this task or model; fit a `model` first")
    if variant not in (None, "thesis", "fitted", "itti-koch"):
        raise InputError(f"there is no variant {variant!r}; use thesis, fitted or itti-koch")
    return model, variant or ("fitted" if model.fitted else "thesis")


def simulate(
    prepared: PreparedScene,
    model: GazeModel | None = None,
    observers: int = 14,
    fixations: int = 30,
    task: str | Task = "free",
    seed: int = 0,
    variant: Kind | None = None,
    text: TextSource | None = None,
    start_px: tuple[float, float] | None = None,
    settings: SimulationSettings = SimulationSettings(),
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Simulate observers on a picture.

    Args:
        prepared: The picture, from `prepare_scene`.
        model: From `learn_model` or `fit_model`. None takes the shipped fit for free viewing, and the
            thesis's parameters for a search.
        observers: How many to simulate.
        fixations: How many each one makes.
        task: "free", "search" or a `Task`. The fitted variant does the task of the people it was fitted to.
        seed: The same seed gives the same table.
        variant: By default the fitted one if the model holds it, and otherwise the thesis's.
        text: By default the mask if the scene has one, which makes the observers oracles.
        start_px: Where gaze rests before the first fixation, as x and y in pixels.
        settings: The levels and constants of the model.
        progress: Called with the share that is done.

    Returns:
        A fixation table with `participant` (from 1), `pano_x` and `pano_y` in pixels, and from the fitted
        variant `duration_ms`.

    Example:
        >>> table = simulate(prepare_scene(image, scene), model, observers=14, task="search")
    """
    check_counts(observers, fixations)
    model, variant = chosen_model(model, task, variant, settings)
    source, rng = text_source(prepared, text), np.random.default_rng(seed)
    group = identical_observers(prepared.scene, observers, fixations, start_px, rng)
    table = {"participant": np.repeat(np.arange(1, observers + 1), fixations)}
    durations = None
    if variant == "itti-koch":
        points_px = np.tile(winner_take_all(prepared, fixations, settings), (observers, 1))
    elif variant == "thesis":
        task = task_named(task)
        landscape = rewarded(build_landscape(prepared, task, source, settings), task, source, settings)
        points_px = foraging_walker(landscape, [model], settings, group, rng).scanpaths(group, rng, progress)
    else:
        fit = preferences_for(model, source)
        points_px = fitted_walker(prepared, source, [fit], settings).scanpaths(group, rng, progress)
        durations = fit.durations
    table["pano_x"], table["pano_y"] = points_px.T
    if durations:
        table["duration_ms"] = draw_durations(prepared, source, durations, points_px, rng)
    return pd.DataFrame(table)


def preferences_for(model: GazeModel, source: TextSource) -> Preferences:
    if not model.fitted:
        raise InputError(
            "the model holds only saccade amplitudes and directions; the likelihood needs one that was "
            "fitted, as by `etg fit`"
        )
    if source not in model.fitted:
        raise InputError(
            f"the model was not fitted with a text {source}; fit it again with one, or leave it out"
        )
    return model.fitted[source]


def check_counts(observers: int, fixations: int) -> None:
    if min(observers, fixations) < 1:
        raise InputError("there must be at least one observer and one fixation")
    if observers * fixations > MOST_FIXATIONS or fixations > LONGEST_SCANPATH:
        raise InputError(
            f"{observers:,} observers of {fixations:,} fixations are over the limit of {LONGEST_SCANPATH:,} "
            f"each and {MOST_FIXATIONS:,} in all; simulate fewer, or in several runs with different seeds"
        )


def text_source(prepared: PreparedScene, text: TextSource | None) -> TextSource:
    source = text or prepared.best_text_source
    if source not in prepared.text:
        raise InputError(f"the scene was prepared without a text {source}; prepare it with one")
    return source


def identical_observers(
    scene: Scene, count: int, fixations: int, start_px: tuple[float, float] | None, rng: np.random.Generator
) -> Observers:
    if start_px is not None and not scene.contains(np.array(start_px, float)):
        raise InputError(
            f"the start {start_px} lies off the picture of {scene.width_px}x{scene.height_px} px"
        )
    starts_px = default_starts(scene, count, rng) if start_px is None else np.tile(start_px, (count, 1))
    return Observers(starts_px, np.full(count, fixations), np.zeros(count, np.intp))
