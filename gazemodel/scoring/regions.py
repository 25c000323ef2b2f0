"""Which regions people looked at, for how long, how soon and in what order (Lipps 2004, 4.6)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.fixations import OCCLUDED, OUTSIDE
from gazemodel.learning.shifts import mapped_points_px, numbers, saccades
from gazemodel.scene import Scene
from gazemodel.scene.distances import nearest_labels
from gazemodel.scene.polygons import Region, label_areas, region_labels, region_names
from gazemodel.scoring.matching import matched_fixations
from gazemodel.scoring.statistics import summarise, why_no_interval
from gazemodel.scoring.survival import restricted_times
from gazemodel.scoring.trials import (
    TRIAL_KEYS,
    Tables,
    count_fixations,
    durations_ms,
    ended_before,
    first_reason,
    first_rows,
    joined_notes,
    labels,
    last_moments_ms,
    on_picture,
    refuse_several_locations,
    refuse_unordered,
    there_at_start,
    trial_keys,
    trial_numbers,
)

NO_REGION = "(no region)"
NOT_SCORED = -1
NOMINAL_WIDTH_DEG = 60  # Of a flat picture of unknown size; it only tells a slow saccade from a pause.


def assign_regions(
    fixations: pd.DataFrame, regions: Sequence[Region], scene: Scene, margin_deg: float = 0
) -> Array:
    """Each fixation's place in `region_names`; one past the last for no region, -1 if it cannot be scored.

    A fixation has one region: the smallest that holds it or, if none does, the nearest within the margin.
    """
    if not margin_deg >= 0:
        raise InputError(f"`margin_deg` is {margin_deg:g} degrees; it must be 0 or more")
    scored = on_picture(fixations, scene)
    found = nearest_labels(
        region_labels(regions, scene), scene, mapped_points_px(fixations)[scored], margin_deg
    )
    places = np.full(len(fixations), NOT_SCORED)
    places[scored] = (found.astype(int) - 1) % (len(region_names(regions)) + 1)
    return places


def analyse_regions(
    fixations: pd.DataFrame, regions: Sequence[Region], scene: Scene, margin_deg: float = 0
) -> Tables:
    """Dwell, visits, time to first fixation and transitions at one location.

    A trial is the rows that share a participant, task, recording, condition, `trial` and `trial_start_ms`,
    as far as the table has those columns. Its times count from `trial_start_ms`, and otherwise from 0.

    Fixations that ended before then do not count. `matched_fixations` and `matched_dwell_ms` count only the
    fixations that the task test uses. A transition's `probability` is its share of those that leave its
    `from_region`, and a pair of regions without a row had no saccade.

    Parameters
    ----------
    fixations
        A fixation table of one location, in viewing order.
    regions
        Named shapes on the picture.
    scene
        The picture's size and projection.
    margin_deg
        A fixation in no region goes to the nearest one within this many degrees.

    Returns
    -------
    `region_fixations` is the timeline, `region_metrics` has every region for every trial, `region_summary`
    their means over participants, and `region_transitions` the saccades between them.

    Examples
    --------
    >>> summary = analyse_regions(fixations, regions, scene, margin_deg=1)["region_summary"]
    """
    refuse_several_locations(fixations)
    trials = trial_numbers(fixations)
    refuse_unordered(fixations, trials)
    names = np.array([*region_names(regions), NO_REGION], dtype=object)
    if NO_REGION in names[:-1]:
        raise InputError(f'a region is called "{NO_REGION}", which names the rest of the picture; rename it')
    places = assign_regions(fixations, regions, scene, margin_deg)
    no_region, *areas = 100 * label_areas(region_labels(regions, scene), scene, len(names))
    areas_pct = dict(zip(names, [*areas, no_region], strict=True))
    names, places = _with_labels(fixations, names, places)
    zero_ms = np.nan_to_num(numbers(fixations, "trial_start_ms"))
    time_ms = numbers(fixations, "start_ms") - zero_ms
    early = ended_before(time_ms, durations_ms(fixations))
    places[early] = NOT_SCORED
    counts = (
        count_fixations(fixations, scene).reset_index(drop=True).mul(~early & (places == NOT_SCORED), axis=0)
    )
    timeline = trial_keys(fixations).assign(
        order=pd.Series(~early).groupby(trials).cumsum(),
        time_ms=time_ms,
        duration_ms=durations_ms(fixations),
        region=np.append(names, "")[places],
        note=first_reason(
            {
                "before the trial": early,
                "unmapped": counts["unmapped"],
                "off the picture": counts["off_picture"],
            }
        ),
    )
    lengths_ms = last_moments_ms(fixations, trials) - zero_ms[first_rows(trials)]
    returned = np.diff(numbers(fixations, "fixation_number"), prepend=np.nan) > 1  # From another picture.
    metrics = _metrics(timeline, counts, trials, places, returned, names, lengths_ms)
    sized = replace(scene, width_deg=scene.width_deg or NOMINAL_WIDTH_DEG)
    return {
        "region_fixations": timeline,
        "region_metrics": metrics,
        "region_summary": _summary(metrics, areas_pct),
        "region_transitions": _transitions(
            timeline, saccades(fixations.assign(task=trials), sized), places, names
        ),
    }


def _with_labels(fixations: pd.DataFrame, names: Array, places: Array) -> tuple[Array, Array]:
    """A reviewer's label on a fixation off the picture, such as "person", is a region without an area."""
    given = given_labels(fixations)
    chosen = np.where(given == "", np.append(names, "")[places], given)
    names = np.array([*dict.fromkeys([*names[:-1], *given[given != ""]]), NO_REGION], dtype=object)
    return names, pd.Index(names).get_indexer(chosen)


