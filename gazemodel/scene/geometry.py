"""A picture of a place, and how its pixels relate to directions, distances and areas."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene.packing import unpacked
from gazemodel.scene.sphere import angle_between_deg, from_yaw_pitch, normalised, to_yaw_pitch

Projection = Literal["equirectangular", "cylindrical", "flat"]
PROJECTIONS: tuple[Projection, ...] = get_args(Projection)
MAX_WIDTH_DEG = 450  # A phone's sweep can run past its own start.


@dataclass(frozen=True)
class Scene:
    """A panorama or a flat picture.

    Points are arrays of shape (..., 2) holding x and y in pixels, with the origin top left and pixel
    centres at integers; NaN stays NaN. Panoramas measure along great circles and in solid angle.
    Flat pictures measure in pixels, at `width_px / width_deg` to the degree, and may leave `width_deg`
    unknown where nothing asks for degrees. The horizon lies `horizon_offset_px` below the middle row.
    `unseen` marks what stitching left empty, which is no part of the scene; `with_unseen` fills it in.

    Example:
        Scene(3600, 1800, "equirectangular", width_deg=360).distance_deg([0, 900], [100, 900])
    """

    width_px: int
    height_px: int
    projection: Projection
    width_deg: float | None = None
    horizon_offset_px: float = 0.0
    unseen: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self.projection + (f", {self.width_deg:.0f} degrees wide" if self.width_deg else "")

    def __post_init__(self) -> None:
        if self.projection not in PROJECTIONS:
            raise InputError(f"the projection is {self.projection!r}; use one of {', '.join(PROJECTIONS)}")
        if self.width_deg is None:
            if not self.is_flat:
                raise InputError("a panorama needs its width in degrees; give `width_deg`")
            return
        widest_deg = 179 if self.is_flat else MAX_WIDTH_DEG
        if not 0 < self.width_deg <= widest_deg:
            raise InputError(
                f"the width is {self.width_deg:g} degrees; for the {self.projection} projection "
                f"it must be above 0 and at most {widest_deg}"
            )
        if self.projection == "equirectangular" and self.height_px / self.px_per_deg > 182:
            raise InputError(
                f"{self.width_px}x{self.height_px} px at {self.width_deg:g} degrees wide reaches past "
                "the poles; check `projection` and `width_deg`"
            )

    def to_dict(self) -> dict[str, Any]:
        """What `Scene(**...)` takes, to be saved as JSON."""
        return {name: value for name, value in asdict(self).items() if name != "unseen" or value}

    @property
    def is_flat(self) -> bool:
        return self.projection == "flat"

    @property
    def wraps(self) -> bool:
        """Whether the right edge joins the left one."""
        return self.width_deg == 360

    @property
    def shape(self) -> tuple[int, int]:
        return self.height_px, self.width_px

    @property
    def px_per_deg(self) -> float:
        """Along the horizon."""
        if self.width_deg is None:
            raise InputError("the picture's width in degrees is unknown; give `width_deg`")
        return self.width_px / self.width_deg

    @property
    def centre_px(self) -> Array:
        """Where yaw and pitch are 0."""
        return np.array([(self.width_px - 1) / 2, (self.height_px - 1) / 2 + self.horizon_offset_px])

    def to_angles_deg(self, points_px: Array) -> tuple[Array, Array]:
        """Yaw (positive right) and pitch (positive up)."""
        points_px, (centre_x, centre_y) = np.asarray(points_px), self.centre_px.tolist()
        yaw_deg = (points_px[..., 0] - centre_x) / self.px_per_deg
        up_deg = (centre_y - points_px[..., 1]) / self.px_per_deg
        if self.projection == "cylindrical":
            up_deg = np.degrees(np.arctan(np.radians(up_deg)))
        return yaw_deg, up_deg

    def from_angles_deg(self, yaw_deg: Array, pitch_deg: Array) -> Array:
        """The inverse of `to_angles_deg`."""
        up_deg = np.degrees(np.tan(np.radians(pitch_deg))) if self.projection == "cylindrical" else pitch_deg
        centre_x, centre_y = self.centre_px.tolist()
        x, y = centre_x + yaw_deg * self.px_per_deg, centre_y - up_deg * self.px_per_deg
        return self.wrapped(np.stack(np.broadcast_arrays(x, y), axis=-1))

    def to_directions(self, points_px: Array) -> Array:
        """Unit vectors (see `sphere`). A flat picture is taken as a pinhole camera's."""
        if self.is_flat:
            plane = (np.asarray(points_px) - self.centre_px) / self.focal_px
            return normalised(np.concatenate([plane, np.ones_like(plane[..., :1])], axis=-1))
        yaw_deg, pitch_deg = self.to_angles_deg(points_px)
        return from_yaw_pitch(np.radians(yaw_deg), np.radians(pitch_deg))

    def to_pixels(self, directions: Array) -> Array:
        """The inverse of `to_directions`, for vectors of any length. NaN behind a flat picture."""
        if self.is_flat:
            depth = np.where(directions[..., 2:] > 1e-6, directions[..., 2:], np.nan)
            return directions[..., :2] / depth * self.focal_px + self.centre_px
        yaw_rad, pitch_rad = to_yaw_pitch(directions)
        return self.from_angles_deg(np.degrees(yaw_rad), np.degrees(pitch_rad))

    @property
    def focal_px(self) -> float:
        """Pixels per radian at the centre, as `to_directions` has it."""
        if not self.is_flat:
            return float(np.degrees(self.px_per_deg))
        return float(self.width_px / 2 / np.tan(np.radians(self.width_px / self.px_per_deg / 2)))

    def wrapped(self, points_px: Array) -> Array:
        """Bring points that lie past the seam back onto the picture."""
        if not self.wraps:
            return np.asarray(points_px)
        points_px = np.array(points_px, dtype=np.result_type(np.asarray(points_px), np.float32))
        points_px[..., 0] -= np.floor((points_px[..., 0] + 0.5) / self.width_px) * self.width_px
        return points_px

    def contains(self, points_px: Array) -> Array:
        """Whether each point lies on a seen part of the picture."""
        inside = self.within_edges(points_px)
        if not self.unseen:
            return inside
        return inside & self._is_seen(*self.pixel_index(np.nan_to_num(points_px)))

    def _is_seen(self, rows: Array, columns: Array) -> Array:
        unseen = unpacked(self.unseen)
        down, across = np.divide(unseen.shape, self.shape)
        return ~unseen[((rows + 0.5) * down).astype(np.intp), ((columns + 0.5) * across).astype(np.intp)]

    def seen_mask(self) -> Array:
        """Whether each pixel shows the scene."""
        if not self.unseen:
            return np.ones(self.shape, bool)
        return self._is_seen(np.arange(self.height_px)[:, None], np.arange(self.width_px))

    def within_edges(self, points_px: Array) -> Array:
        """Whether each point lies on the picture, seen or not."""
        points_px = self.wrapped(points_px)
        x, y = points_px[..., 0], points_px[..., 1]
        return (x >= -0.5) & (x <= self.width_px - 0.5) & (y >= -0.5) & (y <= self.height_px - 0.5)

    def pixel_index(self, points_px: Array) -> tuple[Array, Array]:
        """Rows and columns of the nearest pixels, for finite points."""
        nearest = np.floor(self.wrapped(points_px) + 0.5)
        rows = np.clip(nearest[..., 1], 0, self.height_px - 1)
        return rows.astype(np.intp), np.clip(nearest[..., 0], 0, self.width_px - 1).astype(np.intp)

    def distance_deg(self, a_px: Array, b_px: Array) -> Array:
        if self.is_flat:
            return np.linalg.norm(np.subtract(b_px, a_px), axis=-1) / self.px_per_deg
        return angle_between_deg(self.to_directions(a_px), self.to_directions(b_px))

    def bearing_rad(self, from_px: Array, to_px: Array) -> Array:
        """The direction in which the way sets out: 0 is rightwards, counted anticlockwise."""
        if self.is_flat:
            step = np.subtract(to_px, from_px)
            return np.arctan2(-step[..., 1], step[..., 0])
        (yaw_a, pitch_a), (yaw_b, pitch_b) = (np.radians(self.to_angles_deg(p)) for p in (from_px, to_px))
        turn = yaw_b - yaw_a
        up = np.cos(pitch_a) * np.sin(pitch_b) - np.sin(pitch_a) * np.cos(pitch_b) * np.cos(turn)
        return np.arctan2(up, np.cos(pitch_b) * np.sin(turn))

    def shifted(self, points_px: Array, amplitude_deg: Array, bearing_rad: Array) -> Array:
        """Where a shift of this size and bearing lands; that may be off the picture."""
        right, up = np.cos(bearing_rad), np.sin(bearing_rad)
        if self.is_flat:
            reach_px = amplitude_deg * self.px_per_deg
            return points_px + np.stack([reach_px * right, -reach_px * up], axis=-1)
        yaw_deg, pitch_deg = self.to_angles_deg(points_px)
        level, height = np.cos(np.radians(pitch_deg)), np.sin(np.radians(pitch_deg))
        ahead, aside = np.cos(np.radians(amplitude_deg)), np.sin(np.radians(amplitude_deg))
        new_pitch = np.arcsin(np.clip(height * ahead + level * aside * up, -1, 1))
        turn = np.arctan2(aside * right, level * ahead - height * aside * up)
        new_yaw_deg = yaw_deg + np.degrees(turn)
        new_yaw_deg -= 360 * np.round(new_yaw_deg / 360)
        return self.from_angles_deg(new_yaw_deg, np.degrees(new_pitch))

    def row_areas(self) -> Array:
        """The share of the whole picture's area, unseen parts included, that one pixel of each row covers."""
        if self.is_flat:
            return np.full(self.height_px, 1 / (self.width_px * self.height_px))
        edges_y = np.arange(self.height_px + 1) - 0.5
        _, pitch_deg = self.to_angles_deg(np.stack([np.zeros_like(edges_y), edges_y], axis=-1))
        bands = -np.diff(np.sin(np.radians(np.clip(pitch_deg, -90, 90))))
        return bands / (bands.sum() * self.width_px)

    def pixel_areas(self) -> Array:
        """The share of the seen area that each pixel covers; 0 where it is unseen. Do not write to it."""
        if not self.unseen:
            return np.broadcast_to(self.row_areas()[:, None], self.shape)
        seen, areas = self.seen_mask(), self.row_areas()
        return seen * (areas / (seen.sum(axis=1) @ areas))[:, None]

    def area_share(self, mask: Array) -> float:
        """The share of the seen area that a mask covers."""
        seen, areas = self.seen_mask(), self.row_areas()
        return float((mask & seen).sum(axis=1) @ areas / (seen.sum(axis=1) @ areas))

    def resized(self, width_px: int) -> "Scene":
        """The same scene at another resolution."""
        scale = width_px / self.width_px
        return replace(
            self,
            width_px=width_px,
            height_px=max(1, round(self.height_px * scale)),
            horizon_offset_px=self.horizon_offset_px * scale,
        )

    def rescaled(self, points_px: Array, onto: "Scene") -> Array:
        """Carry points onto a resized copy of this scene."""
        scale = np.array([onto.width_px / self.width_px, onto.height_px / self.height_px])
        return (np.asarray(points_px) + 0.5) * scale - 0.5
