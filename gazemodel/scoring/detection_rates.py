"""How much text a scanpath's first fixations cover: TPR, FPR and d' (Clavelli 2014, 4.4)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import ndtri

from gazemodel.arrays import Array
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.scene import Scene
from gazemodel.scene.runs import area_before, disc_runs, mask_runs, ranges, union
from gazemodel.scoring.sources import ONE_PATH, follows_one_path, gaps_to_people, with_overall
from gazemodel.scoring.statistics import summarise, why_no_interval
from gazemodel.scoring.trials import (
    OVERALL,
    PEOPLE,
    first_reason,
    first_rows,
    first_scored,
    joined_notes,
    labels,
    on_picture,
)


class _Foveae:
    """The pixels near each scanpath's fixations: runs that do not overlap, and the scanpath of each."""

    def __init__(self, runs: Array, owners: Array, count: int, scene: Scene) -> None:
        stride = scene.width_px * scene.height_px + 1
        merged = union(runs + owners[:, None] * stride)
        self.runs, self.owners, self.count = merged % stride, merged[:, 0] // stride, count

    def sum_of(self, before: Array) -> Array:
        """Per scanpath, the total of something whose running sum at the runs' ends is given."""
        return np.bincount(self.owners, before[:, 1] - before[:, 0], self.count)


def scanpath_rates(
    sources: Mapping[str, pd.DataFrame], mask: Array, scene: Scene, first: int = 10, radius_deg: float = 2
) -> pd.DataFrame:
    """Each scanpath's `tpr` and `fpr`: the shares of text and of the rest near its first fixations.

    For the pixel tests each scanpath is also set against one of the people's, taken in turn.
    """
    # The running sum of text area is straight between the ends of runs and of rows.
    text_edges = np.union1d(mask_runs(mask), np.arange(scene.height_px + 1) * scene.width_px)
    is_text = mask[np.divmod(text_edges[:-1], scene.width_px)]
    text_sums = np.append(0, np.cumsum(np.diff(area_before(text_edges, scene)) * is_text))
    text, tables, foveae = text_sums[-1], {}, {}
    for name, fixations in sources.items():
        scanpaths = scanpath_numbers(fixations)
        rows = np.flatnonzero(first_scored(on_picture(fixations, scene), scanpaths, first))
        scanpaths, _ = pd.factorize(scanpaths[rows])
        table = labels(fixations.iloc[rows[first_rows(scanpaths)]], ["participant"])
        runs, discs = disc_runs(mapped_points_px(fixations)[rows], radius_deg, scene)
        seen = foveae[name] = _Foveae(runs, scanpaths[discs], len(table), scene)
        covered = seen.sum_of(area_before(seen.runs, scene))
        on_text = seen.sum_of(np.interp(seen.runs, text_edges, text_sums))
        off_text = (covered - on_text).round(14).clip(0)
        tables[name] = table.assign(
            fixations=np.bincount(scanpaths, minlength=len(table)),
            tpr=(on_text / (text or np.nan)).round(12).clip(0, 1),
            fpr=off_text / (np.nan if mask.all() else 1 - text),
            covered=covered,
            error=text - on_text + off_text,
            pixels=mask.size,
            one_path=follows_one_path(fixations),
        )
    people = tables.get(PEOPLE, pd.DataFrame())
    for name, table in tables.items():
        table[["peoples_error", "disagreement"]] = np.nan
        if name != PEOPLE and len(people):
            partners = np.arange(len(table)) % len(people)
            either = _covered_by_either(foveae[name], foveae[PEOPLE], partners, scene)
            table["peoples_error"] = people["error"].to_numpy()[partners]
            table["disagreement"] = 2 * either - table["covered"] - people["covered"].to_numpy()[partners]
    return pd.concat(tables, names=["source"]).reset_index("source").reset_index(drop=True)


