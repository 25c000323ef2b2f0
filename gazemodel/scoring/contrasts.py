"""Differences between groups, tasks or conditions, on every measure of the trials."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gazemodel.errors import InputError
from gazemodel.learning.directions import DIRECTION_BINS
from gazemodel.learning.shifts import scanpath_numbers
from gazemodel.scoring.regions import NO_REGION
from gazemodel.scoring.statistics import compare_levels, holm
from gazemodel.scoring.trials import OVERALL, TRIAL_KEYS, labels

GAZE, TEXT, REGIONS, MODEL, QUALITY = FAMILIES = ("gaze", "text", "regions", "model", "data quality")
GAZE_MEASURES = (
    *("mean_fixation_ms", "median_fixation_ms", "fixations_per_s", "mean_saccade_deg", "median_saccade_deg"),
    *("saccade_head_share", "head_turn_deg_per_s", "blinks_per_min", "pupil_mm", "pupil_px"),
    *("trial_ms", "fixations"),
)
QUALITY_MEASURES = (
    *("unmapped_share", "occluded_share", "outside_share", "lost_share", "precision_deg", "accuracy_deg"),
)
COLUMNS = [
    *("factor", "measure", "level_a", "level_b", "difference", "ci_low", "ci_high", "p_value"),
    *("p_unadjusted", "family", "location", "task", "participants", "test", "note"),
]
MOST_LEVELS = 12
SIGNIFICANCE = 0.05
LARGE_SHARE = (
    0.1  # So great a difference in what was lost matters even where the groups are too small to tell.
)


def contrast_trials(
    trials: pd.DataFrame,
    factors: Sequence[str],
    region_metrics: pd.DataFrame | None = None,
    saccades: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Test each two levels of each factor, between or within participants as the design has it.

    Levels are compared within each location and task, so that an uneven spread over those is not taken
    for a difference. Every test is over participants.

    Parameters
    ----------
    trials
        What `measure_trials` gave for any number of locations, with a column for each factor.
    factors
        Columns of `trials`, such as "group", "task" or "condition".
    region_metrics
        That table of `analyse_regions`, to compare the dwell on each region.
    saccades
        What `saccade_traits` gave, with each saccade's trial keys, to compare the model's parameters.

    Returns
    -------
    The rows of `contrasts.csv`: `level_a` minus `level_b` in the measure's own unit, with its 95% interval.
    `p_value` is adjusted by Holm's method within its `family`. The rows over all locations come first, then
    those for each location and for each task.

    Examples
    --------
    >>> contrasts = contrast_trials(measure_trials(fixations, scene), ["task"])
    """
    trials = trials.reset_index(drop=True).assign(**labels(trials, TRIAL_KEYS))
    values = pd.concat(_measures(trials, region_metrics, saccades), ignore_index=True).dropna()
    parts = []
    for factor in factors:
        levels = factor_levels(trials, factor)
        others = ["location"] if factor == "task" else ["location", "task"]
        design = trials[["participant", *others]].assign(
            level=levels, stratum=scanpath_numbers(trials, tuple(others))
        )
        table = values.join(design[levels != ""], on="row", how="inner").sort_values("level", kind="stable")
        splits = [[name] for name in others if table[name].nunique() > 1]
        for split in [[], *splits]:
            tests = compare_levels(table, "value", "level", [*split, "family", "measure"], strata="stratum")
            # Within one location or task, levels that never met there have nothing to say.
            tests = tests.dropna(subset="difference").assign(factor=factor, is_split=bool(split))
            adjusted = tests.groupby([*split, "family"], sort=False)["p_value"].transform(holm)
            everywhere = {"location": OVERALL, "task": ""}
            tests = tests.assign(**{name: word for name, word in everywhere.items() if name not in split})
            parts.append(tests.assign(p_value=adjusted, p_unadjusted=tests["p_value"]))
    if not parts:
        return pd.DataFrame(columns=COLUMNS)
    table = pd.concat(parts).sort_values("is_split", kind="stable", ignore_index=True)
    return table.rename(columns={"count": "participants"})[COLUMNS]


