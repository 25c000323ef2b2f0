"""A model as JSON, and back. Reading checks every number, since people edit these files.

Version 2 added the intervals, `two_kinds`, a fit's number of `candidates`, and more cues.
"""

import json
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.directions import DIRECTION_BINS
from gazemodel.learning.model import LARGEST_AMPLITUDE_DEG, GazeModel, Intervals, ShiftLaw
from gazemodel.learning.preferences import Durations, Preferences, TextSource
from gazemodel.learning.stable import LOWEST_ALPHA

FORMAT_VERSION = 2
VERSION_1_CANDIDATES = 100  # Every fit in a file of version 1 was made for as many.
ROW_SUM_TOLERANCE = 0.02  # Room for rows that were typed with few digits.


def model_to_dict(model: GazeModel) -> dict[str, Any]:
    """Plain numbers and lists, ready for JSON."""
    fields = asdict(model, dict_factory=lambda pairs: {name: _plain(value) for name, value in pairs})
    return {"format_version": FORMAT_VERSION, "parameterisation": "S0"} | fields


def model_from_json(text: str | bytes) -> GazeModel:
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not complete JSON ({error})" if text.strip() else "it is empty") from error
    if _number(stored, "format_version", 1, np.inf) > FORMAT_VERSION:
        raise InputError("it comes from a newer etgtools")
    if stored.get("parameterisation", "S0") != "S0":
        raise InputError("its stable laws are not in the S0 form")
    fitted = _part(stored, "fitted") if "fitted" in stored else {}
    return GazeModel(
        _law(_part(stored, "short")),
        _law(_part(stored, "long")),
        _number(stored, "threshold_deg", 0, np.inf),
        _number({"feeding_rate": GazeModel.feeding_rate} | stored, "feeding_rate", 1e-3, 1e6),
        _number({"drift_per_patch": 0} | stored, "drift_per_patch", 0, 1),
        {source: _preferences(_part(fitted, source)) for source in get_args(TextSource) if source in fitted},
        _intervals(stored),
        stored["two_kinds"] if isinstance(stored.get("two_kinds"), bool) else None,
    )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def _law(stored: dict[str, Any]) -> ShiftLaw:
    return ShiftLaw(
        _number(stored, "alpha", LOWEST_ALPHA, 2),
        _number(stored, "beta", -1, 1),
        _number(stored, "gamma_deg", 1e-9, 2 * LARGEST_AMPLITUDE_DEG),
        _number(stored, "delta_deg", -1e-6, 2 * LARGEST_AMPLITUDE_DEG),
        _shares(stored, "transitions", (DIRECTION_BINS, DIRECTION_BINS)),
        int(_number({"saccade_count": 0} | stored, "saccade_count", 0, np.inf)),
        _intervals(stored),
    )


def _intervals(stored: dict[str, Any]) -> Intervals:
    intervals = _part(stored, "intervals") if "intervals" in stored else {}
    shapes = {
        name: (2, DIRECTION_BINS, DIRECTION_BINS) if name == "transitions" else (2,) for name in intervals
    }
    try:
        return {name: _array(intervals, name, shape, -1e9, 1e9) for name, shape in shapes.items()}
    except InputError as error:
        raise InputError(f"in the intervals, {error}") from error


def _preferences(stored: dict[str, Any]) -> Preferences:
    edges_deg = _array(stored, "amplitude_edges_deg", None, 0, 2 * LARGEST_AMPLITUDE_DEG)
    if edges_deg.ndim != 1 or len(edges_deg) < 3 or (np.diff(edges_deg) < 0).any():
        raise InputError("amplitude_edges_deg must be a rising list of at least 3 numbers")
    weights, durations = _part(stored, "weights"), stored.get("durations")
    return Preferences(
        {name: _number(weights, name, -1e3, 1e3) for name in weights},
        edges_deg,
        _shares(stored, "amplitude_shares", (len(edges_deg) - 1,)),
        _shares(stored, "direction_shares", (2, DIRECTION_BINS)),
        _shares(stored, "turn_shares", (DIRECTION_BINS,)),
        None
        if durations is None
        else Durations(
            _number(durations, "median_ms", 0, np.inf),
            _number(durations, "log_sd", 0, 10),
            _number(durations, "text_factor", 0, 1e3),
        ),
        int(_number({"candidates": VERSION_1_CANDIDATES} | stored, "candidates", 1, 1e4)),
    )


def _part(stored: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(stored.get(name), dict):
        raise InputError(f"it has no section {name!r}")
    return stored[name]


def _number(stored: Any, name: str, lowest: float, highest: float) -> float:
    return float(_array(stored, name, (), lowest, highest))


def _shares(stored: Any, name: str, shape: tuple[int, ...]) -> Array:
    shares = _array(stored, name, shape, 0, 1)
    if (np.abs(shares.sum(axis=-1) - 1) > ROW_SUM_TOLERANCE).any():
        raise InputError(f"each row of {name} must sum to 1")
    return shares


def _array(stored: Any, name: str, shape: tuple[int, ...] | None, lowest: float, highest: float) -> Array:
    if not isinstance(stored, dict) or name not in stored:
        raise InputError(f"it has no {name}")
    try:
        values = np.array(stored[name], float)
    except (ValueError, TypeError, OverflowError):
        values = np.array(np.nan)
    if (
        shape not in (None, values.shape)
        or not (np.isfinite(values) & (values >= lowest) & (values <= highest)).all()
    ):
        what = "a number" if shape == () else f"{'x'.join(map(str, shape or ()))} numbers".strip()
        raise InputError(f"{name} must be {what} from {lowest:g} to {highest:g}")
    return values
