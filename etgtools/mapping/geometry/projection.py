"""Work out what kind of picture the reference is, and how wide, from what the video shows of it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from etgtools.files.scenes import is_two_to_one, tagged_scene
from etgtools.mapping import tuned
from etgtools.mapping.geometry.calibration import MISFIT_PERCENTILES, Calibration, calibrate
from etgtools.mapping.geometry.keyframe import PointPairs, fit_pose
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.settings import MappingSettings
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Projection, Scene, angle_between_deg, normalised
from gazemodel.scene.geometry import MAX_WIDTH_DEG

Views = Sequence[tuple[PointPairs, Array]]
CLAIM_TOLERANCE = 0.2  # A claimed width stands unless one frame's scale is further from it than this.
SPHERE_TOLERANCE = 0.7  # A walker may be half or twice as far from things as the camera was.
FULL_TURN_TOLERANCE_DEG = 3.0
LEVEL_DEG = 2.5  # A horizon this near to the middle row is on it.
HOPELESS_TIMES = 4  # A fit that is this much worse than its rival after a step will not catch up.
NARROWEST_PANORAMA_RAD = 0.6
WIDEST_FLAT_DEG = 190  # As a panorama would measure it.


class ProjectionFinder:
    """Options are obeyed. Tags, joined ends and a 2:1 shape are claims, which the video can overturn."""

    def __init__(self, reference: Reference, camera: Camera, settings: MappingSettings) -> None:
        self._reference, self.nominal, self._settings = reference, camera, settings
        self._size = reference.width_px, reference.height_px
        self._claim = self._claimed_scene()
        self.circle_deg: tuple[float, float] | None = None  # The measured width, and its deviation.
        self.width_sd_deg = 0.0

    @property
    def _is_whole_sphere(self) -> bool:
        return is_two_to_one(*self._size) and self._reference.ends_join

    def _claimed_scene(self) -> Scene | None:
        reference, settings = self._reference, self._settings
        tagged = tagged_scene(reference.path)
        sphere = is_two_to_one(*self._size)
        if settings.width_deg is not None:
            usual: Projection = "flat" if reference.looks_flat and settings.width_deg < 120 else "cylindrical"
            projection = settings.projection or (
                tagged.projection if tagged else "equirectangular" if sphere else usual
            )
            try:
                return Scene(*self._size, projection, settings.width_deg)
            except InputError as error:
                raise InputError(f"{reference.path}: {error}") from error
        if settings.projection == "flat":
            return None
        if tagged:
            return replace(tagged, projection=settings.projection or tagged.projection)
        if (reference.ends_join and not reference.looks_flat) or (sphere and self.nominal.source != "guess"):
            return self._panorama(settings.projection or "equirectangular", 360)
        return None

    def _panorama(self, projection: Projection, width_deg: float, horizon_offset_px: float = 0) -> Scene:
        width_deg = min(max(width_deg, 5), MAX_WIDTH_DEG)
        if self._size[1] / self._size[0] * width_deg > 181:
            projection = "cylindrical"
        return Scene(*self._size, projection, width_deg, horizon_offset_px)

    def _flat(self, width_in_focals: float) -> Scene:
        width_deg = self._settings.width_deg or math.degrees(2 * math.atan(width_in_focals / 2))
        return Scene(*self._size, "flat", min(width_deg, 170))

    def first_viewing(self, pano_px_per_frame_px: float) -> ViewGeometry | None:
        """A geometry that suits one frame seen at this scale, or None if no picture could be that wide."""
        camera, claim = self.nominal, self._claim
        width_rad = self._size[0] / (pano_px_per_frame_px * camera.focal_px[0])
        if claim and claim.is_flat:
            return ViewGeometry(camera, claim)
        if claim:
            zoom = width_rad / math.radians(claim.width_px / claim.px_per_deg)
            stated = self._settings.width_deg is not None
            if (camera.source == "guess" or stated) and 0.25 < zoom < 4:
                focal_px = camera.focal_px[0] * zoom, camera.focal_px[1] * zoom
                far_off = abs(math.log(zoom)) > CLAIM_TOLERANCE or camera.source == "guess"
                return ViewGeometry(replace(camera, focal_px=focal_px) if far_off else camera, claim)
            if stated:
                return None
            if abs(math.log(zoom)) < (SPHERE_TOLERANCE if self._is_whole_sphere else CLAIM_TOLERANCE):
                return ViewGeometry(camera, claim)
        projection = self._settings.projection
        if projection == "flat" or (projection is None and self._reference.looks_flat and width_rad < 4):
            return ViewGeometry(camera, self._flat(width_rad))
        if math.degrees(width_rad) > MAX_WIDTH_DEG:
            if camera.source != "guess" or width_rad > 25:
                return None
            zoom = width_rad / (2 * math.pi)
            camera = replace(camera, focal_px=(camera.focal_px[0] * zoom, camera.focal_px[1] * zoom))
            width_rad = 2 * math.pi
        return ViewGeometry(camera, self._panorama(projection or "cylindrical", math.degrees(width_rad)))

    def next_calibration(self, located: int) -> int:
        """How many frames must be located before `refined` is worth its cost again."""
        return max(located * 4, 24 if self._claim and self._reference.ends_join else 0)

    def close_circle(self, width_deg: float, sd_deg: float) -> None:
        """Take the width that a turn from one end of the panorama round to the other has measured."""
        if self._settings.width_deg is None and not self._reference.ends_join:
            self.circle_deg = width_deg, sd_deg

    def refined(self, viewing: ViewGeometry, views: Views, final: bool = False) -> ViewGeometry:
        """The geometry that best explains all the views."""
        scales = [_scale(matches) for matches, _ in views]
        width_in_focals = self._size[0] / (float(np.median(scales)) * self.nominal.focal_px[0])
        stated, was_flat = self._settings.projection, viewing.scene.is_flat
        if stated == "flat" or (stated is None and was_flat and width_in_focals < NARROWEST_PANORAMA_RAD):
            return self._refined_flat(width_in_focals, views)[0]
        flat, hopeless_px = None, math.inf
        if was_flat:
            width_deg = self._settings.width_deg or math.degrees(width_in_focals)
            viewing = ViewGeometry(self.nominal, self._panorama("cylindrical", width_deg))
            flat = self._refined_flat(width_in_focals, views)
            hopeless_px = math.inf if stated else HOPELESS_TIMES * flat[1]
        panorama = self._refined_panorama(viewing, views, final, hopeless_px)
        if stated or (panorama.width_deg > WIDEST_FLAT_DEG and panorama.misfit_px < hopeless_px):
            return panorama.viewing
        flat_viewing, flat_misfit_px = flat or self._refined_flat(width_in_focals, views)
        if panorama.misfit_px < flat_misfit_px * (0.7 if self._reference.looks_flat else 1):
            return panorama.viewing
        self.width_sd_deg = 0.0
        return flat_viewing

    def _refined_flat(self, width_in_focals: float, views: Views) -> tuple[ViewGeometry, float]:
        """A flat picture tells about the lens only if the camera turned about the spot it was taken from."""
        moving = ViewGeometry(self.nominal, self._flat(width_in_focals))
        misfit_px, stray_px = np.percentile(
            _misses_px(moving, views, flexible=True), MISFIT_PERCENTILES
        ).tolist()
        free = "log_scale", "horizon_rad"
        turning = calibrate(moving, self.nominal, views, free, 6, HOPELESS_TIMES * misfit_px)
        if len(views) < 8 or turning.misfit_px > 1.5 * misfit_px:
            roughness_deg = math.degrees(stray_px / self.nominal.focal_px[0])
            return replace(moving, roughness_deg=roughness_deg), min(misfit_px, turning.misfit_px)
        scene = self._flat(math.radians(turning.width_deg))
        return replace(turning.viewing, scene=scene), min(misfit_px, turning.misfit_px)

    def _refined_panorama(
        self, viewing: ViewGeometry, views: Views, final: bool, hopeless_px: float
    ) -> Calibration:
        settings, claim, scene = self._settings, self._claim, viewing.scene
        claimed = claim is not None and claim.width_deg == scene.width_deg
        sure = settings.width_deg is not None or (claimed and scene.wraps and self._reference.ends_join)
        whole_sphere = sure and scene.wraps and is_two_to_one(*self._size)
        # A few walls, seen from a few steps aside, look just like another projection.
        spread = np.ptp([matches.x_px for matches, _ in views]) / scene.width_px
        is_telling = len(views) > 2 and bool(spread > 1 / 3 or not whole_sphere)
        free = ["stretch", "horizon_rad", *["cylinder"] * (settings.projection is None)] * is_telling
        if self.circle_deg:
            viewing = replace(
                viewing, scene=self._panorama(scene.projection, self.circle_deg[0], scene.horizon_offset_px)
            )
        elif not sure:
            free.append("log_scale")
        views = _from_near_the_spot(viewing, views) if sure else views
        found = calibrate(viewing, self.nominal, views, free, 3 if claimed else 6, hopeless_px)
        if found.misfit_px > hopeless_px:
            return found
        if claim and (sure or claimed) and not _is_explained(found, whole_sphere):
            # The wearer is far from the picture's spot. A fit would bend the lens and the projection to that.
            camera = found.viewing.camera if self.nominal.source == "guess" else self.nominal
            self.width_sd_deg = 0.0
            plain = ViewGeometry(camera, claim, roughness_deg=found.viewing.roughness_deg)
            return replace(found, viewing=plain, width_deg=claim.width_deg or found.width_deg)

        width_deg, self.width_sd_deg = self.circle_deg or (found.width_deg, found.width_sd_deg)
        tolerance_deg = max(
            3 * self.width_sd_deg, (0.01 if self.circle_deg else CLAIM_TOLERANCE / 5) * width_deg
        )
        if claim and claim.width_deg and abs(width_deg - claim.width_deg) < tolerance_deg:
            width_deg, self.width_sd_deg = claim.width_deg, 0.0
        elif final and abs(width_deg - 360) < FULL_TURN_TOLERANCE_DEG:
            width_deg = 360
        projection = scene.projection
        if "cylinder" in free:
            projection = (
                "cylindrical" if found.cylinder > (0.8 if whole_sphere else 0.5) else "equirectangular"
            )
        horizon_px = claim.horizon_offset_px if claim and width_deg == claim.width_deg else 0.0
        if abs(found.horizon_offset_px - horizon_px) > LEVEL_DEG * scene.px_per_deg * (
            3 if whole_sphere else 1
        ):
            horizon_px = found.horizon_offset_px
        settled = replace(found.viewing, scene=self._panorama(projection, width_deg, horizon_px))
        if settled.scene == viewing.scene:
            return replace(found, viewing=settled)
        return calibrate(settled, self.nominal, views, free=(), iterations=2)


def _is_explained(found: Calibration, is_whole_sphere: bool) -> bool:
    """A whole sphere leaves little to measure. Other panoramas need the fit, and have faults of their own."""
    misfit_deg = math.degrees(found.misfit_px / found.viewing.camera.focal_px[0])
    if not is_whole_sphere:
        return misfit_deg < tuned.STITCHED_DEG
    return (
        misfit_deg < tuned.EXPLAINED_DEG and math.hypot(*found.viewing.parallax.offset_m) < tuned.NEAR_SPOT_M
    )


def _from_near_the_spot(viewing: ViewGeometry, views: Views) -> Views:
    """The views that a turn of the camera nearly explains; or failing that, the quarter that come closest."""
    misses_deg = (
        np.array([np.median(_misses_px(viewing, [view], flexible=False)) for view in views])
        / viewing.camera.focal_px[0]
        * np.degrees(1)
    )
    most_deg = max(3 * tuned.EXPLAINED_DEG, np.percentile(misses_deg, 25))
    return [view for view, miss_deg in zip(views, misses_deg, strict=True) if miss_deg <= most_deg]


def _scale(matches: PointPairs) -> float:
    """Panorama pixels per frame pixel."""
    spread_px = [np.sqrt(points.var(axis=0).sum()) for points in (matches.pano_px, matches.frame_px)]
    return float(spread_px[0] / spread_px[1])


def _misses_px(viewing: ViewGeometry, views: Views, flexible: bool) -> Array:
    """The distances, in frame pixels, between the matches and each frame's best rotation or, if `flexible`,
    homography."""
    misses_deg, focal_px = [], viewing.camera.focal_px[0]
    for matches, spin in views:
        rays, directions = viewing.rays(matches.frame_px, spin), viewing.scene.to_directions(matches.pano_px)
        pose = fit_pose(rays, directions, (matches.noise_px / focal_px) ** 2, flexible)
        misses_deg.append(
            angle_between_deg(normalised(directions @ np.linalg.pinv(pose).T), normalised(rays))
        )
    return np.radians(np.concatenate(misses_deg)) * focal_px
