"""One row for each trial at a location, with what a mixed model or a contrast needs."""

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.fixations import OCCLUDED
from gazemodel.learning.shifts import mapped_points_px, numbers, saccades
from gazemodel.scene import Scene
from gazemodel.scoring.text_zones import RelaxationMap
from gazemodel.scoring.trials import (
    count_fixations,
    durations_ms,
    ended_before,
    first_rows,
    last_moments_ms,
    refuse_several_locations,
    trial_keys,
    trial_numbers,
)

PUPIL_COLUMNS = ("pupil_mm", "pupil_px")
LONGEST_PAUSE_MS = 1000
MS_PER_MIN = 60_000


def measure_trials(
    fixations: pd.DataFrame, scene: Scene, relaxation: RelaxationMap | None = None
) -> pd.DataFrame:
    """Fixation, saccade and text measures for each trial at one location.

    Parameters
    ----------
    fixations
        A fixation table of one location, in viewing order. Its columns `pupil_mm` or `pupil_px`, `blinks`,
        `head_turn_deg` and `saccade_head_deg` are summed up too, if it has them.
    scene
        The picture's size and projection. Saccades need its width in degrees.
    relaxation
        The zones around the text. Without them there are no counts on and off text.

    Returns
    -------
    The rows of `trials.csv`. Each column's name carries its unit, and what is unknown is NaN.

    Examples
    --------
    >>> trials = measure_trials(fixations, scene, RelaxationMap(mask, scene))
    """
    refuse_several_locations(fixations)
    trials, zero_ms = trial_numbers(fixations), np.nan_to_num(numbers(fixations, "trial_start_ms"))
    start_ms, firsts = numbers(fixations, "start_ms"), first_rows(trials)
    table = trial_keys(fixations).iloc[firsts].reset_index(drop=True)
    table["trial_ms"] = last_moments_ms(fixations, trials) - zero_ms[firsts]
    within = ~ended_before(start_ms - zero_ms, durations_ms(fixations))
    fixations, trials = fixations[within], pd.Categorical(trials[within], table.index)

    def each(values: Array | pd.Series, how: str, rows: Array | slice = slice(None)) -> pd.Series:
        grouped = pd.Series(np.asarray(values, float)).groupby(trials[rows], observed=False)
        return (grouped.sum(min_count=1) if how == "sum" else grouped.agg(how)).set_axis(table.index)

    duration_ms, counts = durations_ms(fixations), count_fixations(fixations, scene)
    # Rates are of the time spent here, so long pauses do not count: the gaze was lost, or at another place.
    next_ms = pd.Series(start_ms[within]).groupby(trials.codes).shift(-1).to_numpy()
    pause_ms = next_ms - start_ms[within] - duration_ms
    span_ms = each(duration_ms + np.where(pause_ms < LONGEST_PAUSE_MS, pause_ms, 0), "sum")
    span_ms = span_ms.where((span_ms > 0) & (each(start_ms[within], "count") > 0))
    occluded = fixations.get("status", pd.Series("", fixations.index)) == OCCLUDED
    table = table.assign(
        fixations=each(duration_ms, "size"),
        on_picture=each(counts["fixations"], "sum").fillna(0).astype(int),
        unmapped_share=each(counts["unmapped"], "mean"),
        occluded_share=each(occluded, "mean"),
        outside_share=each(counts["off_picture"] * ~occluded, "mean"),
        mean_fixation_ms=each(duration_ms, "mean"),
        median_fixation_ms=each(duration_ms, "median"),
        fixations_per_s=1000 * each(duration_ms, "size") / span_ms,
    )
    if scene.width_deg:
        shifts = saccades(fixations.assign(task=trials.codes), scene)
        ends, amplitude_deg = shifts["to_row"].to_numpy(), shifts["amplitude_deg"].to_numpy()
        table = table.assign(
            saccades=each(amplitude_deg, "size", ends),
            mean_saccade_deg=each(amplitude_deg, "mean", ends),
            median_saccade_deg=each(amplitude_deg, "median", ends),
        )
    if "saccade_head_deg" in fixations:
        head_deg, eye_deg = (numbers(fixations, f"saccade_{part}_deg") for part in ("head", "eye"))
        table["saccade_head_share"] = each(head_deg, "sum") / each(head_deg + eye_deg, "sum")
    if "head_turn_deg" in fixations:
        table["head_turn_deg"] = each(numbers(fixations, "head_turn_deg"), "sum")
        table["head_turn_deg_per_s"] = 1000 * table["head_turn_deg"] / span_ms
    if "blinks" in fixations:
        table["blinks"] = each(numbers(fixations, "blinks"), "sum").round().astype("Int64")
        table["blinks_per_min"] = MS_PER_MIN * table["blinks"].astype(float) / span_ms
    for name in fixations.columns.intersection(PUPIL_COLUMNS):
        size = numbers(fixations, name)
        weights = np.where(np.isnan(size), np.nan, np.nan_to_num(duration_ms, nan=1))
        table[name] = each(size * weights, "sum") / each(weights, "sum")
    if relaxation is not None and not relaxation.is_empty:
        hits = relaxation.hits(mapped_points_px(fixations))
        for level, column in zip(relaxation.levels["level_pct"], hits.T, strict=True):
            on_text = table[f"on_text_{level:g}"] = each(column, "sum").fillna(0).astype(int)
            table[f"off_text_{level:g}"] = table["on_picture"] - on_text
            table[f"hit_rate_{level:g}"] = on_text / table["on_picture"].where(table["on_picture"] > 0)
    return table
