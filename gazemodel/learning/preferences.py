"""The parameters of the fitted variant."""

from dataclasses import dataclass
from typing import Literal

from gazemodel.arrays import Array

TextSource = Literal["mask", "detector"]


@dataclass(frozen=True, eq=False)
class Durations:
    """Log-normal fixation durations, whose median is `text_factor` times as long on text."""

    median_ms: float
    log_sd: float
    text_factor: float


@dataclass(frozen=True, eq=False)
class Preferences:
    """What draws the eye, and which shifts are offered to it.

    `weights` are log odds per unit of each cue. The shares describe the *candidates*: they are
    calibrated so that the shifts *chosen* among them are distributed like people's.
    """

    weights: dict[str, float]
    amplitude_edges_deg: Array
    amplitude_shares: Array  # One for each pair of edges.
    direction_shares: Array  # (2, 16): for the shorter and for the longer half of the amplitude bins.
    turn_shares: Array  # (16,): by the change of direction bin since the last shift.
    durations: Durations | None = None
    candidates: int = 100  # Their number shapes the output, so the fit holds for this one only.

    def __repr__(self) -> str:
        return f"<Preferences: {len(self.weights)} cues>"
