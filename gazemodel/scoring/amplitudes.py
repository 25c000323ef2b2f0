"""Saccade amplitudes of people and models: histograms, CCDFs and tests (Clavelli 2014, 4.2)."""

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scoring.statistics import compare_means, rank_sum_p
from gazemodel.scoring.trials import OVERALL, PEOPLE, with_overall

SIGNIFICANCE = 0.05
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
    for keys, sizes_deg in with_overall(amplitudes).groupby(["location", "source"], sort=False)[
        "amplitude_deg"
    ]:
        counts = np.bincount(sizes_deg.to_numpy().astype(int))
        shares, ccdf = counts / len(sizes_deg), counts[::-1].cumsum()[::-1] / len(sizes_deg)
        rows += [
            (*keys, n, n + 1, *values) for n, values in enumerate(zip(counts, shares, ccdf, strict=True))
        ]
    return pd.DataFrame(rows, columns=DISTRIBUTION_COLUMNS)


def amplitude_tests(amplitudes: pd.DataFrame) -> pd.DataFrame:
    """Each source against people, per location and overall.

    Kolmogorov-Smirnov and Mann-Whitney take saccades as independent; the overall row also gives the
    share of locations where they find no difference. `median_gap_deg` compares participants' medians.
    """
    by, rows = ["location", "source"], []
    amplitudes = with_overall(amplitudes)
    sizes = {keys: group.to_numpy() for keys, group in amplitudes.groupby(by, sort=False)["amplitude_deg"]}
    medians = amplitudes.groupby([*by, "participant"])["amplitude_deg"].median().reset_index(by)
    medians = dict(iter(medians.groupby(by)["amplitude_deg"]))
    for (location, source), sizes_deg in sizes.items():
        row = {"saccades": len(sizes_deg), "median_deg": np.median(sizes_deg), "note": ""}
        if (location, PEOPLE) not in sizes:
            row["note"] = "people made no saccade"
        elif source != PEOPLE:
            gap = compare_means(medians[location, source], medians[location, PEOPLE])
            row |= (
                gap._asdict()
                | {"median_gap_deg": gap.difference}
                | _pooled_tests(sizes_deg, sizes[location, PEOPLE])
            )
            row["note"] = "an interval needs two participants" if np.isnan(gap.ci_low) else ""
        rows.append({"location": location, "source": source} | row)
    tests = pd.DataFrame(rows, columns=TEST_COLUMNS)
    overall = tests["location"] == OVERALL
    for name in ("ks", "mann_whitney"):
        p_values = tests.loc[~overall, f"{name}_p"].dropna()
        passed = (p_values >= SIGNIFICANCE).groupby(tests["source"]).mean()
        tests[f"{name}_passed_share"] = tests["source"].map(passed).where(overall)
    return tests


def _pooled_tests(a: Array, b: Array) -> dict[str, float]:
    from scipy.stats import ks_2samp

    ks = ks_2samp(a, b, method="exact" if len(a) * len(b) <= 2500 else "asymp")
    return {"ks": ks.statistic, "ks_p": ks.pvalue, "mann_whitney_p": rank_sum_p(a, b)}
