"""What the methods share. Spans hold the first and last sample of each fixation, shape (n, 2)."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from etgtools.events.trace import Trace, means, runs
from gazemodel.arrays import Array

WORKING_PERIOD_MS = 1000 / 60
MERGE_WITHIN_MS = 80
MERGE_ENDS_MS = 50
EDGE_LEAST_DEG = 0.1
EDGE_NOISE_TIMES = 3.0
EDGE_WINDOW_MS = 200
HIDDEN_TIMES = 3.0


def long_enough(trace: Trace, spans: Array, least_ms: float) -> Array:
    return spans[trace.last_at_least(spans[:, 0], spans[:, 1], least_ms)]


def split_at_gaps(trace: Trace, spans: Array) -> Array:
    """The parts of spans, which must not overlap, that hold no lost sample and no missing rows."""
    inside = np.zeros(len(trace.time_ms) + 1, int)
    np.add.at(inside, spans[:, 0], 1)
    np.add.at(inside, spans[:, 1] + 1, -1)
    linked = trace.joined.copy()
    linked[spans[spans[:, 0] > 0, 0] - 1] = False
    return runs(trace.seen & (np.cumsum(inside[:-1]) > 0), linked)


def merged(trace: Trace, spans: Array, are_close: Callable[[Array, Array], Array]) -> Array:
    """Join neighbours that only a spike of noise parts, never a gap.

    `are_close` gets the shift from the end of each to the start of the next, and the former's last sample.
    """
    if len(spans) < 2:
        return spans
    (first, last), (next_first, next_last), reach = spans[:-1].T, spans[1:].T, trace.count(MERGE_ENDS_MS) - 1
    ends = means(trace.path, np.column_stack([np.maximum(first, last - reach), last]))
    starts = means(trace.path, np.column_stack([next_first, np.minimum(next_last, next_first + reach)]))
    between_ms = trace.time_ms[next_first] - trace.time_ms[last] - trace.period_ms
    join = are_close(starts - ends, last) & (between_ms < MERGE_WITHIN_MS) & trace.unbroken(last, next_first)
    return np.column_stack([spans[np.r_[True, ~join], 0], spans[np.r_[~join, True], 1]])


def local_median(trace: Trace, steps: Array, window_ms: float) -> Array:
    """For each sample, the median of a value per step over the window round it, gaps left out."""
    half = max(3, trace.count(window_ms / 2))
    hop = max(1, half // 4)
    padded = np.pad(
        np.where(trace.joined, steps, np.inf).astype(np.float32), half + hop, constant_values=np.inf
    )
    windows = np.sort(sliding_window_view(padded[hop + hop // 2 :], 2 * half + 1)[::hop], axis=1)
    rows, counts = np.arange(len(windows)), np.isfinite(windows).sum(axis=1)
    medians = np.where(counts > 0, windows[rows, (counts - 1) // 2], 0).astype(float)
    return medians[np.minimum(np.arange(len(trace.time_ms)) // hop, len(medians) - 1)]


def at_working_rate(trace: Trace, find: Callable[[Trace], Array]) -> Array:
    """Find fixations in a fast trace on its means over about 17 ms, then place their edges to the sample.

    Between the samples of a fast tracker, noise moves the gaze further than a small saccade does.
    """
    size = trace.count(WORKING_PERIOD_MS)
    if size == 1:
        return find(trace)
    coarse, bins = trace.binned(size)
    found = find(coarse)
    noise_deg = local_median(trace, np.abs(np.diff(trace.path)), EDGE_WINDOW_MS)
    drift_deg = local_median(coarse, np.abs(np.diff(coarse.path)), EDGE_WINDOW_MS)
    # The outermost bins may hold a little of the saccade, so each edge sets out from the bin within.
    anchors = found + np.outer(found[:, 1] - found[:, 0] > 1, [1, -1])
    first, last = bins[anchors[:, 0], 0], bins[anchors[:, 1], 1]
    for edge, anchor, outward in ((last, anchors[:, 1], 1), (first, anchors[:, 0], -1)):
        limit_deg = np.maximum(
            EDGE_LEAST_DEG, EDGE_NOISE_TIMES * np.maximum(noise_deg[edge], drift_deg[anchor])
        )
        neighbour = np.r_[first[1:], len(trace.path)] if outward == 1 else np.r_[-1, last[:-1]]
        for _ in range(3 * size):
            ahead = np.where(edge + outward == neighbour[: len(edge)], edge, edge + outward)
            near = np.abs(trace.path[ahead] - coarse.path[anchor]) <= limit_deg
            edge[:] = np.where(near & trace.unbroken(edge, ahead), ahead, edge)
    # A saccade that gathers speed evenly was under way before it rose out of the noise.
    padded, joined = np.pad(trace.path, 2, mode="edge"), np.pad(trace.joined, 1)
    for edge, outward in ((last, 1), (first, -1)):
        step_deg = np.abs(padded[edge + 2 + 2 * outward] - trace.path[edge]) / 2
        hidden = HIDDEN_TIMES * EDGE_NOISE_TIMES * noise_deg[edge] / np.maximum(step_deg, 1e-9)
        edge -= (
            outward
            * joined[edge + (outward > 0)]
            * np.minimum(np.minimum(hidden, size), (last - first) // 4).astype(int)
        )
    return np.column_stack([first, last])
