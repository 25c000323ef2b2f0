"""Write answers into fixation and gaze tables."""

import numpy as np
import pandas as pd

from etgtools.corrections.entries import PLACED, Answer
from etgtools.corrections.matching import Pictures
from gazemodel.arrays import Array
from gazemodel.fixations import CORRECTED, NOT_LOCATED, OCCLUDED, OUTSIDE

SAME_PLACE_DEG = 0.5  # An accepted fixation that a new mapping puts this near keeps the new position.
STATUS_AND_REASON = {
    "accepted": (CORRECTED, "accepted in review"),
    "moved": (CORRECTED, "placed in review"),
    "proposal": (CORRECTED, "proposed from an anchor and accepted in review"),
    "outside": (OUTSIDE, "marked in review as not in the picture"),
    "occluded": (OCCLUDED, "marked in review as occluded"),
    "unknown": (NOT_LOCATED, "could not be placed in review"),
}


def positions_px(answers: list[Answer]) -> Array:
    """Shape (n, 2); NaN for answers that give no place."""
    points = [(a.pano_x, a.pano_y) if a.verdict in PLACED else (None, None) for a in answers]
    return np.array(points, float).reshape(-1, 2)


def distances_deg(fixations: pd.DataFrame, by_row: dict[int, Answer], pictures: Pictures) -> Array:
    """How far each answer lies from its fixation; NaN unless both have a place, on the same picture."""
    answers, mapped = list(by_row.values()), fixations.iloc[list(by_row)]
    distances, places = np.full(len(answers), np.nan), np.array([answer.location for answer in answers])
    for name in set(places):
        here = (places == name) & (len(pictures) == 1 or (mapped["location"] == name).to_numpy())
        mapped_px = mapped[["pano_x", "pano_y"]].to_numpy(float)[here]
        distances[here] = pictures[name][0].distance_deg(mapped_px, positions_px(answers)[here])
    return distances


def corrected_fixations(
    fixations: pd.DataFrame, by_row: dict[int, Answer], pictures: Pictures
) -> pd.DataFrame:
    """A copy with the answers in place, and their verdicts in `correction`, and any labels in `label`."""
    rows, answers = np.array(list(by_row), np.intp), list(by_row.values())
    verdicts = np.array([answer.verdict for answer in answers], object)
    points_px = positions_px(answers)
    changed = verdicts != "accepted"
    kept = {row: answer for row, answer in by_row.items() if answer.verdict == "accepted"}
    changed[~changed] = ~(distances_deg(fixations, kept, pictures) <= SAME_PLACE_DEG)
    if "location" in fixations and len(pictures) > 1:
        moved, places = ~np.isnan(points_px[:, 0]), np.array([answer.location for answer in answers], object)
        fixations = fixations.assign(location=_column_with(fixations, "location", rows[moved], places[moved]))
    outcomes = np.array([STATUS_AND_REASON[verdict] for verdict in verdicts], object).reshape(-1, 2)
    errors_deg = np.array([answer.error_deg for answer in answers], float)
    labels = np.array([(answer.label or "").strip() for answer in answers], object)
    return fixations.assign(
        pano_x=_column_with(fixations, "pano_x", rows[changed], points_px[changed, 0]),
        pano_y=_column_with(fixations, "pano_y", rows[changed], points_px[changed, 1]),
        status=_column_with(fixations, "status", rows[changed], outcomes[changed, 0]),
        error_deg=_column_with(fixations, "error_deg", rows[changed], errors_deg[changed]),
        reason=_column_with(fixations, "reason", rows[changed], outcomes[changed, 1]),
        correction=_column_with(fixations, "correction", rows, verdicts),
        **({"label": _column_with(fixations, "label", rows, labels)} if labels.any() else {}),
    )


def _column_with(table: pd.DataFrame, name: str, rows: Array, values: Array) -> pd.Series:
    is_text = values.dtype == object
    cells = np.full(len(table), "" if is_text else np.nan, values.dtype)
    if name in table:
        cells[:] = table[name].to_numpy(values.dtype)
    cells[rows] = values
    return pd.Series(cells, table.index, "str" if is_text else float)


def corrected_gaze(gaze: pd.DataFrame, fixations: pd.DataFrame) -> pd.DataFrame:
    """A copy in which the samples of each changed fixation have that fixation's place, status and reason."""
    unchanged = fixations["correction"].isin(["", "accepted"]) & (fixations["status"] != CORRECTED)
    changed = fixations[~unchanged].sort_values("start_ms")
    if changed.empty:
        return gaze
    time_ms = gaze["time_ms"].to_numpy()
    owners = changed["start_ms"].to_numpy().searchsorted(time_ms, "right") - 1
    rows = np.flatnonzero((owners >= 0) & (time_ms <= changed["end_ms"].to_numpy()[owners]))
    kinds = {"pano_x": float, "pano_y": float, "error_deg": float, "status": object, "reason": object}
    kinds |= {"location": object} if "location" in gaze else {}
    return gaze.assign(
        **{
            name: _column_with(gaze, name, rows, changed[name].to_numpy(kind)[owners[rows]])
            for name, kind in kinds.items()
        }
    )
