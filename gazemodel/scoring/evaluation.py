"""Every score of people and models at one location, and the same pooled over locations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scoring.comparison import compare_location, summarise_comparison
from gazemodel.scoring.relaxation import CHANCES, RelaxationMap, score_location, score_tables
from gazemodel.scoring.trials import PEOPLE, Tables


@dataclass(frozen=True)
class Evaluation:
    """One location's pieces of the pooled tables."""

    curves: pd.DataFrame
    comparison: Tables


def evaluate(
    sources: Mapping[str, pd.DataFrame],
    scene: Scene,
    mask: Array | None,
    zones: RelaxationMap | None,
    name: str,
    with_people: bool = True,
) -> Evaluation:
    """Hit rates need the `zones` of the `mask`, and comparing scanpaths needs the scene's width in degrees.

    Each simulated observer has the name of the person whom it stands in for. Without `with_people`, the
    people serve only as the models' measure, and get no rows of their own.
    """
    scored = {source: table for source, table in sources.items() if with_people or source != PEOPLE}
    curves = score_location(zones, scored, name, True) if zones and scored else pd.DataFrame()
    if scene.width_deg is None or not scored:
        return Evaluation(curves, {})
    return Evaluation(curves, compare_location(sources, scene, mask, name, paired=True, only=scored))


def joined_evaluation(parts: Sequence[Evaluation]) -> Evaluation:
    """What `evaluate` gives for all of a location's sources, from its parts for some of them each."""
    curves = pd.concat([part.curves for part in parts if len(part.curves)] or [pd.DataFrame()])
    if len(curves):
        curves = curves.sort_values("source", key=lambda names: names.isin(CHANCES), kind="stable")
    comparison = {
        name: pd.concat([part.comparison[name] for part in parts if part.comparison], ignore_index=True)
        for name in parts[0].comparison
    }
    return Evaluation(curves.reset_index(drop=True), comparison)


def pool_evaluations(parts: Sequence[Evaluation]) -> Tables:
    """The tables of scores and comparisons, each by the name of its file."""
    tables = summarise_comparison([part.comparison for part in parts])
    curves = [part.curves for part in parts if len(part.curves)]
    return tables | (score_tables(pd.concat(curves)) if curves else {})
