"""How alike two scanpaths are: edit distance, dynamic time warping and MultiMatch.

Many pairs are compared at once, as padded arrays of shape (steps, pairs, ...).
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.shifts import mapped_points_px, saccades, scanpath_numbers
from gazemodel.scene import Scene
from gazemodel.scene.distances import cross_distances_deg
from gazemodel.scoring.trials import (
    durations_ms,
    first_rows,
    first_scored,
    labels,
    on_picture,
    refuse_several_locations,
)

MULTIMATCH = tuple(f"multimatch_{name}" for name in ("shape", "direction", "length", "position", "duration"))
MEASURES = ("edit_distance", "dtw_deg", *MULTIMATCH)
MAX_FIXATIONS = 2000
BATCH_CELLS = 600_000
# What is known of each saccade, after the x and y of its start.
AMPLITUDE_DEG, BEARING_RAD, DURATION_MS = 2, 3, 4


class PaddedSequences(NamedTuple):
    """Sequences side by side, filled with zeros past their lengths."""

    values: Array
    lengths: Array

    @classmethod
    def of(cls, values: Array, owners: Array, count: int) -> "PaddedSequences":
        lengths = np.bincount(owners, minlength=count)
        padded = np.zeros((lengths.max(initial=1), count, values.shape[1]))
        padded[pd.Series(owners).groupby(owners).cumcount(), owners] = values
        return cls(padded, lengths)

    def pick(self, which: Array) -> "PaddedSequences":
        lengths = self.lengths[which]
        return PaddedSequences(self.values[: lengths.max(initial=1), which], lengths)


class Scanpaths(NamedTuple):
    """A table's scanpaths: their labels, first fixations and saccades, and all their amplitudes."""

    labels: pd.DataFrame
    points: PaddedSequences
    shifts: PaddedSequences
    amplitudes: pd.DataFrame

    @classmethod
    def of(cls, fixations: pd.DataFrame, scene: Scene, first: int = MAX_FIXATIONS) -> "Scanpaths":
        """Keeps the first fixations that lie on the picture, and the saccades between those."""
        refuse_several_locations(fixations)
        _refuse_long(first)
        owners, points_px = scanpath_numbers(fixations), mapped_points_px(fixations)
        scored, names = on_picture(fixations, scene), labels(fixations.iloc[first_rows(owners)])
        kept, shifts = first_scored(scored, owners, first), saccades(fixations, scene)
        shifts = shifts[scored[shifts["from_row"]] & scored[shifts["to_row"]]]
        starts, ends = shifts["from_row"].to_numpy(), shifts["to_row"].to_numpy()
        amplitude_deg = shifts["amplitude_deg"].to_numpy()
        known = [points_px[starts], amplitude_deg, shifts["bearing_rad"], durations_ms(fixations)[starts]]
        joined = kept[ends]
        return cls(
            names,
            PaddedSequences.of(points_px[kept], owners[kept], len(names)),
            PaddedSequences.of(np.column_stack(known)[joined], owners[starts[joined]], len(names)),
            pd.DataFrame(
                {"participant": names["participant"].array[owners[starts]], "amplitude_deg": amplitude_deg}
            ),
        )


def _refuse_long(fixations: int) -> None:
    if fixations > MAX_FIXATIONS:
        raise InputError(f"scanpaths are compared over at most {MAX_FIXATIONS} fixations; use fewer")


