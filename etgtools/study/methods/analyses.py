"""What was done with regions, tasks, searches, maps and groups."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from etgtools.events.pupil import MARGIN_MS
from etgtools.report.tables import counted, in_words
from etgtools.results import StudyResults
from etgtools.study.definition import AnalysisOptions
from gazemodel.scoring.trials import Tables


def regions(tables: Tables, asked: AnalysisOptions) -> Iterator[str]:
    if "region_metrics" in tables:
        margin = f", or else to the nearest within {asked.region_margin_deg:g}°" * bool(
            asked.region_margin_deg
        )
        where = counted(tables["region_metrics"]["location"].nunique(), "location")
        yield f"At the {where} with regions, a fixation was assigned to the smallest that held it{margin}."
        yield "Times to the first fixation are restricted means, which count the trials that had none."
    if tables.get("task_similarity", pd.DataFrame({"p_value": []}))["p_value"].notna().any():
        yield "Tasks were compared by a permutation test, on trials cut to equal numbers of fixations."


def search(tables: Tables, untimed: int) -> Iterator[str]:
    """`untimed` trials had a target, but their location gave no search times."""
    if "search_trials" in tables:
        reasons = Counter(filter(None, tables["search_trials"]["excluded"]))
        reasons += Counter({"their location has no usable regions": untimed})
        left_out = in_words([f"{count} ({reason})" for reason, count in reasons.items()] or ["none"])
        yield (
            "Search times were split at the first fixation on the target (Lipps, 2004); of "
            f"{counted(len(tables['search_trials']) + untimed, 'trial')} we left out {left_out}. Trials that "
            "ended before the target was found were censored, and times are Kaplan-Meier restricted means."
        )


def maps(tables: Tables, asked: AnalysisOptions) -> Iterator[str]:
    if "map_scores" in tables:
        patch = f"as the mean within {asked.patch_radius_deg:g}° of" if asked.patch_radius_deg else "at"
        yield (
            f"We scored {counted(tables['map_scores']['map'].nunique(), 'map')} of image features, following "
            f"Lipps (2004), read {patch} each "
            f"fixation{', weighted by its duration' if asked.weight_by_duration else ''}."
        )


def groups(results: StudyResults) -> Iterator[str]:
    tables = results.analyses
    if "contrasts" in tables:
        factors = in_words(tables["contrasts"]["factor"].unique())
        yield (
            f"We compared by {factors}, within each location and task, by t-tests over participants "
            "(paired where the design allowed) and Holm's adjustment within each family of measures."
        )
    if results.trials.filter(like="pupil_").count().any():
        yield f"Pupil size is the mean during fixations, without the {MARGIN_MS} ms around each blink."


def walks(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    if "picture_visits" in tables:
        yield (
            "On a walk, each fixation was given to the photograph that showed it best, and a visit was a "
            "run of fixations on one photograph."
        )