def _covered_by_either(own: _Foveae, theirs: _Foveae, partners: Array, scene: Scene) -> Array:
    starts = np.searchsorted(theirs.owners, np.arange(theirs.count + 1))
    borrowed, owners = ranges(starts[partners], np.diff(starts)[partners])
    both = _Foveae(
        np.concatenate([own.runs, theirs.runs[borrowed]]), np.append(own.owners, owners), own.count, scene
    )
    return both.sum_of(area_before(both.runs, scene))


def summarise_rates(rates: pd.DataFrame) -> pd.DataFrame:
    """Mean rates and their d' per location and overall, with intervals over participants.

    `p_value` compares the TPR with people's, and `error_p` the share of pixels classed wrongly, both over
    participants. The thesis's z and McNemar statistics for that share get no p-value: they take
    neighbouring pixels as independent, and would find a difference between any two groups.
    """
    by = ["location", "source"]
    rates, ground = with_overall(rates, "tpr")
    groups = scanpath_numbers(rates, tuple(by))

    def over_people(name: str, bounds: tuple[float, float] = (-np.inf, np.inf)) -> pd.DataFrame:
        table = summarise(rates, name, by, strata="stratum", bounds=bounds)
        return table.rename(columns={"ci_low": f"{name}_ci_low", "ci_high": f"{name}_ci_high"})

    means = {name: over_people(name, (0, 1)) for name in ("tpr", "fpr")}
    # One person's rate is often 0, whose z is infinite; so d' is linearised round the mean rates.
    rates["d_prime"] = 0.0
    for (name, table), sign in zip(means.items(), (1, -1), strict=True):
        mean = table[name].where(table[name].between(0, 1, inclusive="neither")).to_numpy()[groups]
        slope = np.sqrt(2 * np.pi) * np.exp(ndtri(mean) ** 2 / 2)
        rates["d_prime"] += sign * (ndtri(mean) + (rates[name] - mean) * slope)
    parts = [means["tpr"], means["fpr"], over_people("d_prime")]
    summary = pd.concat(
        [part.set_index(by).drop(columns="participants") for part in parts], axis=1
    ).reset_index()
    one_path = rates["one_path"].groupby(groups).all()
    summary.loc[one_path, summary.columns.str.contains("_ci_")] = np.nan
    gaps, errors = (gaps_to_people(rates, name, by) for name in ("tpr", "error"))
    summary = summary.assign(
        tpr_gap=gaps["difference"],
        tpr_gap_ci_low=gaps["ci_low"],
        tpr_gap_ci_high=gaps["ci_high"],
        p_value=gaps["p_value"],
        test=gaps["test"],
        participants=means["fpr"]["participants"],
        mean_fixations=rates["fixations"].groupby(groups).mean(),
        error_gap=errors["difference"],
        error_p=errors["p_value"],
        **_pixel_statistics(rates, groups),
    )
    why = first_reason(
        {
            "the mask marks nothing": summary["tpr"].isna(),
            "a rate of 0 or 1 has no d'": summary["d_prime"].isna(),
            ONE_PATH: one_path,
        }
    )
    why = np.where(why == "", why_no_interval(summary, "tpr_ci_low"), why)
    return summary.assign(note=joined_notes(np.where(summary["location"] == OVERALL, ground, ""), why))


def _pixel_statistics(rates: pd.DataFrame, groups: Array) -> dict[str, Array]:
    """On the mean scanpath of each location, with the pixels of all locations added up."""
    counts = rates[["error", "peoples_error", "disagreement"]].assign(all=1).mul(rates["pixels"], axis=0)
    totals = counts.groupby([groups, rates["stratum"]]).mean().groupby(level=0).sum(skipna=False)
    own, theirs, disagreeing, pixels = totals.to_numpy().T
    error_rate = (own + theirs) / (2 * pixels)
    z = (theirs - own) / np.sqrt(np.maximum(2 * error_rate * (1 - error_rate) * pixels, 1e-9))
    chi2 = np.maximum(np.abs(own - theirs) - 1, 0) ** 2 / np.maximum(disagreeing, 1)
    return {"pixel_z": z, "mcnemar_chi2": chi2}
