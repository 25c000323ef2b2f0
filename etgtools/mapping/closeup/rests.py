"""Where and when the gaze rests, and the frame of each picture's track that shows that spot."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.geometry.rotations import rotated
from etgtools.mapping.motion.smoothing import running_median
from etgtools.mapping.track import Placed, Track
from gazemodel.arrays import Array
from gazemodel.scene import normalised

SHORTEST_REST_MS, LONGEST_REST_MS, MARGIN_MS = 60, 450, 12
STEADIED_MS, MOST_STEADIED = 45, 12  # To either side, in time and in samples.
EDGE_SHARE = 0.02  # Of the frame's width. A patch nearer to its edge is half empty.


@dataclass(frozen=True)
class Rests:
    """Short stretches in which stabilised gaze stays on one spot: each one's start and end, and the frame's
    pixel that it is on in between. Unlike fixations, they do not depend on any setting."""

    spans_ms: Array
    gaze_px: Array

    @classmethod
    def of(cls, track: Track, video_time_ms: Array, rays: Array) -> "Rests":
        order = np.argsort(video_time_ms, kind="stable")
        times_ms = video_time_ms[order]
        stable = _steadied(times_ms, track.head.stabilised(times_ms, rays[order]))
        ends = np.array(list(_ends(times_ms, stable)), int).reshape(-1, 2)
        centres = np.reshape([np.median(stable[first : last + 1], axis=0) for first, last in ends], (-1, 3))
        to_camera = track.head.orientation_at(times_ms[ends].mean(axis=1)).swapaxes(1, 2)
        return cls(
            times_ms[ends] + (-MARGIN_MS, MARGIN_MS), track.camera.to_pixels(rotated(to_camera, centres))
        )

    def looks(self, track: Track, stills: Array) -> dict[int, "Look"]:
        """By the number of the rest, for those from which a frame with a map is within reach.

        A still that has a map of its own is preferred to a nearer one that has none.
        """
        head, mapped, times_ms = (
            track.head,
            np.intersect1d(list(track.maps), stills),
            self.spans_ms.mean(axis=1),
        )
        if not len(mapped):
            return {}
        mapped, nearest = (head.nearest_of(frames, times_ms) for frames in (mapped, stills))
        gaps_ms = np.abs(head.times_ms[mapped] - times_ms)
        frames = np.where(gaps_ms < tuned.MATCHED_WITHIN_MS, mapped, nearest)
        rows = np.flatnonzero(
            (gaps_ms < tuned.TRAIL_MS) & (np.abs(head.times_ms[frames] - times_ms) < tuned.MATCHED_WITHIN_MS)
        )
        frames, times_ms, rays = frames[rows], times_ms[rows], track.camera.to_rays(self.gaze_px[rows])
        placed = track.place(times_ms, rays)
        stable = head.stabilised(times_ms, rays) + placed.slides * (head.times_ms[frames] - times_ms)[:, None]
        rays = normalised(rotated(head.orientations[frames].swapaxes(1, 2), stable))
        half_px = np.divide(track.camera.size_px, 2)
        inside_px = (half_px - np.abs(track.camera.to_pixels(rays) - half_px)).min(axis=1)
        is_near = placed.matched | track.scene.within_edges(placed.pano_px)
        return {
            int(rows[n]): Look(self.spans_ms[rows[n]], int(frames[n]), rays[n], placed[n : n + 1])
            for n in np.flatnonzero(is_near & (inside_px > EDGE_SHARE * track.camera.width_px)).tolist()
        }


def _steadied(times_ms: Array, stable: Array) -> Array:
    """A running median, since a tracker's noise may be larger than a rest."""
    if len(times_ms) < 2:
        return stable
    side = min(int(STEADIED_MS / max(float(np.median(np.diff(times_ms))), 1)), MOST_STEADIED)
    return normalised(running_median(stable, side))


def _ends(times_ms: Array, stable: Array) -> Iterator[tuple[int, int]]:
    """The first and the last sample of each rest."""
    first, stops = 0, np.searchsorted(times_ms, times_ms + LONGEST_REST_MS)
    while first < len(times_ms):
        beyond = stable[first : stops[first]] @ stable[first] < np.cos(np.radians(tuned.REST_DEG))
        last = first + int(np.append(beyond, True).argmax()) - 1
        if times_ms[last] - times_ms[first] >= SHORTEST_REST_MS:
            yield first, last
        first = max(last, first) + 1


@dataclass(frozen=True)
class Look:
    """A rest as one picture's track has it: its `ray` in the nearest `frame`, and how it was `placed`."""

    span_ms: Array
    frame: int
    ray: Array
    placed: Placed

    @property
    def doubt_deg(self) -> float:
        """The less of it, the better the picture is likely to show the spot."""
        likeness = min(self.placed.likeness[0], tuned.AMPLE_LIKENESS)
        doubt_deg = min(self.placed.error_deg[0], tuned.GROSS_DEG) - tuned.LIKENESS_DEG * likeness
        return float(doubt_deg - tuned.SAME_PLACE_DEG * self.placed.agreement[0])

    @property
    def is_placed(self) -> bool:
        return bool(self.placed.error_deg[0] < tuned.SAME_SPOT_DEG and self.placed.likeness[0] > 0)
