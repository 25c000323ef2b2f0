"""The relaxation metric (Clavelli 2014, 5.4.2): the share of fixations in the p% nearest to text."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.scene import Scene
from gazemodel.scene.distances import distance_map_px
from gazemodel.scoring.statistics import p_from_interval, summarise
from gazemodel.scoring.trials import (
    COUNT_COLUMNS,
    OVERALL,
    PEOPLE,
    check_mask,
    count_fixations,
    first_reason,
    joined_notes,
    labels,
    on_picture,
    refuse_several_locations,
    with_overall,
)

LEVELS_PCT = (1, 3, 5, 10, 15, 20, 25, 30)
UNIFORM_CHANCE = "uniform chance"
HORIZON_CHANCE = "horizon chance"
EMPTY_MASK = "the mask marks nothing"
UNREACHABLE = "the mask alone covers more than this level"
BLOCK_PIXELS = 2**19


class RelaxationMap:
    """The zones around a mask's text. Build it once, then score any number of fixations.

    Level p is the smallest zone of everything within some distance of text that covers p% of the
    scene. `levels` gives each zone's true `area_pct` and its `distance_deg`.

    Parameters
    ----------
    mask
        True on text, at the picture's size.
    scene
        The picture's size and projection.
    levels_pct
        The zones' sizes, in percent of the scene.

    Examples
    --------
    >>> relaxation = RelaxationMap(mask, scene, levels_pct=(5, 10))
    """

    def __init__(self, mask: Array, scene: Scene, levels_pct: Sequence[float] = LEVELS_PCT) -> None:
        check_mask(mask, scene)
        self.scene, self.is_empty = scene, not mask.any()
        distances_px = distance_map_px(mask, scene)
        reach_px = _area_quantiles(distances_px, scene.row_areas(), np.array(levels_pct))
        # How many of the zones hold each pixel; they are nested, so that says which.
        self._depth = np.zeros_like(distances_px, dtype=np.uint8)
        self._needed_depth = (reach_px >= reach_px[:, None]).sum(axis=1)
        self.row_shares = np.zeros((scene.height_px, len(reach_px)))
        for place, block in _blocks(distances_px):
            for level, reach in enumerate(reach_px):
                inside = block <= reach
                self._depth[place] += inside
                self.row_shares[place[0], level] += inside.sum(axis=1, dtype=np.uint16)
        area_pct = 100 * scene.row_areas() @ self.row_shares
        self.row_shares /= scene.width_px
        known = np.nan if self.is_empty else 1
        unreachable = (reach_px == 0) & (area_pct > np.array(levels_pct) + 1e-9)
        self.levels = pd.DataFrame(
            {
                "level_pct": levels_pct,
                "area_pct": area_pct * known,
                "distance_deg": reach_px.astype(float)
                * known
                / (scene.px_per_deg if scene.width_deg else np.nan),
                "note": np.where(unreachable, UNREACHABLE, EMPTY_MASK if self.is_empty else ""),
            }
        )

    def __repr__(self) -> str:
        size = f"{self.scene.width_px}x{self.scene.height_px} px"
        return f"RelaxationMap({size}, levels_pct={self.levels['level_pct'].tolist()})"

    def hits(self, points_px: Array) -> Array:
        """For each point and level, whether the point is in the zone. A point off the picture is in none."""
        seen = self.scene.contains(points_px) & (not self.is_empty)
        depth = self._depth[self.scene.pixel_index(np.where(seen[..., None], points_px, 0))] * seen
        return depth[..., None] >= self._needed_depth

    def level_image(self, max_width_px: int = 2000) -> Array:
        """A picture of the lowest level that holds each pixel, in percent; NaN beyond them all."""
        step = -(-self.scene.width_px // max_width_px)
        lowest = np.append(np.nan, np.sort(self.levels["level_pct"])[::-1]).astype(np.float32)
        return lowest[self._depth[step // 2 :: step, step // 2 :: step] * (not self.is_empty)]


def _blocks(image: Array) -> Iterator[tuple[tuple[slice, slice], Array]]:
    """Single-precision strips along the way the image is stored, each with its place."""
    by_column = not image.flags.c_contiguous
    step = max(1, BLOCK_PIXELS // image.shape[1 - by_column])
    for start in range(0, image.shape[by_column], step):
        strip = slice(start, start + step)
        place = (slice(None), strip) if by_column else (strip, slice(None))
        yield place, image[place].astype(np.float32, copy=False)


def _area_quantiles(distances: Array, row_areas: Array, levels_pct: Array) -> Array:
    """The least distance within which each share of the area lies, found without sorting the picture.

    The bits of positive floats sort as the floats do. A histogram of the upper 16 finds each level's
    bin, and one of the lower 16 within that bin finds its exact value.
    """
    weights = np.round(row_areas / row_areas.max() * 2**23)[:, None]  # Whole, so that sums are exact.

    def bits_and_weights() -> Iterator[tuple[Array, Array]]:
        for (rows, _), block in _blocks(distances):
            beside = np.empty_like(block, dtype=float)
            beside[:] = weights[rows]
            yield block.ravel("K").view(np.uint32), beside.ravel("K")

    coarse = sum(np.bincount(bits >> 16, weight, 2**15) for bits, weight in bits_and_weights())
    below = np.append(0, np.cumsum(coarse))
    wanted = below[-1] / 100 * levels_pct - 0.5
    uppers = np.searchsorted(below[1:], wanted)
    slots = np.full(2**15, -1, np.int8)
    slots[uppers] = np.arange(len(uppers))
    fine = np.zeros(len(uppers) << 16)
    for bits, weight in bits_and_weights():
        slot = slots.take(bits >> 16)
        chosen = np.flatnonzero(slot >= 0)
        np.add.at(fine, slot[chosen].astype(np.intp) << 16 | bits[chosen] & 0xFFFF, weight[chosen])
    within = fine.reshape(-1, 2**16).cumsum(axis=1)[slots[uppers]]
    lowers = np.argmax(within >= (wanted - below[uppers])[:, None], axis=1)
    return (uppers << 16 | lowers).astype(np.uint32).view(np.float32)


def participant_curves(fixations: pd.DataFrame, relaxation: RelaxationMap) -> pd.DataFrame:
    """Each participant's `hit_rate` and `horizon_chance` at each level, with counts of their fixations.

    Horizon chance is the expected hit rate if every fixation kept its height but faced anywhere.
    """
    refuse_several_locations(fixations)
    scene, levels = relaxation.scene, relaxation.levels
    who, names = pd.factorize(labels(fixations, ["participant"])["participant"])
    names = names if len(names) else pd.Index([""])
    counts = {
        name: np.bincount(who, kind, len(names)) for name, kind in count_fixations(fixations, scene).items()
    }
    scored = on_picture(fixations, scene)
    points_px = mapped_points_px(fixations)[scored]
    divisor = np.where((counts["fixations"] > 0) & (not relaxation.is_empty), counts["fixations"], np.nan)

    def means(values: Array) -> Array:
        return np.column_stack(
            [np.bincount(who[scored], one, len(names)) / divisor for one in values.T]
        ).ravel()

    return pd.DataFrame(
        {
            "participant": names.repeat(len(levels)),
            **{name: np.tile(column, len(names)) for name, column in levels.items()},
            "hit_rate": means(relaxation.hits(points_px)),
            "horizon_chance": means(relaxation.row_shares[scene.pixel_index(points_px)[0]]),
            **{name: count.astype(int).repeat(len(levels)) for name, count in counts.items()},
        }
    )


def relaxation_curve(fixations: pd.DataFrame, relaxation: RelaxationMap) -> pd.DataFrame:
    """The share of fixations in each zone around the text.

    Parameters
    ----------
    fixations
        A fixation table of one location, in viewing order.
    relaxation
        The zones of that location.

    Returns
    -------
    One row per level. `hit_rate` pools all fixations; `participant_mean` counts each person once.

    Examples
    --------
    >>> curve = relaxation_curve(fixations, RelaxationMap(mask, scene))
    """
    curves = participant_curves(fixations, relaxation)
    rates = curves[["hit_rate", "horizon_chance"]].mul(curves["fixations"], axis=0)
    totals = rates.join(curves[COUNT_COLUMNS]).groupby(curves["level_pct"], sort=False).sum(min_count=1)
    totals[rates.columns] = totals[rates.columns].div(totals["fixations"], axis=0)
    people = summarise(curves, "hit_rate", ["level_pct"], bounds=(0, 1))
    curve = relaxation.levels.join(totals, on="level_pct").merge(
        people.rename(columns={"hit_rate": "participant_mean"})
    )
    columns = ["level_pct", "area_pct", "hit_rate", "horizon_chance", "distance_deg", "participant_mean"]
    return curve.assign(note=_notes(curve))[
        [*columns, "ci_low", "ci_high", "participants", *COUNT_COLUMNS, "note"]
    ]


def score_location(
    relaxation: RelaxationMap, sources: Mapping[str, pd.DataFrame], location: str = ""
) -> pd.DataFrame:
    """Curves per source and participant at one location, for `summarise_scores`.

    `sources` holds a fixation table for each model and one for "people", from whom both chances follow.
    A simulated observer's `participant` names the person whom it stands in for.
    """
    curves = {name: participant_curves(fixations, relaxation) for name, fixations in sources.items()}
    if (people := curves.get(PEOPLE)) is not None:
        curves[HORIZON_CHANCE] = people.assign(hit_rate=people["horizon_chance"])
        curves[UNIFORM_CHANCE] = people.assign(hit_rate=people["area_pct"] / 100)
    table = pd.concat(curves, names=["source"]).reset_index("source").reset_index(drop=True)
    table.insert(0, "location", location)
    return table.drop(columns="horizon_chance")


def summarise_scores(curves: pd.DataFrame) -> pd.DataFrame:
    """Hit rates per location and over all of them, with intervals over participants.

    Every participant counts once within a location, and every location once overall.
    `gap_to_people` is a source's hit rate minus that of the same participants, with a paired t-test.
    """
    by, pair = ["location", "source", "level_pct"], ["location", "participant", "level_pct"]
    people = curves.loc[curves["source"] == PEOPLE, [*pair, "hit_rate"]].rename(
        columns={"hit_rate": "theirs"}
    )
    curves = curves.merge(people, how="left", on=pair)
    curves["gap_to_people"] = (curves["hit_rate"] - curves["theirs"]).mask(curves["source"] == PEOPLE)
    curves = with_overall(curves, curves["note"].to_numpy() != EMPTY_MASK)
    curves["note"] = curves["note"].fillna("").mask(curves["location"] == OVERALL, "")

    scores = summarise(curves, "hit_rate", by, strata="stratum", bounds=(0, 1))
    gaps = summarise(curves, "gap_to_people", by, strata="stratum")
    groups = curves.groupby(by, sort=False)
    areas = curves.dropna(subset="hit_rate").drop_duplicates([*by, "stratum"]).groupby(by)["area_pct"].mean()
    scores = scores.join(areas, on=by).join(groups[COUNT_COLUMNS].sum(), on=by)
    scores.insert(len(by), "area_pct", scores.pop("area_pct"))
    return scores.assign(
        gap_to_people=gaps["gap_to_people"],
        gap_ci_low=gaps["ci_low"],
        gap_ci_high=gaps["ci_high"],
        p_value=p_from_interval(*gaps[["gap_to_people", "ci_high", "participants"]].to_numpy().T),
        note=_notes(scores.join(groups["note"].first(), on=by)),
    )


def score_sources(locations: Mapping[str, tuple[RelaxationMap, Mapping[str, pd.DataFrame]]]) -> pd.DataFrame:
    """Hit rates of people, models and chance, at each location and overall.

    Parameters
    ----------
    locations
        By name, each location's zones and its fixation tables. One table is called "people".

    Returns
    -------
    The content of `scores.csv`: one row per location, source and level.

    Examples
    --------
    >>> sources = {"people": fixations, "model": simulated}
    >>> scores = score_sources({"street": (RelaxationMap(mask, scene), sources)})
    """
    return summarise_scores(pd.concat([score_location(*pair, name) for name, pair in locations.items()]))


def _notes(scores: pd.DataFrame) -> Array:
    """A level's own note, followed by why a cell of the row is empty."""
    empty = first_reason(
        {
            "": scores["note"] == EMPTY_MASK,
            "no fixation lies on the picture": scores["fixations"] == 0,
            EMPTY_MASK: scores["participants"] == 0,
            "an interval needs two participants": scores["participants"] == 1,
        }
    )
    return joined_notes(scores["note"], empty)