def factor_levels(table: pd.DataFrame, factor: str) -> pd.Series:
    """Each row's level as text; empty where it has none."""
    if factor not in table:
        raise InputError(f'there is no column "{factor}" to compare by')
    levels = labels(table, [factor])[factor]
    if (count := levels[levels != ""].nunique()) > MOST_LEVELS:
        raise InputError(
            f'"{factor}" has {count} different values, and at most {MOST_LEVELS} can be compared; '
            "add a column that puts them into groups, or fit a model to trials.csv"
        )
    return levels


def saccade_traits(saccades: pd.DataFrame, threshold_deg: float) -> pd.DataFrame:
    """For each saccade, values whose means are the parameters of a model that splits at `threshold_deg`.

    One person makes too few saccades to fit two stable laws to, so each law is compared by its centre and
    its spread. Being means, these do not change with the number of saccades.
    """
    amplitude_deg, bins = saccades["amplitude_deg"], saccades["direction_bin"]
    is_short = amplitude_deg <= threshold_deg
    traits = {"short_share": is_short.astype(float)}
    for kind, own_deg in {
        "short": amplitude_deg.where(is_short),
        "long": amplitude_deg.mask(is_short),
    }.items():
        traits[f"{kind}_mean_deg"] = own_deg
        traits[f"{kind}_spread_deg"] = (own_deg - own_deg.median()).abs()
    turn = np.cos(2 * np.pi * (bins - saccades["previous_bin"]) / DIRECTION_BINS)
    traits["horizontal_share"] = (bins % (DIRECTION_BINS // 2) == 0).astype(float)
    traits["direction_persistence"] = turn.where(saccades["previous_bin"] >= 0)
    return pd.DataFrame(traits)


def quality_warnings(contrasts: pd.DataFrame) -> list[str]:
    """A sentence for each measure of data quality in which two levels differ over all locations."""
    rows = contrasts[(contrasts["location"] == OVERALL) & (contrasts["task"] == "")]
    is_large = rows["measure"].str.endswith("_share") & (rows["difference"].abs() >= LARGE_SHARE)
    rows = rows[(rows["family"] == QUALITY) & ((rows["p_value"] < SIGNIFICANCE) | is_large)]
    return [
        f'by {row.factor}, "{row.level_a}" and "{row.level_b}" differ in {row.measure} by '
        f"{abs(row.difference):.2g}; their other differences may be due to data quality and not to behaviour"
        for row in rows.itertuples()
    ]


def _measures(
    trials: pd.DataFrame, region_metrics: pd.DataFrame | None, saccades: pd.DataFrame | None
) -> Iterator[pd.DataFrame]:
    """Tables of `row` (of the trials), `family`, `measure` and `value`."""

    def long(table: pd.DataFrame, family: str) -> pd.DataFrame:
        table = table.astype(float).rename_axis("row").melt(var_name="measure", ignore_index=False)
        return table.reset_index().assign(family=family)

    def rows_of(table: pd.DataFrame) -> pd.Index:
        keys = pd.MultiIndex.from_frame(trials[TRIAL_KEYS])
        return pd.Index(keys.get_indexer(pd.MultiIndex.from_frame(labels(table, TRIAL_KEYS))))

    yield long(trials.filter(GAZE_MEASURES), GAZE)
    yield long(trials.filter(regex=r"^hit_rate_\d"), TEXT)
    if region_metrics is not None:
        named = region_metrics[region_metrics["region"] != NO_REGION]
        timed = named["dwell_share"].notna().any()
        for name in ("dwell_share", "dwell_ms") if timed else ("fixation_share",):
            cells = {"measure": f"{name}: " + named["region"].astype(str), "value": named[name].astype(float)}
            yield pd.DataFrame(cells).assign(row=rows_of(named), family=REGIONS)
    if saccades is not None:
        traits = saccades.drop(columns=TRIAL_KEYS, errors="ignore")
        yield long(traits.groupby(rows_of(saccades)).mean(), MODEL)
    yield long(trials.filter(QUALITY_MEASURES), QUALITY)
