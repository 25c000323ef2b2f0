"""How the task changes where people look and for how long (Lipps 2004, 4.6)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scoring.statistics import (
    FEW_PAIRS,
    jackknife_values,
    mean_interval,
    summarise,
    why_no_interval,
)
from gazemodel.scoring.trials import Tables, durations_ms, labels

DURATION_EDGES_MS = np.append(np.arange(0, 1501, 50), np.inf)
PERMUTATIONS = 9999
COMPONENTS = 3
BETWEEN_PARTICIPANTS = "between participants"
BETWEEN_TASKS = "between tasks"
SIMILARITY_COLUMNS = [
    "location",
    "measure",
    "comparison",
    "task",
    "mean",
    "ci_low",
    "ci_high",
    "participants",
    "p_value",
    "basis",
    "note",
]
PCA_COLUMNS = ["location", "participant", "task", "component", "score", "explained_share", "basis"]


def analyse_tasks(
    fixations: pd.DataFrame, region_metrics: pd.DataFrame | None = None, seed: int = 0
) -> Tables:
    """How the task changes fixation durations and the regions looked at.

    The histogram has bins of 50 ms. `basis` says whether the vectors are shares of dwell or, without
    durations, of fixations. Their intervals come from a jackknife over participants. The test shuffles task
    labels within each participant, or among those who did one task, so with n participants and two tasks p
    cannot fall much below 2/2^n.

    Parameters
    ----------
    fixations
        A fixation table with a column `task`, of any number of locations.
    region_metrics
        That table of `analyse_regions`. Without it only durations are compared.
    seed
        Of the random draws in the test.

    Returns
    -------
    `task_durations` and `task_duration_histogram`, then `task_similarity` and `task_pca`.

    Examples
    --------
    >>> tables = analyse_tasks(fixations, analyse_regions(fixations, regions, scene)["region_metrics"])
    """
    tables = fixation_durations(fixations)
    if region_metrics is None:
        return tables
    similarity, pca = [], []
    for location, metrics in region_metrics.groupby("location", sort=False, dropna=False):
        shares, basis = share_vectors(metrics)
        similarity.append(task_similarity(shares, seed).assign(location=location, basis=basis))
        pca.append(principal_components(shares).assign(location=location, basis=basis))
    return tables | {
        "task_similarity": pd.concat(similarity or [pd.DataFrame()], ignore_index=True).reindex(
            columns=SIMILARITY_COLUMNS
        ),
        "task_pca": pd.concat(pca or [pd.DataFrame()], ignore_index=True).reindex(columns=PCA_COLUMNS),
    }


def fixation_durations(fixations: pd.DataFrame) -> Tables:
    """Durations of all fixations, mapped or not. The histogram's last bin has no upper end."""
    table = labels(fixations, ["participant", "task"]).assign(duration_ms=durations_ms(fixations))
    by_task = table.groupby("task", sort=False)["duration_ms"]
    pooled = by_task.agg(fixations="count", mean_ms="mean", median_ms="median", sd_ms="std")
    people = summarise(table, "duration_ms", ["task"], bounds=(0, np.inf))
    summary = pooled.reset_index().merge(people.rename(columns={"duration_ms": "participant_mean_ms"}))
    summary["note"] = np.where(summary["fixations"] == 0, "durations are missing", why_no_interval(summary))
    timed = pooled.index[pooled["fixations"] > 0]
    counts = [np.histogram(by_task.get_group(task).dropna(), DURATION_EDGES_MS)[0] for task in timed]
    histogram = pd.DataFrame(
        {
            "task": timed.repeat(len(DURATION_EDGES_MS) - 1),
            "from_ms": np.tile(DURATION_EDGES_MS[:-1], len(timed)),
            "to_ms": np.tile(np.append(DURATION_EDGES_MS[1:-1], np.nan), len(timed)),
            "fixations": np.ravel(counts).astype(int),
            "share": np.ravel([count / max(count.sum(), 1) for count in counts]),
        }
    )
    return {"task_durations": summary, "task_duration_histogram": histogram}


