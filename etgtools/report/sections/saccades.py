"""How gaze moves: the learned laws of short and long saccades."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from etgtools.plots.saccades import amplitude_figure, transition_figure
from etgtools.report.blocks import Block, Chart, Section, Table
from etgtools.report.sections.choice import FEW_LOCATIONS, MAX_LOCATIONS, location_label, rows_where
from etgtools.report.tables import numbers, table
from etgtools.results import StudyResults
from gazemodel.learning import GazeModel
from gazemodel.scoring.trials import OVERALL

MODELS_PER_FIGURE = 4


def saccades_section(results: StudyResults) -> Section:
    names = sorted(results.models, key=lambda name: name != OVERALL)
    if len(results.locations) == 1:
        names = names[-1:]  # The overall model is the same one.
    if not names:
        return Section("saccades", "How gaze moves", [])
    if len(results.locations) > MAX_LOCATIONS:
        batches = [names[:1], names[1 : 1 + FEW_LOCATIONS]]
    else:
        batches = [names[n : n + MODELS_PER_FIGURE] for n in range(0, len(names), MODELS_PER_FIGURE)]
    blocks: list[Block] = [
        "Saccades fall into short ones, which explore what is in view, and long ones, which move on. "
        "Each kind has an alpha-stable law of amplitudes and a chain of directions (Clavelli 2014)."
    ]
    for number, batch in enumerate(filter(None, batches)):
        blocks += _charts(results, batch, number)
    blocks.append(_parameters({name: results.models[name] for name in names}))
    return Section("saccades", "How gaze moves", blocks)


def _charts(results: StudyResults, names: list[str], number: int) -> Iterator[Chart]:
    """Figures after the first pair are folded, and named by their locations."""
    suffix, of = (f"_{number + 1}", f": {', '.join(names)}") if number else ("", "")
    fits = {}
    for name in names:
        own = results.saccades if name == OVERALL else rows_where(results.saccades, location=name)
        fits[location_label(name)] = results.models[name], own["amplitude_deg"].to_numpy()
    yield Chart(
        f"amplitude_fits{suffix}",
        f"Amplitude fits{of}",
        "Each law is scaled by its share of the saccades. The longest 1% may lie off the axis.",
        partial(amplitude_figure, fits),
        folded=number > 0,
    )
    yield Chart(
        f"transition_matrices{suffix}",
        f"Direction transitions{of}",
        "The chance of each of 16 directions after each other one; every row sums to 1. Half a count "
        "is added to each cell, so a row with few saccades looks flat.",
        partial(transition_figure, {label: model for label, (model, _) in fits.items()}),
        folded=number > 0,
    )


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
