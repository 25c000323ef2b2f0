"""Synthetic observers: what they look at, and how their eyes and head get there.

They are plausible, not fitted to people: use them to test software, never as a finding.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.scene import Scene

LONGEST_SHIFT_DEG = 38


@dataclass(frozen=True)
class Sights:
    """Points that draw the eye. A sight with a `width_deg` is text, and is read from left to right."""

    yaw_deg: Array
    pitch_deg: Array
    appeal: Array
    width_deg: Array

    @classmethod
    def corners_of(cls, panorama: Array) -> "Sights":
        """The corners within 25 degrees of an equirectangular picture's horizon."""
        scene = Scene(panorama.shape[1], panorama.shape[0], "equirectangular", 360).resized(720)
        grey = cv2.cvtColor(cv2.resize(panorama, scene.shape[::-1], interpolation=3), cv2.COLOR_RGB2GRAY)
        top = max(0, scene.height_px // 2 - 50)
        corners = cv2.goodFeaturesToTrack(grey[top : top + 100], 500, 0.005, 5)
        # A few points on the horizon lead the eye across blank stretches.
        points = np.stack([np.arange(0.0, 720, 30), np.full(24, scene.centre_px[1])], axis=-1)
        if corners is not None:
            points = np.concatenate([points, corners[:, 0] + (0, top)])
        yaw_deg, pitch_deg = scene.to_angles_deg(points)
        return cls(yaw_deg, pitch_deg, np.exp(-((pitch_deg / 18) ** 2)), np.zeros(len(points)))


@dataclass(frozen=True)
class Habits:
    """How one observer looks around. `turn_deg_per_s` is positive to the right."""

    start_yaw_deg: float = 0.0
    turn_deg_per_s: float = 14.0
    fixation_ms: float = 270.0
    linger_share: float = 0.35
    blinks_per_min: float = 10.0


def look_around(sights: Sights, seconds: float, habits: Habits, rng: np.random.Generator) -> pd.DataFrame:
    """Fixations (`start_ms, end_ms, yaw_deg, pitch_deg, after_blink`), with yaw counted on past the seam."""
    rows: list[tuple] = []
    freshness, planned = np.ones(len(sights.appeal)), []
    gaze, time_ms = np.array([habits.start_yaw_deg, 0.0]), 0.0
    while time_ms < seconds * 1000:
        if not planned:
            heading_deg = habits.start_yaw_deg + habits.turn_deg_per_s * time_ms / 1000
            planned = _next_visit(sights, freshness, gaze, heading_deg, habits, rng)
        target = planned.pop(0)
        blink = bool(rows) and rng.random() < habits.blinks_per_min * habits.fixation_ms / 60_000
        if rows:
            time_ms += rng.uniform(120, 220) if blink else saccade_ms(np.linalg.norm(target - gaze))
        duration_ms = float(np.clip(habits.fixation_ms * rng.lognormal(-0.05, 0.33), 120, 900))
        rows.append((time_ms, time_ms + duration_ms, *target, blink))
        gaze, time_ms = target, time_ms + duration_ms
    return pd.DataFrame(rows, columns=["start_ms", "end_ms", "yaw_deg", "pitch_deg", "after_blink"])


def saccade_ms(amplitude_deg: float) -> float:
    """The main sequence."""
    return 21 + 2.2 * amplitude_deg


def _next_visit(
    sights: Sights,
    freshness: Array,
    gaze: Array,
    heading_deg: float,
    habits: Habits,
    rng: np.random.Generator,
) -> list[Array]:
    """Choose a sight near the gaze and the body's heading, and return the fixations spent on it."""
    yaw_deg = gaze[0] + (sights.yaw_deg - gaze[0] + 180) % 360 - 180
    distance_deg = np.hypot(yaw_deg - gaze[0], 1.4 * (sights.pitch_deg - gaze[1]))
    odds = np.log(sights.appeal * freshness + 1e-12) - distance_deg / 22 - ((yaw_deg - heading_deg) / 28) ** 2
    odds -= 1000 * ((distance_deg > LONGEST_SHIFT_DEG) | (distance_deg < 5))
    chosen = np.argmax(odds + rng.gumbel(size=len(odds)))
    freshness[chosen] *= 0.15
    centre, width_deg = np.array([yaw_deg[chosen], sights.pitch_deg[chosen]]), sights.width_deg[chosen]
    stops = int(np.clip(round(width_deg / rng.uniform(3.5, 6)), 1, 4))
    along_deg = ((np.arange(stops) + 0.5) / stops - 0.5) * width_deg
    visit = list(centre + np.outer(along_deg, (1, 0)) + rng.normal(0, 0.45, (stops, 2)))
    while rng.random() < habits.linger_share:
        bearing = rng.vonmises(0, 1) / 2 + np.pi * rng.integers(2)
        visit.append(visit[-1] + (1.5 + rng.gamma(2, 0.8)) * np.array([np.cos(bearing), np.sin(bearing)]))
    return visit


def gaze_angles_deg(fixations: pd.DataFrame, time_ms: Array) -> Array:
    """Yaw and pitch at each time, gliding from one fixation to the next."""
    edges_ms = fixations[["start_ms", "end_ms"]].to_numpy().ravel()
    progress = np.interp(time_ms, edges_ms, np.arange(len(edges_ms)) // 2)
    share = progress % 1
    eased = progress - share + share * share * (3 - 2 * share)
    index = np.arange(len(fixations))
    return np.stack([np.interp(eased, index, fixations[name]) for name in ("yaw_deg", "pitch_deg")], axis=-1)
