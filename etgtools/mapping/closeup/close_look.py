"""Judge one rest of the gaze on one picture: confirm its place, find a better one, or show it to be wrong."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.closeup.inside import Inside, inside_of
from etgtools.mapping.closeup.patch import Patch, axes_along
from etgtools.mapping.closeup.rests import Look
from etgtools.mapping.closeup.search import Place, Search, fits_by_map
from etgtools.mapping.closeup.spots import SPOT
from etgtools.mapping.closeup.trail import Sighting, sightings
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.stills import Stills
from etgtools.mapping.surfaces.surface_map import LIKENESS, SCREEN
from etgtools.mapping.track import MATCHED_WITHIN_MS, Track
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg

JUDGING_FRAMES, VOUCHING_FRAMES = 4, 4


class CloseLook:
    """`matrix` takes the frame's rays near the gaze to the picture, if the thing was found there.

    It `is_confirmed` if the frame's map already had it right.
    """

    def __init__(self, look: Look, track: Track, reference: Reference, stills: Stills) -> None:
        self._look, self._track, self._reference, self._stills = look, track, reference, stills
        self._search = (
            Search(track, reference, stills, look.frame, look.ray) if look.frame in track.maps else None
        )
        self._patch = (
            self._search.patch
            if self._search
            else Patch(stills[look.frame], track.camera, axes_along(look.ray, np.array([1.0, 0, 0])))
        )
        self._strays_deg, self._error_deg = list[float](), tuned.SPOT_ERROR_DEG
        best = self._search.best() if self._search else None
        self.is_confirmed = bool(
            best
            and look.is_placed
            and best.score > tuned.CONFIRMED_SCORE
            and angle_between_deg(best.direction, look.placed.directions[0]) < tuned.SAME_SPOT_DEG
        )
        self.matrix = best.matrix if best and self.is_confirmed else None
        self.is_confirmed |= self._is_on_screen
        if not self.is_confirmed:
            self.matrix = self._searched()
            if self.matrix is None:
                self.matrix = self._by_inside()

    @property
    def _is_on_screen(self) -> bool:
        """A film on a screen neither looks like the picture nor stays put, yet is rightly placed."""
        if self._search is None or self._look.placed.likeness[0] < 0:
            return False
        return bool(self._search.cell[SCREEN])

    @cached_property
    def _inside(self) -> Inside | None:
        return inside_of(self._patch, self._track, self._look.frame) if self._search else None

    def _by_inside(self) -> Array | None:
        """A plain spot that the map is in doubt about lies on the surface that its inside is clearly on."""
        look, inside = self._look, self._inside
        is_free = look.placed.likeness[0] > tuned.OCCLUDED_LIKENESS and self._stray_deg < 2 * tuned.STRAY_DEG
        if look.is_placed or not (is_free and inside and inside.is_clear):
            return None
        self._error_deg = float(np.hypot(inside.error_deg, 2 * tuned.SPOT_ERROR_DEG))
        return inside.matrix

    def _is_across_step(self, direction: Array) -> bool:
        """Whether the spot's inside lies elsewhere, so that only an outline beside it has matched."""
        inside = self._inside
        return bool(
            inside
            and inside.likeness > tuned.OCCLUDED_LIKENESS
            and angle_between_deg(inside.direction, direction) > tuned.SAME_PLACE_DEG
        )

    def _searched(self) -> Array | None:
        if self._patch.fine.least_firmness < tuned.PLAIN_FIRMNESS:
            return None
        if self._search:
            self._search.sweep()
            if (place := self._search.best()) and self._is_sure(place) and not self._is_half_confirmed:
                return place.matrix
        matrix = self._from_other_frames()
        return self._by_keypoints() if matrix is None else matrix

    def _by_keypoints(self) -> Array | None:
        """The last resort, for a thing that is seen from far aside, where its epipolar line is uncertain."""
        search = self._search
        if (
            search is None
            or self._look.is_placed
            or self._moves
            or search.parallax_deg < tuned.FAR_PARALLAX_DEG
        ):
            return None
        search.match_keypoints()
        return place.matrix if (place := search.best()) and self._is_sure(place) else None

    @property
    def _is_half_confirmed(self) -> bool:
        """Whether the map's place is the best and fits fairly, as it also does behind a small thing."""
        best = self._search.best() if self._search else None
        return bool(
            self._look.is_placed
            and best
            and best.moved_deg < tuned.SAME_SPOT_DEG
            and tuned.FAIR_SCORE < best.score < tuned.CONFIRMED_SCORE
        )

    def _is_sure(self, place: Place) -> bool:
        """A place far from the map's was picked from many more, so it must stand out more. So must one that
        overrules a map that looks right."""
        look, far = self._look, min(place.moved_deg / tuned.GROSS_DEG, 1)
        lead, clarity = (near + far * (most - near) for near, most in (tuned.SURE_LEAD, tuned.SURE_CLARITY))
        overrules = far == 1 and look.is_placed and look.placed.likeness[0] > 2 * tuned.CLEAR_LIKENESS
        edge_risk = max(far, not look.is_placed) * (1 if place.lead < 3 * lead else 0.5)
        return (
            place.score > max(tuned.CONFIRMED_SCORE if overrules else tuned.FAIR_SCORE, clarity - place.lead)
            and place.lead > lead
            and self._patch.fine.least_firmness > (1 + edge_risk) * tuned.PLAIN_FIRMNESS
            and (place.score > tuned.OUTLINE_SCORE or not self._is_across_step(place.direction))
        )

    def _sightings(self, reach_ms: float) -> Iterator[Sighting]:
        return sightings(self._patch, self._look, self._track, self._stills, reach_ms)

    def _from_other_frames(self) -> Array | None:
        """Another frame may show the thing sharper, nearer or more as the picture does.

        On the way, note how far the thing strays from the place that its own frame's map gives.
        """
        track, asked = self._track, 0
        # An edge slides along its trail, and any trail may jump to the next window, so it overrules no map.
        may_ask = self._patch.fine.least_firmness > 2 * tuned.PLAIN_FIRMNESS and not self._look.is_placed
        for sighting in self._sightings(tuned.TRAIL_MS if may_ask else tuned.MAP_REACH_MS):
            if sighting.frame not in track.maps:
                continue
            fits, cell = fits_by_map(track, sighting.frame, sighting.axes)
            if self._search:
                self._strays_deg.append(self._search.stray_deg(fits))
            if self._moves:
                may_ask = False
            if may_ask and cell[LIKENESS] > tuned.AMPLE_LIKENESS:
                if (matrix := self._vouched(sighting)) is not None:
                    return matrix
                asked += 1
            if asked == VOUCHING_FRAMES or self._is_settled:
                break
        return None

    def _vouched(self, sighting: Sighting) -> Array | None:
        there = Search(self._track, self._reference, self._stills, sighting.frame, sighting.axes[:, 2])
        place = there.best()
        if not (place and place.score > tuned.VOUCHED_SCORE and place.moved_deg < tuned.SAME_SPOT_DEG):
            return None
        placed = self._look.placed
        most_deg = 1 + self._search.parallax_deg if self._search else tuned.FAR_PARALLAX_DEG
        if angle_between_deg(place.direction, placed.directions[0]) > most_deg:
            return None  # No depth takes a thing so far.
        if place.score < tuned.OUTLINE_SCORE and self._is_across_step(place.direction):
            return None
        self._error_deg = float(
            np.hypot(tuned.SPOT_ERROR_DEG, tuned.SLIP_DEG * (1 + sighting.renewals) ** 0.5)
        )
        return place.matrix @ sighting.axes @ np.linalg.inv(self._patch.axes)

    @property
    def _stray_deg(self) -> float:
        return float(np.median(self._strays_deg[: JUDGING_FRAMES + 2] or [0]))

    @property
    def _moves(self) -> bool:
        """Whether the thing has left its place further than any depth could take it."""
        return self._search is not None and self._stray_deg > 1 + self._search.parallax_deg

    @property
    def _is_settled(self) -> bool:
        """Whether the thing clearly moves, or clearly stays on its place in a view that fits."""
        stays = (
            self._stray_deg < tuned.STRAY_DEG / 2 and self._look.placed.agreement[0] > tuned.BEST_AGREEMENT
        )
        return len(self._strays_deg) >= JUDGING_FRAMES and (stays or self._moves)

    @property
    def is_contradicted(self) -> bool:
        """Whether the thing leaves the place that the map gives, or nothing speaks for that place."""
        if self.is_confirmed or self.matrix is not None or self._search is None:
            return False
        inside, guess = self._inside, self._look.placed.directions[0]
        if (
            self._has_rival
            or (inside and inside.is_clear and self._is_across_step(guess))
            or self._lacks_witness
        ):
            return True
        if self._search.guess_score > tuned.FAIR_SCORE:
            return self._stray_deg > 2 * tuned.STRAY_DEG
        return self._stray_deg > tuned.STRAY_DEG or bool(
            self._track.maps[self._look.frame].step_deg > tuned.GROSS_DEG
            and self._look.placed.agreement[0] < tuned.BEST_AGREEMENT
            and self._patch.fine.least_firmness > 1.5 * tuned.PLAIN_FIRMNESS
            and self._look.placed.likeness[0] < tuned.CLEAR_LIKENESS / 2
        )

    @property
    def _lacks_witness(self) -> bool:
        """Whether there are large steps in depth, and neither the patch nor its inside bears the place out."""
        best, inside = self._search.best() if self._search else None, self._inside
        return (
            self._track.maps[self._look.frame].step_deg > tuned.WITNESSED_STEP_DEG
            and bool(best and best.moved_deg > tuned.SPOT_ERROR_DEG)
            and not (inside and inside.likeness > tuned.CLEAR_LIKENESS / 2)
        )

    @property
    def _has_rival(self) -> bool:
        """Whether another place fits better, though not surely, as the next ornament of a frieze may."""
        best = self._search.best() if self._search else None
        is_corner = self._patch.fine.least_firmness > 3 * tuned.PLAIN_FIRMNESS
        return bool(
            is_corner and best and best.moved_deg > tuned.SAME_PLACE_DEG and best.score > tuned.VOUCHED_SCORE
        )

    def spot(self) -> Array:
        look, head, matrix = self._look, self._track.head, np.zeros((3, 3))
        time_ms, span_ms, slide = head.times_ms[look.frame], look.span_ms, look.placed.slides[0]
        stable = head.orientations[look.frame] @ look.ray
        if self.matrix is not None:
            matrix = self.matrix @ head.orientations[look.frame].T
            if sighting := next(self._sightings(MATCHED_WITHIN_MS), None):
                moved = head.orientations[sighting.frame] @ sighting.axes[:, 2] - stable
                slide = moved / (head.times_ms[sighting.frame] - time_ms)
        elif self._moves or min(self._strays_deg[:2], default=0) > tuned.SAME_PLACE_DEG:
            # What strays so fast may only be passing, and says nothing of the rest of the time.
            span_ms = np.clip(time_ms + np.array([-tuned.PASSING_MS, tuned.PASSING_MS]), *span_ms)
        return np.array((*span_ms, time_ms, self._error_deg, stable, slide, matrix), SPOT)
