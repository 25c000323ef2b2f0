"""How gaze moves: the learned laws of short and long saccades."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from etgtools.plots.saccades import amplitude_figure, transition_figure
from etgtools.report.blocks import Block, Chart, Section, Table
from etgtools.report.sections.choice import (
    FEW_LOCATIONS,
    INTERVALS,
    MAX_LOCATIONS,
    analysis_charts,
    location_label,
    rows_where,
)
from etgtools.report.tables import table, with_interval
from etgtools.results import StudyResults
from gazemodel.learning import GazeModel
from gazemodel.scoring.trials import OVERALL

MODELS_PER_FIGURE = 4
LAW_HEADINGS = {
    "alpha": "Stability \N{GREEK SMALL LETTER ALPHA}",
    "beta": "Skew β",
    "gamma_deg": "Scale \N{GREEK SMALL LETTER GAMMA} (°)",
    "delta_deg": "Location δ (°)",
}
SHARE_HEADINGS = {
    "threshold_deg": "Threshold (°)",
    "short_share": "Share short",
    "horizontal_share": "Share horizontal",
}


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
    if single := [location_label(name) for name in names if results.models[name].two_kinds is False]:
        where = ", ".join(single) if len(single) <= MAX_LOCATIONS else f"{len(single)} of the models"
        blocks.append(
            f"The amplitudes do not show two kinds of saccade for: {where}. There the two laws describe the "
            "amplitudes together, but the split between them is arbitrary."
        )
    for number, batch in enumerate(filter(None, batches)):
        blocks += _charts(results, batch, number)
    blocks += _parameters({name: results.models[name] for name in names})
    blocks += analysis_charts(results, "model_transfer")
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
        pd.concat(
            pd.DataFrame({"location": label, "amplitude_deg": sizes}) for label, (_, sizes) in fits.items()
        ),
        folded=number > 0,
    )
    yield Chart(
        f"transition_matrices{suffix}",
        f"Direction transitions{of}",
        "The chance of each of 16 directions after each other one; every row sums to 1. Where "
        "saccades are few, a location's rows lean on each other and on those of the other locations.",
        partial(transition_figure, {label: model for label, (model, _) in fits.items()}),
        pd.concat(
            pd.DataFrame(law.transitions)
            .add_prefix("to_")
            .assign(location=label, state=state)
            .reset_index(names="from")
            for label, (model, _) in fits.items()
            for state, law in (("short", model.short), ("long", model.long))
        ),
        folded=number > 0,
    )


def _parameters(models: dict[str, GazeModel]) -> Iterator[Table]:
    rows = pd.concat(
        model.parameters().assign(location=location_label(name)) for name, model in models.items()
    )
    rows = rows.reset_index(drop=True)
    cells = rows.assign(text=with_interval(rows, "value", ".2f")).set_index(["location", "state"])

    def columns(headings: dict[str, str]) -> dict[str, pd.Series]:
        return {heading: cells.loc[cells["parameter"] == name, "text"] for name, heading in headings.items()}

    laws, shares = columns(LAW_HEADINGS), columns(SHARE_HEADINGS)
    names = next(iter(laws.values())).index.to_frame()
    labels = {"Location": names["location"], "Saccades": names["state"]}
    yield table("Fitted laws", f"Stable laws in the S0 parametrisation. {INTERVALS}", labels, laws)
    caption = f"The threshold parts short from long saccades. Horizontal is within 11 degrees. {INTERVALS}"
    yield table("Kinds of saccade", caption, {"Location": names["location"].drop_duplicates()}, shares)
