"""Every score of people and models at one location, and the same pooled over locations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scene import Scene
from gazemodel.scoring.comparison import compare_location, summarise_comparison
from gazemodel.scoring.relaxation import RelaxationMap, score_location, summarise_scores
from gazemodel.scoring.trials import PEOPLE, Tables


@dataclass(frozen=True)
class Evaluation:
    """One location's pieces of the pooled tables."""

    curves: pd.DataFrame
    curves_by_task: dict[str, pd.DataFrame]
    comparison: Tables


def evaluate(sources: Mapping[str, pd.DataFrame], scene: Scene, mask: Array | None, name: str) -> Evaluation:
    """Hit rates need a `mask`, and the comparison of scanpaths needs the scene's width in degrees."""
    people, curves, by_task = sources[PEOPLE], pd.DataFrame(), {}
    if mask is not None:
        relaxation = RelaxationMap(mask, scene)
        curves = score_location(relaxation, sources, name)
        for task in people["task"].dropna().unique() if "task" in people else []:
            doing_it = {source: table[table["task"] == task] for source, table in sources.items()}
            is_only_task = (people["task"] == task).all()
            by_task[task] = curves if is_only_task else score_location(relaxation, doing_it, name)
    comparison = {} if scene.width_deg is None else compare_location(sources, scene, mask, name)
    return Evaluation(curves, by_task, comparison)


def pool_evaluations(parts: Sequence[Evaluation]) -> Tables:
    """The tables of scores and comparisons, each by the name of its file."""
    tables, scored = (
        summarise_comparison([part.comparison for part in parts]),
        [p for p in parts if len(p.curves)],
    )
    if scored:
        curves = pd.concat([part.curves for part in scored], ignore_index=True)
        tables |= {"scores": summarise_scores(curves), "scores_by_participant": curves}
    by_task = [part.curves_by_task for part in scored]
    if len(tasks := dict.fromkeys(task for location in by_task for task in location)) > 1:
        scores = {task: summarise_scores(pd.concat(p[task] for p in by_task if task in p)) for task in tasks}
        tables["scores_by_task"] = (
            pd.concat(scores, names=["task"]).reset_index("task").reset_index(drop=True)
        )
    return tables
