"""Saccade amplitudes of people and models: histograms, CCDFs and tests (Clavelli 2014, 4.2)."""

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scoring.sources import gaps_to_people, with_overall
from gazemodel.scoring.statistics import compare_means
from gazemodel.scoring.trials import OVERALL, PEOPLE, joined_notes

SIGNIFICANCE = 0.05
DECILES = np.arange(1, 10) / 10
DISTRIBUTION_COLUMNS = ["location", "source", "from_deg", "to_deg", "saccades", "share", "ccdf"]
TEST_COLUMNS = [
    "location",
    "source",
    "saccades",
    "median_deg",
    "median_gap_deg",
    "ci_low",
    "ci_high",
    "p_value",
    "test",
    "ks",
    "ks_p",
    "mann_whitney_p",
    "ks_passed_share",
    "mann_whitney_passed_share",
    "note",
]


def amplitude_distribution(amplitudes: pd.DataFrame) -> pd.DataFrame:
    """Saccades in bins of one degree. `ccdf` is the share that reach at least `from_deg`."""
    rows = []
    for keys, sizes_deg in with_overall(amplitudes, "amplitude_deg")[0].groupby(
        ["location", "source"], sort=False
    )["amplitude_deg"]:
        counts = np.bincount(sizes_deg.to_numpy().astype(int))
        shares, ccdf = counts / len(sizes_deg), counts[::-1].cumsum()[::-1] / len(sizes_deg)
        rows += [
            (*keys, n, n + 1, *values) for n, values in enumerate(zip(counts, shares, ccdf, strict=True))
        ]
    return pd.DataFrame(rows, columns=DISTRIBUTION_COLUMNS)


def amplitude_tests(amplitudes: pd.DataFrame) -> pd.DataFrame:
    """Each source against people, per location and overall. Every test is over participants.

    `median_gap_deg` compares their medians. The overall row also gives the share of locations where the
    tests of the whole distribution find no difference.
    """
    by = ["location", "source"]
    amplitudes, ground = with_overall(amplitudes, "amplitude_deg")
    cells = amplitudes.groupby([*by, "stratum", "participant"], sort=False)["amplitude_deg"]
    sizes = amplitudes.groupby(by, sort=False)["amplitude_deg"].agg(saccades="size", median_deg="median")
    tests = gaps_to_people(cells.median().reset_index(), "amplitude_deg", by).join(sizes, on=by)
    if len(shapes := _distribution_tests(amplitudes)):
        tests = tests.merge(shapes, how="left", on=by)
    tests = tests.rename(columns={"difference": "median_gap_deg"}).reindex(columns=TEST_COLUMNS)
    overall = tests["location"] == OVERALL
    alone = ~tests["location"].isin(tests.loc[tests["source"] == PEOPLE, "location"])
    why = tests["note"].mask(alone, "people made no saccade").to_numpy(str)
    tests["note"] = joined_notes(np.where(overall, ground, ""), why)
    for name in ("ks", "mann_whitney"):
        p_values = tests.loc[~overall, f"{name}_p"].dropna()
        passed = (p_values >= SIGNIFICANCE).groupby(tests["source"]).mean()
        tests[f"{name}_passed_share"] = tests["source"].map(passed).where(overall)
    return tests


def _distribution_tests(amplitudes: pd.DataFrame) -> pd.DataFrame:
    """The thesis's Kolmogorov-Smirnov and Mann-Whitney tests, with the participant as their unit.

    One person's saccades resemble each other, so tests that count saccades find differences everywhere.
    Mann-Whitney's becomes a t-test of participants' mean ranks. Kolmogorov-Smirnov's becomes t-tests of
    their shares of saccades below each decile, joined by Simes's rule.
    """
    by, distances, parts = ["location", "source"], [], []
    groups = amplitudes.groupby(by, sort=False).indices
    sizes_deg = amplitudes["amplitude_deg"].to_numpy()
    cells = amplitudes.groupby(["stratum", "participant"]).ngroup().to_numpy()
    for (location, source), own in groups.items():
        if source == PEOPLE or (theirs := groups.get((location, PEOPLE))) is None:
            continue
        own, theirs = (rows[np.argsort(sizes_deg[rows])] for rows in (own, theirs))  # Quicker to search for.
        ordered = [sizes_deg[own], sizes_deg[theirs]]
        below = [[_share_below(side, values) for side in ordered] for values in ordered]
        distances.append((location, source, _largest_gap(*ordered)))
        for side, rows in enumerate((own, theirs)):
            ranks = np.mean(below[side], axis=0)  # Both sources count alike, whatever their numbers.
            _, firsts, cell = np.unique(cells[rows], return_index=True, return_inverse=True)
            columns = [ranks, *(ranks <= decile for decile in DECILES)]
            means = np.array([np.bincount(cell, column) for column in columns]) / np.bincount(cell)
            keys = np.broadcast_arrays(len(distances), side, np.arange(len(columns))[:, None], rows[firsts])
            parts.append(np.reshape([*keys, means], (5, -1)))
    if not parts:
        return pd.DataFrame()
    pair, side, column, row, value = np.concatenate(parts, axis=1)
    table = amplitudes.iloc[row.astype(int)].assign(pair=pair, column=column, value=value)
    tests = compare_means(table[side == 0], table[side == 1], "value", ["pair", "column"], strata="stratum")
    p_values = tests["p_value"].to_numpy().reshape(len(distances), -1)
    simes = np.sort(p_values[:, 1:], axis=1) * len(DECILES) / np.arange(1, len(DECILES) + 1)
    return pd.DataFrame(distances, columns=[*by, "ks"]).assign(
        ks_p=np.fmin.reduce(simes, axis=1).clip(max=1), mann_whitney_p=p_values[:, 0]
    )


def _share_below(ordered: Array, values: Array) -> Array:
    """Ties count half."""
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (2 * len(ordered))


def _largest_gap(a: Array, b: Array) -> float:
    both = np.concatenate([a, b])
    return np.abs(a.searchsorted(both, "right") / len(a) - b.searchsorted(both, "right") / len(b)).max()