def given_labels(fixations: pd.DataFrame) -> Array:
    """Each fixation's `label`, if it is occluded or outside; empty otherwise."""
    text = labels(fixations, ["label", "status"])
    return text["label"].where(text["status"].isin([OCCLUDED, OUTSIDE]), "").to_numpy(object)


def _metrics(
    timeline: pd.DataFrame,
    counts: pd.DataFrame,
    trials: Array,
    places: Array,
    returned: Array,
    names: Array,
    lengths_ms: Array,
) -> pd.DataFrame:
    firsts = first_rows(trials)
    scored = timeline[["order", "time_ms", "duration_ms"]].assign(
        cell=trials * len(names) + places,
        arrives=(pd.Series(places).groupby(trials).diff() != 0) | returned,
        untimed=timeline["duration_ms"].isna(),
        unmapped_before=counts["unmapped"].groupby(trials).cumsum(),
    )[places != NOT_SCORED]
    cells = pd.RangeIndex(len(firsts) * len(names))
    sums = scored.assign(count=1).groupby("cell")[["count", "arrives", "duration_ms", "untimed"]].sum()
    sums = sums.reindex(cells, fill_value=0)
    who, task = (timeline.loc[scored.index, name].factorize()[0] for name in ("participant", "task"))
    kept = scored[matched_fixations(trials[scored.index], who, task, within_people=True)]
    matched = (
        kept.assign(count=1).groupby("cell")[["count", "duration_ms"]].sum().reindex(cells, fill_value=0)
    )
    first = scored.drop_duplicates("cell").set_index("cell").reindex(cells)
    trial = cells.to_numpy() // len(names)
    totals, left_out = sums.groupby(trial).transform("sum"), counts.groupby(trials).sum().iloc[trial]
    blank, untimed = totals["count"] == 0, totals["untimed"] > 0
    dwell_ms = sums["duration_ms"].mask(blank | untimed)
    return (
        timeline[TRIAL_KEYS]
        .iloc[firsts]
        .iloc[trial]
        .reset_index(drop=True)
        .assign(
            region=np.tile(names, len(firsts)),
            fixations=sums["count"],
            fixation_share=sums["count"] / totals["count"].mask(blank),
            dwell_ms=dwell_ms,
            dwell_share=dwell_ms / totals["duration_ms"].mask(totals["duration_ms"] == 0),
            visits=sums["arrives"].astype("Int64").mask(blank),
            # A fixation already under way when the trial starts reaches its region at once.
            time_to_first_ms=first["time_ms"].clip(lower=0),
            there_at_start=there_at_start(first["time_ms"], first["order"]),
            first_fixation=first["order"].astype("Int64"),
            unmapped_before=first["unmapped_before"].astype("Int64"),
            matched_fixations=matched["count"],
            matched_dwell_ms=matched["duration_ms"].mask(untimed),
            trial_ms=lengths_ms[trial],
            trial_fixations=totals["count"],
            trial_unmapped=left_out["unmapped"].to_numpy(),
            trial_off_picture=left_out["off_picture"].to_numpy(),
            note=joined_notes(
                first_reason(
                    {
                        "no fixation of this trial lies on the picture": blank,
                        "never fixated": sums["count"] == 0,
                        "start times are missing": first["time_ms"].isna(),
                    }
                ),
                first_reason({"durations are missing": untimed}),
            ),
        )
    )


def _summary(metrics: pd.DataFrame, areas_pct: dict[str, float]) -> pd.DataFrame:
    by = ["location", "task", "condition", "region"]
    seen, blank = metrics["fixations"] > 0, metrics["trial_fixations"] == 0
    waited_ms = metrics["time_to_first_ms"].where(seen, metrics["trial_ms"]).mask(blank)
    times = restricted_times(waited_ms, seen, metrics.groupby(by).ngroup())
    metrics = metrics.assign(
        seen_share=seen.astype(float).mask(blank), time_to_first_ms=times["restricted_ms"]
    )
    limit_ms = times["limit_ms"].max()
    shares = dict.fromkeys(["dwell_share", "fixation_share", "seen_share"], 1)
    highest = shares | {"dwell_ms": np.inf, "visits": np.inf, "time_to_first_ms": limit_ms}
    long = metrics[[*by, "participant", *highest]].melt(
        [*by, "participant"], var_name="measure", value_name="mean", ignore_index=False
    )
    bounds = {name: (0, most) for name, most in highest.items()}
    summary = summarise(long.sort_index(kind="stable"), "mean", [*by, "measure"], bounds=bounds)
    summary = summary.assign(
        area_pct=summary["region"].map(areas_pct).astype(float),
        limit_ms=np.where(summary["measure"] == "time_to_first_ms", limit_ms, np.nan),
        note=why_no_interval(summary),
    )
    return summary[
        [*by, "area_pct", "measure", "mean", "ci_low", "ci_high", "participants", "limit_ms", "note"]
    ]


def _transitions(timeline: pd.DataFrame, shifts: pd.DataFrame, places: Array, names: Array) -> pd.DataFrame:
    """Saccades from one region to another or within one. Pairs that no saccade joins are left out."""
    sources, targets = places[shifts["from_row"]], places[shifts["to_row"]]
    steps = (
        timeline[["location", "task", "condition"]]
        .iloc[shifts["to_row"]]
        .assign(from_region=sources, to_region=targets)
    )
    steps = steps[(sources != NOT_SCORED) & (targets != NOT_SCORED)]
    table = steps.groupby(list(steps.columns)).size().reset_index(name="saccades")
    return table.assign(
        probability=table["saccades"] / table.groupby(list(steps.columns[:-1]))["saccades"].transform("sum"),
        from_region=names[table["from_region"]],
        to_region=names[table["to_region"]],
    )
