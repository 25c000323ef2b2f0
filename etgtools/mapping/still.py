"""Locate one still picture on a panorama."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from etgtools.files.images import read_image
from etgtools.mapping import tuned
from etgtools.mapping.frames import HOMOGRAPHY_COLUMNS, frame_table
from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.projection import ProjectionFinder
from etgtools.mapping.matching.locator import Locator
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.scan import lean_threads, working_size
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.track import Track
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import shrunk
from gazemodel.arrays import Array
from gazemodel.scene import Scene, angle_between_deg


@dataclass(frozen=True)
class LocatedPicture:
    """A picture's place on a panorama. One picture says little about a projection, so trust pixels more
    than the degrees of `scene`."""

    track: Track

    @property
    def scene(self) -> Scene:
        return self.track.scene

    @property
    def matches(self) -> PointPairs:
        return self.track.matches[0]

    @property
    def homography(self) -> Array:
        """Onto a flat reference's pixels, or onto the view of a panorama that `frame_table` describes."""
        return frame_table(self.track, np.inf)[HOMOGRAPHY_COLUMNS].to_numpy().reshape(3, 3)

    def to_panorama(self, points_px: Array) -> Array:
        """Where points of the picture, shape (n, 2), lie on the panorama."""
        rays = self.track.camera.to_rays(np.atleast_2d(points_px))
        by_surface, smooth = (
            place(np.zeros(len(rays)), rays) for place in (self.track.place, self.track.place_smoothly)
        )
        # Where there is no step in depth, one map through all the matches has less of their noise.
        agree = angle_between_deg(by_surface.directions, smooth.directions) < tuned.FLOOR_DEG
        return np.where(agree[:, None], smooth.pano_px, by_surface.pano_px)

    def error_deg(self, points_px: Array) -> Array:
        """The estimated error of `to_panorama` at these points."""
        rays = self.track.camera.to_rays(np.atleast_2d(points_px))
        return self.track.place(np.zeros(len(rays)), rays).error_deg


def locate_picture(
    picture: Array | Path | str,
    panorama: Reference | Path | str,
    camera: Camera | None = None,
    settings: MappingSettings = MappingSettings(),
) -> LocatedPicture | None:
    """Find a picture (a file, or 8-bit RGB or grey pixels) by its keypoints; None if it is not there.

    Pass a `Reference` to index the panorama once for many pictures.
    """
    rgb = picture if isinstance(picture, np.ndarray) else read_image(Path(picture))
    reference = panorama if isinstance(panorama, Reference) else Reference(panorama)
    height_px, width_px = rgb.shape[:2]
    camera = camera.resized(width_px, height_px) if camera else Camera.guessed(width_px, height_px)
    with lean_threads():
        locator = Locator(reference, camera, settings)
        small = shrunk(rgb, working_size(width_px, height_px, reference.looks_flat))
        colour = cv2.cvtColor(small if small.ndim == 3 else cv2.merge([small] * 3), cv2.COLOR_RGB2YCrCb)
        locator.add_alone(TrackedFrame.alone(colour[..., 0].copy(), colour[..., 1:].copy()))
        if (found := locator.finish()) is None:
            return None
        viewing, _ = found.settled(ProjectionFinder(reference, camera, settings))
    head = HeadMotion(np.zeros(1), np.zeros((1, 3)), np.zeros(1))
    return LocatedPicture(Track(viewing, head, {0: found.located[0][0]}, maps=found.maps))
