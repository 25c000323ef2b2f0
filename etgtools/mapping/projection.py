"""Work out what kind of picture the reference is, and how wide, from what the video shows of it."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from etgtools.files.scenes import is_two_to_one, tagged_scene
from etgtools.mapping.calibration import calibrate
from etgtools.mapping.keyframe import Matches, fit_pose
from etgtools.mapping.optics import Optics
from etgtools.mapping.reference import Reference
from etgtools.mapping.settings import MappingSettings
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Projection, Scene, normalised
from gazemodel.scene.geometry import MAX_WIDTH_DEG

Views = Sequence[tuple[Matches, Array]]
CLAIM_TOLERANCE = 0.2  # A claimed width stands unless one frame's scale is further from it than this.
FINAL_CLAIM_TOLERANCE = 0.06
LEVEL_DEG = 2.5  # A horizon this near to the middle row is on it.
FLAT_LIMIT_RAD = 2.6  # A flat picture's width in focal lengths; 105 degrees.


class ProjectionFinder:
    """Options are obeyed. Tags, joined ends and a 2:1 shape are claims, which the video can overturn."""

    def __init__(self, reference: Reference, camera: Camera, settings: MappingSettings) -> None:
        self._reference, self.nominal, self._settings = reference, camera, settings
        self._size = reference.width_px, reference.height_px
        self._claim = self._claimed_scene()
        self.width_sd_deg = 0.0

    def _claimed_scene(self) -> Scene | None:
        reference, settings = self._reference, self._settings
        tagged = tagged_scene(reference.path)
        sphere = is_two_to_one(*self._size)
        if settings.width_deg is not None:
            usual: Projection = "flat" if reference.looks_flat and settings.width_deg < 120 else "cylindrical"
            projection = settings.projection or ("equirectangular" if tagged or sphere else usual)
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

    def first_optics(self, pano_px_per_frame_px: float) -> Optics | None:
        """Optics that suit one frame seen at this scale, or None if no picture could be that wide."""
        camera, claim = self.nominal, self._claim
        width_rad = self._size[0] / (pano_px_per_frame_px * camera.focal_px[0])
        if claim and claim.is_flat:
            return Optics(camera, claim)
        if claim:
            zoom = width_rad / math.radians(claim.width_px / claim.px_per_deg)
            stated = self._settings.width_deg is not None
            if (camera.source == "guess" or stated) and 0.25 < zoom < 4:
                focal_px = camera.focal_px[0] * zoom, camera.focal_px[1] * zoom
                far_off = abs(math.log(zoom)) > CLAIM_TOLERANCE or camera.source == "guess"
                return Optics(replace(camera, focal_px=focal_px) if far_off else camera, claim)
            if stated:
                return None
            if abs(math.log(zoom)) < CLAIM_TOLERANCE:
                return Optics(camera, claim)
        projection = self._settings.projection
        if projection == "flat" or (projection is None and self._reference.looks_flat and width_rad < 4):
            return Optics(camera, self._flat(width_rad))
        if math.degrees(width_rad) > MAX_WIDTH_DEG:
            if camera.source != "guess" or width_rad > 25:
                return None
            zoom = width_rad / (2 * math.pi)
            camera = replace(camera, focal_px=(camera.focal_px[0] * zoom, camera.focal_px[1] * zoom))
            width_rad = 2 * math.pi
        return Optics(camera, self._panorama(projection or "cylindrical", math.degrees(width_rad)))

    def next_calibration(self, located: int) -> int:
        """How many frames must be located before `refined` is worth its cost again."""
        return max(located * 4, 24 if self._claim else 0)

    def refined(self, optics: Optics, views: Views, final: bool = False) -> Optics:
        """The optics that best explain all the views."""
        scales = [_scale(matches) for matches, _ in views]
        width_in_focals = self._size[0] / (float(np.median(scales)) * self.nominal.focal_px[0])
        flat = Optics(self.nominal, self._flat(width_in_focals))
        stated = self._settings.projection
        if stated == "flat" or (stated is None and optics.scene.is_flat and width_in_focals < 0.6):
            return flat
        if optics.scene.is_flat:
            width_deg = self._settings.width_deg or math.degrees(width_in_focals)
            optics = Optics(self.nominal, self._panorama("cylindrical", width_deg))
        panorama = self._refined_panorama(optics, views, final)
        if stated or panorama.scene.wraps or width_in_focals > 2 * FLAT_LIMIT_RAD:
            return panorama
        # Both get a homography a frame and the same lens, so only the bending of straight lines counts.
        advantage = 0.75 if self._reference.looks_flat else 1.0
        bent = _misfit_px(
            replace(panorama, camera=replace(panorama.camera, distortion=flat.camera.distortion)), views
        )
        return panorama if bent < advantage * _misfit_px(flat, views) else flat

    def _refined_panorama(self, optics: Optics, views: Views, final: bool) -> Optics:
        settings, claim, scene = self._settings, self._claim, optics.scene
        claimed = claim is not None and claim.width_deg == scene.width_deg
        sure = settings.width_deg is not None or (claimed and scene.wraps and self._reference.ends_join)
        whole_sphere = sure and scene.wraps and is_two_to_one(*self._size)
        free = ["stretch", "horizon_rad"] if len(views) > 2 else []
        free += ["log_scale"] * (not sure and (final or not claimed))
        free += ["cylinder"] * (settings.projection is None and len(views) > 2)
        found = calibrate(optics, self.nominal, views, free, iterations=3 if claimed else 6)

        width_deg, self.width_sd_deg = found.width_deg, found.width_sd_deg
        if claim and claim.width_deg and abs(math.log(width_deg / claim.width_deg)) < FINAL_CLAIM_TOLERANCE:
            width_deg, self.width_sd_deg = claim.width_deg, 0.0
        elif abs(width_deg - 360) < 4:
            width_deg = 360
        projection = scene.projection
        if "cylinder" in free:
            projection = (
                "cylindrical" if found.cylinder > (0.8 if whole_sphere else 0.5) else "equirectangular"
            )
        horizon_px = claim.horizon_offset_px if claim and width_deg == claim.width_deg else 0.0
        tolerance_px = LEVEL_DEG * scene.px_per_deg * (3 if whole_sphere else 1)
        if abs(found.horizon_offset_px - horizon_px) > tolerance_px:
            horizon_px = found.horizon_offset_px
        settled = replace(found.optics, scene=self._panorama(projection, width_deg, horizon_px))
        return calibrate(settled, self.nominal, views, free=(), iterations=2).optics


def _scale(matches: Matches) -> float:
    """Panorama pixels per frame pixel."""
    spread_px = [np.sqrt(points.var(axis=0).sum()) for points in (matches.pano_px, matches.frame_px)]
    return float(spread_px[0] / spread_px[1])


def _misfit_px(optics: Optics, views: Views) -> float:
    """The usual distance, in panorama pixels, between the matches and each frame's best homography."""
    misses_px = []
    for matches, spin in views:
        rays, directions = optics.rays(matches.frame_px, spin), optics.scene.to_directions(matches.pano_px)
        pose = fit_pose(rays, directions, (matches.noise_px / optics.camera.focal_px[0]) ** 2, flexible=True)
        fitted_px = optics.near_px(normalised(rays @ pose.T), matches.pano_px[:, 0])
        misses_px.append(np.hypot(*(fitted_px - matches.pano_px).T))
    return float(np.percentile(np.nan_to_num(np.concatenate(misses_px), nan=1e6), 70))
