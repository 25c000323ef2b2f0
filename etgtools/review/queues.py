"""Which fixations to ask about, and in which order. An item is a recording's index and a row number."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from etgtools.mapping.status import UNKNOWN_DEG
from gazemodel.arrays import Array
from gazemodel.fixations import MAPPED_STATUSES, NOT_LOCATED

DOUBTFUL_DEG = 0.75
MAX_AUDITED = 1000

Item = tuple[int, int]


def is_doubtful(fixations: pd.DataFrame) -> Array:
    return ((fixations["status"] == NOT_LOCATED) | (fixations["error_deg"] > DOUBTFUL_DEG)).to_numpy()


def worst_first(tables: Sequence[pd.DataFrame]) -> list[Item]:
    """Lost stretches by their summed error, each from its middle; then the rest by estimated error."""
    ranked = []
    for index, fixations in enumerate(tables):
        lost = (fixations["status"] == NOT_LOCATED).to_numpy()
        errors_deg = fixations["error_deg"].fillna(UNKNOWN_DEG).to_numpy()
        edges = np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2)
        for first, stop in edges.tolist():
            rows = sorted(range(first, stop), key=lambda row: abs(2 * row + 1 - first - stop))
            total_deg = errors_deg[first:stop].sum()
            ranked += [((0, -total_deg), (index, row)) for row in rows]
        for row in np.flatnonzero(is_doubtful(fixations) & ~lost).tolist():
            ranked.append(((1, -errors_deg[row]), (index, row)))
    return [item for _, item in sorted(ranked, key=lambda pair: pair[0])]


def audit_order(names: Sequence[str], tables: Sequence[pd.DataFrame]) -> list[Item]:
    """The mapped fixations, shuffled by a hash of name and time: the same draw in every tab and sitting."""
    drawn = [
        (hashlib.blake2b(f"{name} {start_ms:.0f}".encode(), digest_size=8).digest(), (index, row))
        for index, (name, table) in enumerate(zip(names, tables, strict=True))
        for row, (start_ms, status) in enumerate(zip(table["start_ms"], table["status"], strict=True))
        if status in MAPPED_STATUSES
    ]
    return [item for _, item in sorted(drawn)[:MAX_AUDITED]]