def compare_pairs(
    a: Scanpaths, b: Scanpaths, pairs: Array, scene: Scene, match_radius_deg: float = 2
) -> pd.DataFrame:
    """All measures for each row of `pairs`, which holds a scanpath's number in `a` and one in `b`.

    `edit_distance` is the share of the longer scanpath to insert, delete or replace, where fixations
    within the radius are the same (Chen, Özsu and Oria 2005). `dtw_deg` is the mean distance along
    the best warping. MultiMatch's five similarities need two saccades in each scanpath.
    """
    results = np.full((len(pairs), len(MEASURES)), np.nan)
    lengths = np.column_stack([a.points.lengths[pairs[:, 0]], b.points.lengths[pairs[:, 1]]])
    usable = np.flatnonzero(lengths.min(axis=1) > 0)
    usable = usable[np.lexsort(lengths[usable].T)]  # Pairs of like length need the least padding.
    size = max(1, BATCH_CELLS // (len(a.points.values) * len(b.points.values)))
    for batch in (usable[start : start + size] for start in range(0, len(usable), size)):
        in_a, in_b = pairs[batch].T
        (points_a, ends_a), (points_b, ends_b) = a.points.pick(in_a), b.points.pick(in_b)
        apart_deg = cross_distances_deg(points_a, points_b, scene)
        results[batch, 0] = _edits(apart_deg > match_radius_deg, ends_a, ends_b) / np.maximum(ends_a, ends_b)
        way, on_way = _cheapest_way(apart_deg, ends_a, ends_b)
        results[batch, 1] = (apart_deg[way] * on_way).sum(axis=0) / on_way.sum(axis=0)
        results[batch, 2:] = _multimatch(a.shifts.pick(in_a), b.shifts.pick(in_b), scene)
    return pd.DataFrame(results, columns=MEASURES)


def multimatch(a: Array, b: Array, scene: Scene) -> Array:
    """MultiMatch (Dewhurst et al. 2012), without its optional simplification.

    Parameters
    ----------
    a, b
        Unbroken scanpaths of shape (n, 3): x and y in pixels, and the duration.
    scene
        The picture's size and projection.

    Returns
    -------
    The similarity of shape, direction, length, position and duration, each from 0 to 1.

    Examples
    --------
    >>> path = np.array([[10, 10, 200], [50, 20, 300], [30, 40, 250]])
    >>> multimatch(path, path, scene)
    array([1., 1., 1., 1., 1.])
    """

    def shifts(scanpath: Array) -> PaddedSequences:
        _refuse_long(len(scanpath))
        starts, ends = scanpath[:-1, :2], scanpath[1:, :2]
        known = [starts, scene.distance_deg(starts, ends), scene.bearing_rad(starts, ends), scanpath[:-1, 2]]
        return PaddedSequences(np.column_stack(known)[:, None], np.array([len(starts)]))

    if min(len(a), len(b)) < 3 or np.isnan(a[:, :2].sum() + b[:, :2].sum()):
        return np.full(len(MULTIMATCH), np.nan)
    return _multimatch(shifts(a), shifts(b), scene)[0]


def _multimatch(a: PaddedSequences, b: PaddedSequences, scene: Scene) -> Array:
    vector_a, vector_b = (one[..., AMPLITUDE_DEG] * np.exp(1j * one[..., BEARING_RAD]) for one, _ in (a, b))
    unlike_deg = np.abs(vector_a[:, None] - vector_b)
    way, on_way = _cheapest_way(unlike_deg, np.maximum(a.lengths, 1), np.maximum(b.lengths, 1))
    along_a, along_b = a.values[way[0], way[2]], b.values[way[1], way[2]]
    gaps = np.abs(along_a - along_b)
    longer_ms = np.maximum(along_a[..., DURATION_MS], along_b[..., DURATION_MS])
    span_deg = np.hypot(scene.width_px, scene.height_px) / scene.px_per_deg
    span_deg = span_deg if scene.is_flat else min(span_deg, 180)
    differences = np.array(
        [
            unlike_deg[way] / (2 * span_deg),
            1 - np.abs(1 - gaps[..., BEARING_RAD] / np.pi),
            gaps[..., AMPLITUDE_DEG] / span_deg,
            scene.distance_deg(along_a[..., :AMPLITUDE_DEG], along_b[..., :AMPLITUDE_DEG]) / span_deg,
            gaps[..., DURATION_MS] / np.maximum(longer_ms, 1e-9),
        ]
    )
    unknown = np.isnan(differences).any(axis=1) | (np.minimum(a.lengths, b.lengths) < 2)
    ranked, steps = np.sort(np.where(on_way, differences, np.inf), axis=1), on_way.sum(axis=0)
    medians = (ranked[:, (steps - 1) // 2, way[2]] + ranked[:, steps // 2, way[2]]) / 2
    return np.where(unknown, np.nan, 1 - medians).T


def _cheapest_way(costs: Array, ends_a: Array, ends_b: Array) -> tuple[tuple[Array, ...], Array]:
    """The cheapest way from corner to corner of each pair's costs, by steps down, right or both.

    Returns an index into `costs` of shape (steps, pairs), and which of those steps are on the way.
    """
    rows, columns, pairs = costs.shape
    width = columns + 1  # A first row and column of infinities stand before the corner.
    padded = np.full((rows + 1, width, pairs), np.inf)
    padded[0, 0], padded[1:, 1:] = 0, costs
    totals = padded.reshape(-1, pairs)
    # The cells of a diagonal depend only on earlier diagonals, and lie `columns` apart.
    for diagonal in range(2, rows + columns + 1):
        first = max(1, diagonal - columns) * columns + diagonal
        end = min(rows, diagonal - 1) * columns + diagonal + 1
        least = np.minimum(
            totals[first - width : end - width : columns], totals[first - 1 : end - 1 : columns]
        )
        np.minimum(least, totals[first - width - 1 : end - width - 1 : columns], out=least)
        totals[first:end:columns] += least
    # Of equally cheap steps back, the slanted one comes first and then the upward one.
    steps, flat = np.array([width + 1, width, 1]) * pairs, totals.ravel()
    corner = (width + 1) * pairs + np.arange(pairs)
    cells = [(ends_a * width + ends_b) * pairs + np.arange(pairs)]
    for _ in range(rows + columns - 2):
        cells.append(np.maximum(cells[-1] - steps[flat[cells[-1][:, None] - steps].argmin(axis=1)], corner))
    way = np.array(cells)
    on_way = np.ones(way.shape, bool)
    on_way[1:] = way[1:] != way[:-1]
    down, across = np.divmod(way // pairs, width)
    return (down - 1, across - 1, np.arange(pairs)), on_way


def _edits(differ: Array, ends_a: Array, ends_b: Array) -> Array:
    """Levenshtein's distance for each pair, given which of their items differ."""
    rows, columns, pairs = differ.shape
    # Each total is stored less its column, so that insertions become one running minimum.
    totals = np.zeros((rows + 1, columns + 1, pairs), np.int16)
    for row, same in enumerate(~differ):
        above, total = totals[row], totals[row + 1]
        total[:] = above + 1
        np.minimum(total[1:], above[:-1] - same, out=total[1:])
        np.minimum.accumulate(total, out=total)
    return totals[ends_a, ends_b, np.arange(pairs)] + ends_b


def edit_distance(a: Array, b: Array) -> int:
    """Levenshtein's distance: the fewest insertions, deletions and replacements that turn `a` into `b`.

    Parameters
    ----------
    a, b
        Sequences of labels, such as the regions fixated.

    Examples
    --------
    >>> edit_distance(["door", "sign", "sky"], ["door", "sky"])
    1
    """
    _refuse_long(max(len(a), len(b)))
    differ = np.asarray(a, dtype=object)[:, None] != np.asarray(b, dtype=object)
    return int(_edits(differ[..., None], np.array([len(a)]), np.array([len(b)]))[0])
