"""Simulated observers: the foraging model, its fitted variant, and the Itti-Koch control."""

from gazemodel.simulation.fitting import FitSettings, fit_model, fit_preferences
from gazemodel.simulation.locations import Location
from gazemodel.simulation.prepared import PreparedScene, prepare_scene
from gazemodel.simulation.settings import LEVELS, TASKS, SimulationSettings, Task
from gazemodel.simulation.simulator import free_viewing_model, simulate
from gazemodel.simulation.trace import StepTrace, trace_step
from gazemodel.simulation.variants import DEFAULT_VARIANTS, Variant, variant_label

__all__ = [
    "DEFAULT_VARIANTS",
    "LEVELS",
    "TASKS",
    "FitSettings",
    "Location",
    "PreparedScene",
    "SimulationSettings",
    "StepTrace",
    "Task",
    "Variant",
    "fit_model",
    "fit_preferences",
    "free_viewing_model",
    "prepare_scene",
    "simulate",
    "trace_step",
    "variant_label",
]
