"""Simulated observers: the foraging model, its fitted variant, and the Itti-Koch control."""

from gazemodel.simulation.density import likelihood
from gazemodel.simulation.fitting import FitSettings, fit_model, fit_preferences
from gazemodel.simulation.prepared import PreparedScene, prepare_scene
from gazemodel.simulation.settings import LEVELS, PRESETS, TASKS, SimulationSettings, Task
from gazemodel.simulation.simulator import free_viewing_model, simulate
from gazemodel.simulation.trace import StepTrace, trace_step
from gazemodel.simulation.variants import DEFAULT_VARIANTS, Variant, is_oracle, variant_label
from gazemodel.simulation.viewed import ViewedScene

__all__ = [
    "DEFAULT_VARIANTS",
    "LEVELS",
    "PRESETS",
    "TASKS",
    "FitSettings",
    "PreparedScene",
    "SimulationSettings",
    "StepTrace",
    "Task",
    "Variant",
    "ViewedScene",
    "fit_model",
    "fit_preferences",
    "free_viewing_model",
    "is_oracle",
    "likelihood",
    "prepare_scene",
    "simulate",
    "trace_step",
    "variant_label",
]