def share_vectors(metrics: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """One location's shares, a row per participant and task and a column per region, and their basis.

    They are shares of dwell time, or of fixations if any trial lacks durations. Only the fixations that
    `analyse_regions` matched between the tasks count, or a shorter task would differ by being noisier.
    """
    if "matched_fixations" not in metrics:
        raise InputError('`region_metrics` has no column "matched_fixations"; make it with `analyse_regions`')
    timed = metrics.loc[metrics["trial_fixations"] > 0, "dwell_share"].notna().all()
    basis, column = ("dwell_share", "matched_dwell_ms") if timed else ("fixation_share", "matched_fixations")
    keys = labels(metrics, ["participant", "task", "region"]).assign(amount=metrics[column].to_numpy(float))
    amounts = keys.groupby(["participant", "task", "region"], sort=False)["amount"].sum().unstack()
    return amounts.div(amounts.sum(axis=1), axis=0).dropna(), basis


def task_similarity(shares: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Mean distance and correlation of share vectors between participants and between tasks.

    Between tasks, a participant is compared with themself, or with others if nobody did two tasks.
    `p_value` asks whether people on the same task are more alike than shuffled task labels make them.
    """
    from scipy.spatial.distance import cdist

    if shares.empty:
        return pd.DataFrame({"note": ["no fixation lies on the picture"]})
    who, _ = pd.factorize(shares.index.get_level_values("participant"))
    task, names = pd.factorize(shares.index.get_level_values("task"))
    others, same_task = who[:, None] != who, task[:, None] == task
    own = ~others & ~same_task
    comparisons = [
        (BETWEEN_PARTICIPANTS, name, others & same_task & (task == n)) for n, name in enumerate(names)
    ]
    comparisons += [
        (f"{BETWEEN_PARTICIPANTS}, all tasks", "", others & same_task),
        (BETWEEN_TASKS, "", own if own.any() else ~same_task),
    ]
    measures = {"distance": cdist(shares, shares), "correlation": 1 - cdist(shares, shares, "correlation")}
    rows = []
    for measure, values in measures.items():
        bounds, unlike = ((0, np.sqrt(2)), values) if measure == "distance" else ((-1, 1), -values)
        for comparison, name, pairs in comparisons:
            row = {"measure": measure, "comparison": comparison, "task": name}
            rows.append(row | _mean_over_pairs(values, pairs & ~np.isnan(values), who, bounds))
        rows[-2] |= _permutation_test(unlike, who, task, seed)
        if len(names) == 1:
            rows[-1]["note"] = rows[-2]["note"] = "there is only one task"
    return pd.DataFrame(rows)


def _mean_over_pairs(
    values: Array, pairs: Array, who: Array, bounds: tuple[float, float]
) -> dict[str, object]:
    """Pairs share people, so the interval comes from leaving out one participant at a time."""
    first, second = np.nonzero(pairs)
    if not len(first):
        return {"participants": 0, "note": "there is no pair to compare"}
    people, pseudo = jackknife_values(values[first, second], np.ones(len(first)), who[first], who[second])
    mean, low, high = mean_interval(pseudo, bounds)
    note = FEW_PAIRS if np.isnan(low) else ""
    return {"mean": mean, "ci_low": low, "ci_high": high, "participants": len(people), "note": note}


def _permutation_test(unlike: Array, who: Array, task: Array, seed: int) -> dict[str, object]:
    others = (who[:, None] != who) & ~np.isnan(unlike)
    same_task = task[:, None] == task
    if not (others & same_task).any() or not (others & ~same_task).any():
        return {"p_value": np.nan}
    unlike, counted = np.where(others, unlike, 0), others.astype(float)

    def mean_within_tasks(labellings: Array) -> Array:
        members = np.stack([labellings == n for n in range(task.max() + 1)]).astype(float)
        total, count = (((members @ matrix) * members).sum(axis=(0, 2)) for matrix in (unlike, counted))
        return total / np.where(count > 0, count, np.nan)

    shuffled = np.concatenate([mean_within_tasks(batch) for batch in _shuffles(who, task, seed)])
    gaps = shuffled - mean_within_tasks(task[None])
    p_value = float((1 + (gaps <= 1e-12).sum()) / (1 + PERMUTATIONS))
    if p_value > 0.05 and (gaps > 1e-12).any() and not (gaps < -1e-12).any():
        return {"p_value": p_value, "note": "with so few participants, p cannot be any lower"}
    return {"p_value": p_value}


def _shuffles(who: Array, task: Array, seed: int) -> Iterator[Array]:
    """Task labels shuffled within each participant; those with one task swap labels with each other."""
    random = np.random.default_rng(seed)
    blocks = np.where(np.bincount(who)[who] > 1, who, -1)
    order = np.argsort(blocks, kind="stable")
    for batch in np.array_split(np.arange(PERMUTATIONS), 10):
        shuffled = np.empty((len(batch), len(task)), int)
        shuffled[:, order] = task[np.argsort(blocks + random.random(shuffled.shape), axis=1)]
        yield shuffled


def principal_components(shares: pd.DataFrame) -> pd.DataFrame:
    """Each share vector's score on the first three components, of those that have any variance."""
    vectors = shares.to_numpy()
    count = (
        min(COMPONENTS, np.linalg.matrix_rank(vectors - vectors.mean(axis=0), 1e-9)) if len(shares) > 1 else 0
    )
    if not count:
        return pd.DataFrame()
    left, spreads, axes = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    # Two regions load equally, and rounding alone would then choose an axis's sign.
    signs = np.sign(axes[range(count), np.abs(axes[:count]).round(9).argmax(axis=1)])
    return (
        shares.index.repeat(count)
        .to_frame(index=False)
        .assign(
            component=np.tile(np.arange(count) + 1, len(shares)),
            score=((left * spreads)[:, :count] * signs).ravel(),
            explained_share=np.tile(spreads[:count] ** 2 / (spreads @ spreads), len(shares)),
        )
    )
