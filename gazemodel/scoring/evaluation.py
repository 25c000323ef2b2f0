"""Every score of people and models at one location, and the same pooled over locations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scoring.comparison import compare_location, summarise_comparison
from gazemodel.scoring.relaxation import RelaxationMap, score_location, score_tables
from gazemodel.scoring.trials import Tables


@dataclass(frozen=True)
class Evaluation:
    """One location's pieces of the pooled tables."""

    curves: pd.DataFrame
    comparison: Tables


def evaluate(sources: Mapping[str, pd.DataFrame], scene: Scene, mask: Array | None, name: str) -> Evaluation:
    """Hit rates need a `mask`, and the comparison of scanpaths needs the scene's width in degrees.

    Each simulated observer has the name of the person whom it stands in for.
    """
    curves = (
        pd.DataFrame() if mask is None else score_location(RelaxationMap(mask, scene), sources, name, True)
    )
    comparison = {} if scene.width_deg is None else compare_location(sources, scene, mask, name, paired=True)
    return Evaluation(curves, comparison)


def pool_evaluations(parts: Sequence[Evaluation]) -> Tables:
    """The tables of scores and comparisons, each by the name of its file."""
    tables = summarise_comparison([part.comparison for part in parts])
    curves = [part.curves for part in parts if len(part.curves)]
    return tables | (score_tables(pd.concat(curves)) if curves else {})
