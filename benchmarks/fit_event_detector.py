"""Choose the limits of the default event detector, and print its cross-validated agreement with coders.

    python -m benchmarks.fit_event_detector FOLDER [--head-fixed giw]

FOLDER holds SET/RATE/TRIAL.csv, each as in event_agreement.py. The rates `30hz` and `60hz` are used, and
`native` gives further 30 Hz copies that start at other samples. The edges of saccades are fitted by logistic
regression. The other limits are drawn at random from RANGES, and the geometric mean of the best draws is
chosen: first for saccades, then for pursuit. Every set and rate counts alike. For the printed figures, each
trial is scored with weights and limits that were chosen without it.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from etgtools.events import EventSettings
from etgtools.events.dispersion import (
    MIN_FIXATION_MS,
    DispersionLimits,
    edge_features,
    find_fixations,
    steady_runs,
)
from etgtools.events.pursuit import PursuitLimits, split_pursuit
from etgtools.events.spans import long_enough, split_at_gaps
from etgtools.events.trace import Trace, runs, samples_within
from gazemodel.arrays import Array

DRAWS, BEST_DRAWS = 200, 8
PHASES = (0.25, 0.5, 0.75)
RANGES: dict[type, dict[str, tuple[float, float]]] = {
    DispersionLimits: {
        "part_noise_times": (3, 8),
        "part_least_deg": (0.1, 0.5),
        "join_noise_times": (3, 8),
        "join_least_deg": (0.1, 0.5),
        "slow_deg_s": (25, 80),
    },
    PursuitLimits: {
        "noise_times": (10, 25),
        "least_deg": (0.8, 1.6),  # A fixating eye drifts by up to about a degree, at a degree a second.
        "least_deg_s": (1, 1.6),
        "agreement": (1, 3),
        "context_ms": (1500, 6000),
        "bend_deg": (0.2, 0.6),
    },
}


@dataclass(frozen=True, eq=False)
class LabelledTrial:
    data_set: str
    name: str
    rate: str
    trace: Trace
    labels: Array
    head_fixed: bool
    reported: bool


def read_trials(folder: Path, head_fixed: list[str]) -> list[LabelledTrial]:
    trials = []
    for path in sorted(folder.glob("*/*/*.csv")):
        (data_set, rate), table = path.parts[-3:-1], pd.read_csv(path)
        copies, time_ms = [table], table["time_ms"].to_numpy()
        if rate == "native":
            ticks = (np.arange(time_ms[0] + phase * 1000 / 30, time_ms[-1], 1000 / 30) for phase in PHASES)
            copies = [table.iloc[np.unique(np.searchsorted(time_ms, one))] for one in ticks]
        for copy in copies:
            labels = copy.filter(like="label_").iloc[:, 0].fillna("").to_numpy(str)
            names = data_set, path.stem, rate.replace("native", "30hz")
            trials.append(
                LabelledTrial(*names, Trace.of(copy), labels, data_set in head_fixed, rate != "native")
            )
    return trials


def tally(trial: LabelledTrial, spans: Array, kinds: list[str]) -> Array:
    """The four cells of the samples' confusion table, then the events that match and all events."""
    known, labelled = trial.labels != "", np.isin(trial.labels, kinds)
    found = np.zeros(len(known), bool)
    found[samples_within(spans)[0]] = True
    true, spans = runs(labelled, labelled[1:])[:, None], spans[known[spans.sum(axis=1) // 2]]
    shared = np.minimum(true[..., 1], spans[:, 1]) - np.maximum(true[..., 0], spans[:, 0]) + 1
    whole = np.maximum(true[..., 1], spans[:, 1]) - np.minimum(true[..., 0], spans[:, 0]) + 1
    cells = np.bincount((2 * labelled + found)[known], minlength=4)
    return np.append(cells, [(2 * shared >= whole).any(axis=1).sum(), len(true) + len(spans)])


def kappa_and_f1(tallies: Array) -> Array:
    neither, false, missed, both, hits, events = np.moveaxis(tallies.astype(float), -1, 0)
    chance = (neither + false) * (false + both) + (neither + missed) * (missed + both)
    return np.array([2 * (both * neither - false * missed) / chance, 2 * hits / events])


def steady_spans(trial: LabelledTrial, limits: DispersionLimits) -> Array:
    spans = find_fixations(trial.trace, EventSettings(), MIN_FIXATION_MS, limits)
    return long_enough(trial.trace, split_at_gaps(trial.trace, spans), MIN_FIXATION_MS)


def fit_edges(trials: list[LabelledTrial]) -> Callable[[str | None], dict[str, Any]]:
    """Returns a function that fits the weights for both edges without the named trial."""
    middle = DispersionLimits(**{name: np.sqrt(a * b) for name, (a, b) in RANGES[DispersionLimits].items()})
    parts = []
    for trial in trials:
        spans, noise_deg = steady_runs(trial.trace, middle)
        spans = long_enough(trial.trace, spans, MIN_FIXATION_MS)
        for edges, inward, edge in zip(spans.T, (1, -1), ("onset_weights", "offset_weights"), strict=True):
            features, possible = edge_features(trial.trace, edges, inward, noise_deg)
            names = {"edge": edge, "group": trial.data_set + trial.rate, "trial": trial.name}
            parts.append(pd.DataFrame(features).assign(label=trial.labels[edges], **names)[possible])
    table = pd.concat(parts).query("label != ''")

    @cache
    def fitted(left_out: str | None) -> dict[str, Any]:
        weights = {}
        for edge, rows in table[table["trial"] != left_out].groupby("edge"):
            model = LogisticRegression(C=1000, fit_intercept=False, solver="newton-cholesky")
            moving = ~rows["label"].isin(["fixation", "pursuit"])
            model.fit(
                rows.select_dtypes(float), moving, 100 / rows.groupby("group")["label"].transform("size")
            )
            weights[edge] = tuple(model.coef_[0].round(2).tolist())
        return weights

    return fitted


def search(
    kind: type, trials: list[LabelledTrial], score: Callable[[LabelledTrial, Any], Array]
) -> Callable[[str | None], Any]:
    """Try every draw on every trial. Returns a function that chooses limits without the named trial."""
    names, bounds = list(RANGES[kind]), np.log(list(RANGES[kind].values())).T
    draws = np.random.default_rng(0).uniform(*bounds, (DRAWS, len(names)))

    def limits_of(logs: Array) -> Any:
        return kind(**{name: float(f"{value:.2g}") for name, value in zip(names, np.exp(logs), strict=True)})

    tallies = np.array([[score(trial, limits) for limits in map(limits_of, draws)] for trial in trials])
    groups = pd.factorize(pd.Series([(trial.data_set, trial.rate) for trial in trials]))[0]

    def chosen(left_out: str | None) -> Any:
        used = np.array([trial.name != left_out for trial in trials])
        pooled = np.array([tallies[used & (groups == group)].sum(axis=0) for group in set(groups)])
        return limits_of(draws[np.argsort(-kappa_and_f1(pooled).mean(axis=(0, 1)))[:BEST_DRAWS]].mean(axis=0))

    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--head-fixed", nargs="*", default=[], help="sets whose gaze moves with the head")
    arguments = parser.parse_args()
    trials = read_trials(arguments.folder, arguments.head_fixed)

    def fixations(trial: LabelledTrial, spans: Array, limits: PursuitLimits) -> Array:
        rests = spans if trial.head_fixed else split_pursuit(trial.trace, spans, None, limits)[0]
        return tally(trial, rests, ["fixation"])

    def steady(trial: LabelledTrial, limits: DispersionLimits) -> Array:
        return steady_spans(trial, replace(limits, **edges(trial.name)))

    edges = fit_edges(trials)
    parting = search(
        DispersionLimits, trials, lambda t, limits: tally(t, steady(t, limits), ["fixation", "pursuit"])
    )
    spans = {trial: steady(trial, parting(trial.name)) for trial in trials}
    in_world = [trial for trial in trials if not trial.head_fixed]
    glides = search(PursuitLimits, in_world, lambda trial, limits: fixations(trial, spans[trial], limits))
    print(
        replace(parting(None), **edges(None)),
        glides(None),
        "kappa / event F1, each trial left out in turn:",
        sep="\n",
    )
    rows = {
        (t.data_set, t.rate, t.name): fixations(t, spans[t], glides(t.name)) for t in trials if t.reported
    }
    for (data_set, rate), pooled in pd.DataFrame(rows).T.groupby(level=[0, 1]).sum().iterrows():
        print("{} {}: {:.3f} / {:.3f}".format(data_set, rate, *kappa_and_f1(pooled.to_numpy())))


if __name__ == "__main__":
    main()
