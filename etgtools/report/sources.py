"""What each source of fixations is, in words."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from etgtools.report.tables import in_words
from etgtools.results import StudyResults
from gazemodel.scoring.relaxation import CENTRE_CHANCE, HORIZON_CHANCE, UNIFORM_CHANCE
from gazemodel.scoring.trials import PEOPLE
from gazemodel.simulation.comparison import ComparisonSettings

MEANINGS = {
    PEOPLE: "The participants.",
    HORIZON_CHANCE: "People's fixations kept at their height and moved sideways at random.",
    CENTRE_CHANCE: "The centre bias: people's fixations turned about the centre at random.",
    UNIFORM_CHANCE: "Points spread evenly over the scene.",
}
ORIGINS = {"G": "learned over all locations", "S": "learned at the location", "U": "uniform"}
TEXT_SOURCES = {"detector": "text from the detector", "mask": "text from the mask itself"}


def known_sources(results: StudyResults) -> pd.DataFrame:
    return results.analyses.get("sources", ComparisonSettings().sources())


def source_meanings(results: StudyResults) -> dict[str, str]:
    return MEANINGS | {row.source: _meaning(row) for row in known_sources(results).fillna("").itertuples()}


def drafted_masks(results: StudyResults) -> Iterator[str]:
    if names := [name for name, location in results.locations.items() if location.mask_is_drafted]:
        where = in_words(names) if len(names) < 5 else f"{len(names)} locations"
        yield (
            f"The text mask of {where} began as a text detector's draft, so it is no independent truth for "
            "models that use that detector, and favours them."
        )


def _meaning(row: Any) -> str:
    if row.kind == "map":
        return "Your own saliency map; fixations fall on it in proportion to its values."
    if row.kind == "itti-koch":
        return "Saliency alone, read by winner-take-all, with nothing learned (Itti et al., 1998)."
    origins = ORIGINS if row.is_learned else ORIGINS | dict.fromkeys("GS", "from your model file")
    if row.kind == "fitted":
        fitted = "fitted to people's fixations by maximum likelihood" if row.is_learned else origins["G"]
        parts = [f"The pull of each cue and the movements are {fitted}"]
    else:
        parts = [f"Amplitudes {origins[row.amplitudes]}", f"directions {origins[row.angles]}"]
        parts.append(
            f"rewarded at each fixation by {TEXT_SOURCES[row.reward]}" if row.reward else "no reward"
        )
    parts.append(f"sees {TEXT_SOURCES[row.sight]} from afar" if row.sight else "sees no text from afar")
    return "; ".join(filter(None, [*parts, row.changes])) + "."
