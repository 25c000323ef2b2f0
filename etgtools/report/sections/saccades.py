"""How gaze moves: the learned laws of short and long saccades."""

from functools import partial

import pandas as pd

from etgtools.report.blocks import Block, Chart, Section, Table
from etgtools.report.saccade_figures import amplitude_figure, transition_figure
from etgtools.report.sections.choice import location_label, rows_where
from etgtools.report.tables import numbers, table
from etgtools.study.results import StudyResults
from gazemodel.learning import GazeModel
from gazemodel.scoring.trials import OVERALL

MAX_DRAWN = 4


def saccades_section(results: StudyResults) -> Section:
    names = sorted(results.models, key=lambda name: name != OVERALL)
    if len(results.locations) == 1:
        names = names[-1:]  # The overall model is the same one.
    models = {name: results.models[name] for name in names}
    blocks: list[Block] = []
    if models:
        drawn = {location_label(name): name for name in names[:MAX_DRAWN]}
        fits = {}
        for label, name in drawn.items():
            own = results.saccades if name == OVERALL else rows_where(results.saccades, location=name)
            fits[label] = models[name], own["amplitude_deg"].to_numpy()
        some = f" The first {MAX_DRAWN} of {len(models)} models." if len(models) > MAX_DRAWN else ""
        blocks = [
            "Saccades fall into short ones, which explore what is in view, and long ones, which move on. "
            "Each kind has an alpha-stable law of amplitudes and a chain of directions (Clavelli 2014).",
            Chart(
                "amplitude_fits",
                "Amplitude fits",
                f"Each law is scaled by its share of the saccades. The top 1% may lie off the axis.{some}",
                partial(amplitude_figure, fits),
            ),
            _parameters(models),
            Chart(
                "transition_matrices",
                "Direction transitions",
                "The chance of each of 16 directions after each other one; every row sums to 1. Half a count "
                f"is added to each cell, so a row with few saccades looks flat.{some}",
                partial(transition_figure, {label: models[name] for label, name in drawn.items()}),
            ),
        ]
    return Section("saccades", "How gaze moves", blocks)


def _parameters(models: dict[str, GazeModel]) -> Table:
    rows = pd.DataFrame(
        {"location": location_label(name), "state": state, "threshold_deg": model.threshold_deg} | vars(law)
        for name, model in models.items()
        for state, law in (("short", model.short), ("long", model.long))
    )
    specs = {
        "Count": ("saccade_count", ",.0f"),
        "Threshold (°)": ("threshold_deg", ".1f"),
        "Stability \N{GREEK SMALL LETTER ALPHA}": ("alpha", ".2f"),
        "Skew β": ("beta", ".2f"),
        "Scale \N{GREEK SMALL LETTER GAMMA} (°)": ("gamma_deg", ".2f"),
        "Location δ (°)": ("delta_deg", ".2f"),
    }
    return table(
        "Fitted laws",
        "Stable laws in the S0 parametrisation. The threshold parts short from long saccades.",
        {"Location": rows["location"], "Saccades": rows["state"]},
        {heading: numbers(rows, *spec) for heading, spec in specs.items()},
    )
