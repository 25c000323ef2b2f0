"""The cues of a candidate shift: where it lands, how it moves, and what came before it.

Every cue is a feature of the shift times a feature of the observer's situation, which for most is 1. So
the weights can be folded into one vector for each observer, and a candidate is scored by one product.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning import TextSource
from gazemodel.simulation.cues import APPEARANCE_CUES, FACE_CUES, JOINT_CUES, MAP_CUES, TEXT_CUES, layout_cues
from gazemodel.simulation.history import History, turns_deg
from gazemodel.simulation.offsets import bell, offsets_between, squared_distances
from gazemodel.simulation.prepared import CUE_STEP, PreparedScene
from gazemodel.simulation.walk import Candidates

LAYOUT_CUES = ("off_centre", "off_horizon", "border", "height")
RETURN_CUES = ("revisit", "explored", "dwelt", "exact_return", "near_return")
MOVEMENT_CUES = ("onward_if_short", "new_headings", "sweep", "recent_sweep")
# Things that catch a saccade on its way past, hold the gaze, and draw it less once they have been seen.
OBJECTS = ("enclosed", "text_middle", "face_middle")
PASSING_CUES = {f"passes_{name}": name for name in OBJECTS}
PRODUCT_CUES = {f"revisit_{name}": ("revisit", name) for name in OBJECTS} | {
    "explored_enclosed": ("explored", "enclosed"),
    "saliency_if_short": ("short", "saliency"),
    "corners_if_short": ("short", "corners"),
    "eccentric_if_short": ("short", "eccentric"),
}
OWN_CUES = (*MAP_CUES, *LAYOUT_CUES, *RETURN_CUES, *MOVEMENT_CUES, *PASSING_CUES, *PRODUCT_CUES)
SHIFT_FEATURES = (*OWN_CUES, "eccentric", "length", "short", "onward")
SITUATIONS = (
    *("always", "early", "last_length", "usual_length"),
    *("near_text", "faces", "corners", "skin", "eccentric", *OBJECTS),
)
# By name: the situation, of the present fixation, and the feature of the shift.
CUES = {name: ("always", name) for name in OWN_CUES} | {
    **{f"short_from_{name}": (name, "short") for name in OBJECTS},
    "length_as_usual": ("usual_length", "length"),
    "length_from_text": ("near_text", "length"),
    "length_from_face": ("faces", "length"),
    "length_from_corners": ("corners", "length"),
    "length_from_skin": ("skin", "length"),
    "length_from_edge": ("eccentric", "length"),
    "text_from_text": ("near_text", "near_text"),
    "early_text": ("early", "near_text"),
    "early_faces": ("early", "faces"),
    "early_eccentric": ("early", "eccentric"),
    "early_length": ("early", "length"),
    "onward_after_long": ("last_length", "onward"),
}
_SITUATION_OF, _FEATURE_OF = np.array(
    [(SITUATIONS.index(situation), SHIFT_FEATURES.index(feature)) for situation, feature in CUES.values()]
).T
SHORT_DEG = 3.0  # The scale over which a shift stops being short.
TURN_DEG = 15.0  # The scale of the cues about turning, which level off beyond it.


def _cues_using(*parts: str) -> frozenset[str]:
    made_of = JOINT_CUES | PRODUCT_CUES | {name: (part,) for name, part in PASSING_CUES.items()}
    return frozenset(name for name, pair in CUES.items() if {*pair, *made_of.get(name, ())} & set(parts))


CUE_GROUPS = {
    "text": _cues_using(*TEXT_CUES),
    "faces": _cues_using(*FACE_CUES),
    "appearance": _cues_using(*APPEARANCE_CUES),
    "position": _cues_using(*LAYOUT_CUES, "eccentric"),
    "return": _cues_using(*RETURN_CUES),
    "momentum": _cues_using(
        "usual_length", "onward", "onward_if_short", "new_headings", "sweep", "recent_sweep"
    ),
}


def weight_matrices(weights: Sequence[dict[str, float]], silenced: Iterable[str] = ()) -> Array:
    """Of shape (fits, situations, features). A cue that a fit does not name has no weight."""
    for unknown in {cue for one in weights for cue in one} - set(CUES):
        raise InputError(f"there is no cue {unknown!r} for the model to weigh; use {', '.join(CUES)}")
    matrices, silent = (
        np.zeros((len(weights), len(SITUATIONS), len(SHIFT_FEATURES)), np.float32),
        set(silenced),
    )
    matrices[:, _SITUATION_OF, _FEATURE_OF] = [
        [0 if cue in silent else one.get(cue, 0) for cue in CUES] for one in weights
    ]
    return matrices


@dataclass(frozen=True, eq=False)
class ShiftCues:
    """Of shapes (observers, situations), (observers, candidates, maps) and (observers, rest, candidates)."""

    situations: Array
    maps: Array
    rest: Array

    def log_odds(self, matrices: Array) -> Array:
        """For each observer and candidate, from one weight matrix for all or one for each observer."""
        weights, count = self.situations[:, None] @ matrices, len(MAP_CUES)
        return (self.maps @ weights[:, 0, :count, None])[..., 0] + (weights[..., count:] @ self.rest)[:, 0]

    def values(self) -> Array:
        """Of shape (observers, candidates, cues)."""
        features = np.concatenate([self.maps, self.rest.swapaxes(1, 2)], axis=-1)
        return features[..., _FEATURE_OF] * self.situations[:, None, _SITUATION_OF]


def shift_cues(
    prepared: PreparedScene, source: TextSource, history: History, shifts: Candidates
) -> ShiftCues:
    scene, table = prepared.scene, prepared.cue_tables[source]

    def at(rows: Array, columns: Array) -> tuple[Array, dict[str, Array]]:
        cells = table.reshape(-1, len(MAP_CUES)).take(rows * prepared.grid.width_px + columns, axis=0)
        maps, layout = (
            np.multiply(cells, CUE_STEP, dtype=np.float32),
            layout_cues(prepared.grid, rows, columns),
        )
        eccentric = np.minimum(layout["off_centre"] + layout["off_horizon"], 2)
        return maps, dict(zip(MAP_CUES, maps.transpose(-1, *range(rows.ndim)), strict=True)) | layout | {
            "eccentric": eccentric
        }

    remembered = max(1, int(history.fixation_counts.max(initial=0)) - 1)
    earlier_deg = offsets_between(scene, history.gaze_px[:, None], history.earlier_px[:, :remembered])
    is_missing = np.isnan(earlier_deg)
    back_deg = np.where(is_missing[:, 0], np.float32(0), earlier_deg[:, 0])
    last_deg = np.hypot(*back_deg.T)
    steps_deg = np.linalg.norm(np.diff(earlier_deg, axis=1, prepend=np.float32(0)), axis=-1)
    gaze_cells, landing_cells = prepared.cells(history.gaze_px), prepared.cells(shifts.points_px)
    situation = at(*gaze_cells)[1] | {
        "always": np.ones_like(last_deg),
        "early": 1 / np.maximum(history.fixation_counts, 1),
        "last_length": _length(last_deg),
        "usual_length": np.nansum(_length(steps_deg), axis=1)
        / (2 + np.isfinite(steps_deg).sum(axis=1, dtype=np.float32)),
    }

    maps, features = at(*landing_cells)
    right_deg, up_deg = shifts.offsets_deg.transpose(2, 0, 1)
    amplitude_deg = np.sqrt(right_deg * right_deg + up_deg * up_deg) + 1e-6
    short = np.exp(-amplitude_deg / SHORT_DEG)
    onward = (shifts.offsets_deg @ (-back_deg / (last_deg[:, None] + 1e-6))[..., None])[
        ..., 0
    ] / amplitude_deg
    earlier_deg[is_missing] = 1e3
    squared = squared_distances(earlier_deg, shifts.offsets_deg)
    nearest = squared.min(axis=1)
    turn_deg = turns_deg(scene, history.gaze_px[:, None], shifts.points_px)
    leftmost, rightmost, recent = history.headings_deg.T[..., None]
    turning = np.tanh(turn_deg / TURN_DEG)
    beyond_deg = np.minimum(np.maximum(turn_deg - rightmost, leftmost - turn_deg), 360 - rightmost + leftmost)
    features |= _passed_over(prepared, source, gaze_cells, landing_cells) | {
        "revisit": bell(nearest),
        "explored": bell(nearest / 4.0**2),
        "dwelt": bell(squared / 2.0**2).sum(axis=1) / 4,
        "exact_return": bell(nearest / 0.5**2),
        "near_return": bell(nearest / 2.0**2),
        "onward_if_short": short * onward,
        "new_headings": np.tanh(np.maximum(beyond_deg, 0) / (2 * TURN_DEG)) * 2,
        "sweep": np.tanh(-(leftmost + rightmost) / (2 * TURN_DEG)) * turning,
        "recent_sweep": np.tanh(-recent / (4 * TURN_DEG)) * turning,
        "short": short,
        "length": _length(amplitude_deg),
        "onward": onward,
    }
    features |= {name: features[first] * features[second] for name, (first, second) in PRODUCT_CUES.items()}
    return ShiftCues(
        np.stack([situation[name] for name in SITUATIONS], axis=1),
        maps,
        np.stack([features[name] for name in SHIFT_FEATURES[len(MAP_CUES) :]], axis=1),
    )


def _passed_over(
    prepared: PreparedScene, source: TextSource, gaze: tuple[Array, Array], landings: tuple[Array, Array]
) -> dict[str, Array]:
    """The mean of each kind of object at the quarters of the way between these cells."""
    row, column, width = gaze[0][:, None], gaze[1][:, None], prepared.grid.width_px
    down, across, quarters = landings[0] - row, landings[1] - column, np.arange(1, 4)[:, None, None]
    if prepared.grid.wraps:
        across = (across + width // 2) % width - width // 2
    cells = (row + ((down * quarters + 2) >> 2)) * width + (column + ((across * quarters + 2) >> 2)) % width
    cells *= len(MAP_CUES)
    table = prepared.cue_tables[source].ravel()
    return {
        name: table[MAP_CUES.index(part) :].take(cells).sum(axis=0, dtype=np.float32) * (CUE_STEP / 3)
        for name, part in PASSING_CUES.items()
    }


def _length(amplitude_deg: Array) -> Array:
    """About 0 for a usual saccade of 4 degrees."""
    return np.log((amplitude_deg + 0.5) / 4.5)
