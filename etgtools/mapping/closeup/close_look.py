"""Judge one rest of the gaze on one picture: confirm its place, find a better one, or show it to be wrong.

There are three witnesses: the patch around the gaze, the inside of its colour, and its trail through other
frames.
"""

from functools import cached_property

import numpy as np

from etgtools.mapping import tuned
from etgtools.mapping.closeup.inside import Inside, inside_of
from etgtools.mapping.closeup.patch import Patch, axes_along
from etgtools.mapping.closeup.rests import Look
from etgtools.mapping.closeup.search import SPARE_DEG, Place, Search, fits_by_map
from etgtools.mapping.closeup.spots import SPOT
from etgtools.mapping.closeup.trail import Sighting, frames_around, sightings
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.stills import Stills
from etgtools.mapping.surfaces.surface_map import LIKENESS, SCREEN
from etgtools.mapping.track import Track
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised

JUDGING_FRAMES, VOUCHING_FRAMES = 4, 4


class CloseLook:
    """`matrix` takes the frame's rays near the gaze to the picture, if the thing was found there.

    It `is_confirmed` if the frame's map already had it right.
    """

    def __init__(self, look: Look, track: Track, reference: Reference, stills: Stills) -> None:
        self._look, self._track, self._reference, self._stills = look, track, reference, stills
        self._strays_deg, self._error_deg = list[float](), tuned.SPOT_ERROR_DEG
        self.matrix: Array | None = None
        self.is_confirmed, self._search, self._is_deep = False, None, False
        if look.frame not in track.maps:
            self._patch = Patch(stills[look.frame], track.camera, axes_along(look.ray, np.array([1.0, 0, 0])))
        else:
            self._search = search = Search(track, reference, stills, look.frame, look.ray)
            self._patch, best = search.patch, search.best()
            self._is_deep = track.maps[look.frame].step_deg > tuned.DEEPEST_STEP_DEG
            if (
                best
                and look.is_placed
                and best.score > tuned.CONFIRMED_SCORE
                and self._is_at_guess(best.direction)
            ):
                self.matrix = best.matrix
            # A film on a screen neither looks like the picture nor stays put, yet is rightly placed.
            self.is_confirmed = self.matrix is not None or bool(search.cell[SCREEN] and self._likeness >= 0)
        for find in (self._along_line, self._from_other_frames, self._by_keypoints) * (not self._is_plain(1)):
            if self.matrix is None and not self.is_confirmed:
                self.matrix = find()
        if self.matrix is None and not self.is_confirmed:
            self.matrix = self._by_inside()

    @property
    def _likeness(self) -> float:
        return float(self._look.placed.likeness[0])

    @cached_property
    def _inside(self) -> Inside | None:
        return inside_of(self._patch, self._track, self._look.frame) if self._search else None

    def _is_plain(self, times_noise: float) -> bool:
        """Whether the patch has less detail than this in some direction."""
        return self._patch.fine.least_firmness < times_noise * tuned.PLAIN_FIRMNESS

    def _is_at_guess(self, direction: Array) -> bool:
        return bool(angle_between_deg(direction, self._look.placed.directions[0]) < tuned.SAME_SPOT_DEG)

    def _along_line(self) -> Array | None:
        if self._search is None:
            return None
        self._search.sweep()
        if not ((place := self._search.best()) and self._is_sure(place)):
            return None
        # The map's place also fits fairly behind a small thing, so the trail must judge that.
        is_fair = place.moved_deg < tuned.SAME_SPOT_DEG and place.score < tuned.CONFIRMED_SCORE
        return None if is_fair and self._look.is_placed else place.matrix

    def _by_keypoints(self) -> Array | None:
        """For a thing that is seen from far aside, where its epipolar line is uncertain."""
        search = self._search
        if not search or self._look.is_placed or self._moves or search.parallax_deg < tuned.FAR_PARALLAX_DEG:
            return None
        search.match_keypoints()
        return place.matrix if (place := search.best()) and self._is_sure(place) else None

    def _by_inside(self) -> Array | None:
        """A plain spot that the map is in doubt about lies on the surface that its inside is clearly on."""
        is_free = self._likeness > tuned.OCCLUDED_LIKENESS and self._stray_deg < 2 * tuned.STRAY_DEG
        if self._look.is_placed or not is_free or self._has_rival:
            return None
        if not ((inside := self._inside) and inside.is_clear):
            return None
        self._error_deg = float(np.hypot(inside.error_deg, 2 * tuned.SPOT_ERROR_DEG))
        return inside.matrix

    def _is_sure(self, place: Place) -> bool:
        """A place far from the map's was picked from many more, so it must stand out more. So must one that
        overrules a map that looks right."""
        look, far = self._look, min(place.moved_deg / tuned.GROSS_DEG, 1)
        lead, clarity = (near + far * (most - near) for near, most in (tuned.SURE_LEAD, tuned.SURE_CLARITY))
        overrules = far == 1 and look.is_placed and self._likeness > 2 * tuned.CLEAR_LIKENESS
        edge_risk = max(far, not look.is_placed) * (1 if place.lead < 3 * lead else 0.5)
        return (
            place.score > max(tuned.CONFIRMED_SCORE if overrules else tuned.FAIR_SCORE, clarity - place.lead)
            and place.lead > lead
            and place.moved_deg < self._reach_deg
            and not self._is_plain(1 + edge_risk * (place.score < tuned.OUTLINE_SCORE or far == 1))
            and not self._may_be_outline(place)
        )

    @property
    def _reach_deg(self) -> float:
        """A place off the picture cannot compete with a look-alike, so less parallax is believed there."""
        is_opposed = self._track.scene.contains(self._look.placed.pano_px)[0]
        parallax_deg = self._search.parallax_deg if self._search else 0
        return parallax_deg + SPARE_DEG if is_opposed else parallax_deg * tuned.UNOPPOSED_SHARE

    def _is_on_outline(self, direction: Array) -> bool:
        """However well an outline fits, a spot beside it is where the inside of its colour clearly is."""
        return bool((inside := self._inside) and inside.is_clear and inside.is_apart(direction))

    def _may_be_outline(self, place: Place) -> bool:
        """Whether what fits there may be only the outline of a nearer thing beside the spot."""
        if place.score > tuned.OUTLINE_SCORE:
            return self._is_on_outline(place.direction)
        inside = self._inside
        if inside and inside.likeness > tuned.OCCLUDED_LIKENESS and place.moved_deg < tuned.SAME_PLACE_DEG:
            if inside.is_apart(place.direction):
                return True
            if inside.is_clear:
                return False
        return self._is_deep and self._is_plain(3)

    def _from_other_frames(self) -> Array | None:
        """Another frame may show the thing sharper, nearer or more as the picture does.

        On the way, note how far the thing strays from the place that its own frame's map gives.
        """
        track, look, asked = self._track, self._look, 0
        # An edge slides along its trail, and any trail may jump to the next window, so it overrules no map.
        may_ask = not self._is_plain(2) and not look.is_placed
        around = frames_around(track, look.frame, tuned.TRAIL_MS if may_ask else tuned.MAP_REACH_MS)
        mapped = [frame for frame in around if frame in track.maps] + [look.frame]
        for sighting in sightings(
            self._patch, look, track, self._stills, range(min(mapped), max(mapped) + 1)
        ):
            if sighting.frame not in track.maps:
                continue
            fits, cell = fits_by_map(track, sighting.frame, sighting.axes)
            if self._search:
                self._strays_deg.append(self._search.stray_deg(fits))
            may_ask &= not self._moves
            if may_ask and cell[LIKENESS] > tuned.AMPLE_LIKENESS:
                if (matrix := self._vouched(sighting)) is not None:
                    return matrix
                asked += 1
            is_settled = self._moves or (self._stays and look.placed.agreement[0] > tuned.BEST_AGREEMENT)
            if asked == VOUCHING_FRAMES or (is_settled and len(self._strays_deg) >= JUDGING_FRAMES):
                break
        return None

    def _vouched(self, sighting: Sighting) -> Array | None:
        there = Search(self._track, self._reference, self._stills, sighting.frame, sighting.axes[:, 2])
        place, least = there.best(), tuned.OUTLINE_SCORE if self._is_plain(3) else tuned.RIVAL_SCORE
        if not (place and place.score > least and place.moved_deg < tuned.SAME_SPOT_DEG):
            return None
        most_deg = 1 + self._search.parallax_deg if self._search else tuned.FAR_PARALLAX_DEG
        if angle_between_deg(place.direction, self._look.placed.directions[0]) > most_deg:
            return None  # No depth takes a thing so far.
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
    def _stays(self) -> bool:
        return len(self._strays_deg) >= JUDGING_FRAMES and self._stray_deg < tuned.STRAY_DEG / 2

    @cached_property
    def is_contradicted(self) -> bool:
        """Whether a witness speaks against the place that the map gives, or none speaks for a risky one."""
        if self.is_confirmed or self.matrix is not None or (search := self._search) is None:
            return False
        placed, inside, best = self._look.placed, self._inside, search.best()
        if self._has_rival or self._is_on_outline(placed.directions[0]):
            return True
        if self._stray_deg > tuned.STRAY_DEG * (2 if search.guess_score > tuned.FAIR_SCORE else 1):
            return True
        is_borne_out = (
            (best is None or best.moved_deg < tuned.SPOT_ERROR_DEG)
            or (inside and inside.likeness > tuned.CLEAR_LIKENESS / 2)
            or (self._stays and search.guess_score > tuned.CHANCE_CORRELATION)
        )
        return (self._is_deep and not is_borne_out) or bool(
            self._track.maps[self._look.frame].step_deg > tuned.GROSS_DEG
            and placed.agreement[0] < tuned.BEST_AGREEMENT
            and not self._is_plain(1.5)
            and search.guess_score < tuned.FAIR_SCORE
            and self._likeness < tuned.CLEAR_LIKENESS
        )

    @property
    def _has_rival(self) -> bool:
        """Whether another place fits as well or better, as the next ornament of a frieze may."""
        best = self._search.best() if self._search else None
        if best is None or best.score < tuned.RIVAL_SCORE or self._is_plain(3):
            return False
        return best.moved_deg > tuned.SAME_PLACE_DEG or best.lead < tuned.SURE_LEAD[0] / 2

    def spot(self) -> Array:
        look, track, head, matrix = self._look, self._track, self._track.head, np.zeros((3, 3))
        time_ms, span_ms, slide = head.times_ms[look.frame], look.span_ms, look.placed.slides[0]
        stable = head.orientations[look.frame] @ look.ray
        if self.matrix is not None:
            matrix, around = (
                self.matrix @ head.orientations[look.frame].T,
                frames_around(track, look.frame, tuned.MATCHED_WITHIN_MS),
            )
            # A whole surface tells how it slides better than a patch, which a passer-by may drag along.
            trail = sightings(self._patch, look, track, self._stills, around)
            if not self._is_at_guess(normalised(self.matrix @ look.ray)) and (sighting := next(trail, None)):
                moved = head.orientations[sighting.frame] @ sighting.axes[:, 2] - stable
                slide = moved / (head.times_ms[sighting.frame] - time_ms)
        elif self._moves or min(self._strays_deg[:2], default=0) > tuned.SAME_PLACE_DEG:
            # What strays so fast may only be passing, and says nothing of the rest of the time.
            span_ms = np.clip(time_ms + np.array([-tuned.PASSING_MS, tuned.PASSING_MS]), *span_ms)
        return np.array((*span_ms, time_ms, self._error_deg, stable, slide, matrix), SPOT)
