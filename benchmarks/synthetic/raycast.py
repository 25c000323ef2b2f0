"""See painted panels, the ground and the sky from one spot, as an equirectangular panorama.

Space is in metres, with the eye at the origin: x right, y down, z at the panorama's centre.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks.synthetic.canvas import REGIONS, Canvas, blotches
from gazemodel.arrays import Array
from gazemodel.scene import Scene, normalised

DOWN = np.array([0.0, 1.0, 0.0])
EYE_HEIGHT_M = 1.65
HAZE = np.array([206, 218, 230], np.float32)
SHADOW_MAP_PX, SHADOW_PX_PER_M = 480, 8


@dataclass(frozen=True)
class Panel:
    """A canvas whose top left corner is at `corner`, with its edges along `across` and `down`."""

    canvas: Canvas
    corner: Array
    across: Array
    down: Array

    def points(self, across: Array, down: Array) -> Array:
        return self.corner + np.multiply.outer(across, self.across) + np.multiply.outer(down, self.down)

    @property
    def distance_m(self) -> float:
        return float(np.linalg.norm(self.corner + self.across / 2 + self.down))


def photograph(
    panels: list[Panel], road_z_m: tuple[float, float], scene: Scene, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The picture, and each pixel's label."""
    columns, rows = np.arange(scene.width_px), np.arange(scene.height_px)
    yaw = np.radians(scene.to_angles_deg(np.stack([columns, columns], axis=-1))[0]).astype(np.float32)
    pitch = np.radians(scene.to_angles_deg(np.stack([rows, rows], axis=-1))[1]).astype(np.float32)
    bearing = rng.uniform(0, 2 * np.pi)
    sunlight = np.array([0.45 * np.sin(bearing), 1, 0.45 * np.cos(bearing)])
    above = pitch > 0
    ground = _ground(yaw, pitch[~above], road_z_m, _shadows(panels, sunlight), rng)
    image = np.concatenate([_sky(yaw, pitch[above], rng), ground])
    labels = np.full(scene.shape, REGIONS.index("ground"), np.uint8)
    labels[above] = REGIONS.index("sky")
    range_m = np.full(scene.shape, np.inf, np.float32)
    for panel in sorted(panels, key=lambda panel: -panel.distance_m):
        outline = scene.to_pixels(panel.points(np.linspace(0, 1, 9)[:, None], np.array([0, 1])))
        outline[..., 0] = np.unwrap(outline[..., 0].ravel(), period=scene.width_px).reshape(9, 2)
        (left, top), (right, bottom) = outline.min(axis=(0, 1)) - 2, outline.max(axis=(0, 1)) + 3
        window = slice(max(0, int(top)), int(bottom)), np.arange(int(left), int(right)) % scene.width_px
        texture = _lit_texture(panel, sunlight, (int(right - left), int(bottom - top)), rng)
        across, down, hit_m = _intersect(panel, yaw[window[1]], pitch[window[0]])
        seen = _sample(texture, across, down, cv2.INTER_LINEAR)
        cover = seen[..., 3:] * (hit_m < range_m[window] + 0.3)[..., None] / np.float32(255)
        colour = seen[..., :3] / np.maximum(seen[..., 3:], 1) * 255
        image[window] += cover * (colour - image[window])
        solid = cover[..., 0] > 0.5
        range_m[window] = np.where(solid, hit_m, range_m[window])
        own = _sample(np.asarray(panel.canvas.labels), across.clip(0, 0.999), down.clip(0, 0.999), 0)
        labels[window] = np.where(solid, own, labels[window])
    return image.clip(0, 255).astype(np.uint8), labels


def _sample(texture: Array, across: Array, down: Array, interpolation: int) -> Array:
    return cv2.remap(texture, across * texture.shape[1] - 0.5, down * texture.shape[0] - 0.5, interpolation)


def _intersect(panel: Panel, yaw: Array, pitch: Array) -> tuple[Array, Array, Array]:
    """Where each ray meets the panel's plane, as shares of its edges, and how far away on the level."""
    solve = np.linalg.inv(np.stack([panel.across, panel.down, panel.corner], axis=1)).astype(np.float32)
    across, down, nearness = (
        x * np.sin(yaw) + z * np.cos(yaw) - y * np.tan(pitch)[:, None] for x, y, z in solve
    )
    nearness = np.maximum(nearness, 1e-4)
    return across / nearness, down / nearness, 1 / nearness


def _lit_texture(panel: Panel, sunlight: Array, size_px: tuple[int, int], rng: np.random.Generator) -> Array:
    """Weathered, sunlit and hazed, at about the size it is seen at; colour is multiplied by opacity."""
    size_px = tuple(np.minimum(np.multiply(size_px, 1.4).astype(int), panel.canvas.paint.size).tolist())
    texture = cv2.resize(np.asarray(panel.canvas.paint), size_px, interpolation=cv2.INTER_AREA)
    texture = texture.astype(np.float32)
    facing = normalised(np.cross(panel.across, panel.down)) @ normalised(sunlight)
    grime = blotches(rng, texture.shape, np.multiply((0.4, 1.5, 6), panel.canvas.width_m))
    haze = min(0.6, panel.distance_m / 220)
    texture[..., :3] *= ((0.96 + 0.3 * facing + 0.028 * grime) * (1 - haze))[..., None]
    texture[..., :3] += texture[..., 3:] * (HAZE * haze / 255)
    return texture


def _shadows(panels: list[Panel], sunlight: Array) -> Array:
    """How much of the sun each spot of the ground loses, seen from above."""
    shadows = np.zeros((SHADOW_MAP_PX, SHADOW_MAP_PX), np.uint8)
    for panel in panels:
        if panel.distance_m < SHADOW_MAP_PX / SHADOW_PX_PER_M / 2:
            corners = panel.points(np.array([0, 1, 0]), np.array([0, 0, 1]))
            fallen = (corners + (EYE_HEIGHT_M - corners[:, 1:2]) * sunlight)[:, ::2]
            onto = (fallen * SHADOW_PX_PER_M + SHADOW_MAP_PX / 2).astype(np.float32)
            move = cv2.getAffineTransform(np.array([[0, 0], [48, 0], [0, 48]], np.float32), onto)
            outline = np.asarray(panel.canvas.paint.getchannel("A").resize((48, 48)))
            shadows = np.maximum(shadows, cv2.warpAffine(outline, move, shadows.shape))
    return cv2.GaussianBlur(shadows.astype(np.float32) / 255, (0, 0), 0.8)


def _sky(yaw: Array, pitch: Array, rng: np.random.Generator) -> Array:
    height = np.sin(pitch)[:, None, None] ** 0.55
    blue = HAZE + height * (np.array([74, 132, 208], np.float32) - HAZE)
    reach = (np.cos(pitch) / (np.sin(pitch) + 0.25) * 62)[:, None]
    layer = blotches(rng, (512, 512), (10, 10, 22, 22, 50)) + 0.2 * blotches(rng, (512, 512), (110, 200))
    cloud = cv2.remap(layer, 256 + reach * np.sin(yaw), 256 + reach * np.cos(yaw), cv2.INTER_LINEAR)
    return blue + (cloud * 0.6 - 0.1).clip(0, 0.92)[..., None] * (248 - blue)


def _ground(
    yaw: Array, pitch: Array, road_z_m: tuple[float, float], shadows: Array, rng: np.random.Generator
) -> Array:
    """Paving slabs, each of its own tone, and a road with a zebra crossing."""
    range_m = np.minimum(EYE_HEIGHT_M / np.tan(-pitch), 300)[:, None]
    x, z = range_m * np.sin(yaw), range_m * np.cos(yaw)
    pixel_m = (range_m**2 / EYE_HEIGHT_M + EYE_HEIGHT_M) * (yaw[1] - yaw[0])

    def lookup(table: Array, u: Array, v: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        return cv2.remap(table, u, v, interpolation, borderMode=cv2.BORDER_WRAP)

    def band(offset_m: Array, half_width_m: float) -> Array:
        return ((half_width_m - np.abs(offset_m)) / pixel_m + 0.5).clip(0, 1)

    slab_m, noise = rng.uniform(0.4, 0.55), rng.standard_normal((256, 256), np.float32)
    row = np.rint(z / slab_m)
    along = x / (1.5 * slab_m) + row / 2
    inside = band((z / slab_m - row) * slab_m, slab_m / 2 - 0.012)
    inside *= band((along - np.rint(along)) * 1.5 * slab_m, 0.75 * slab_m - 0.012)
    sharp = (0.12 / pixel_m).clip(0, 1)
    tone = 1 + sharp * (0.06 * lookup(noise, along, row, cv2.INTER_NEAREST) + 0.3 * (inside - 1))
    colour = tone[..., None] * (np.array([190, 180, 164]) + rng.normal(0, 3, 3)).astype(np.float32)
    off_centre, half_road_m = z - sum(road_z_m) / 2, (road_z_m[1] - road_z_m[0]) / 2
    crossing = band(x - rng.uniform(-6, 6), 1.6)
    paint = crossing * band(off_centre % 1 - 0.5, 0.25) * band(off_centre, half_road_m - 0.3)
    paint += (1 - crossing) * band(off_centre, 0.06) * (x % 4 < 2)
    for cover, level in ((band(off_centre, half_road_m + 0.2), 206), (band(off_centre, half_road_m), 104)):
        colour += cover[..., None] * (level - colour)
    colour += paint[..., None] * (228 - colour)
    wear = 1 + sharp * (0.03 * lookup(noise, x * 0.9, z * 0.9) + 0.025 * lookup(noise, x * 14, z * 14))
    shadow = cv2.remap(shadows, *(v * SHADOW_PX_PER_M + SHADOW_MAP_PX / 2 for v in (x, z)), cv2.INTER_LINEAR)
    return colour * wear[..., None] * (1 - shadow[..., None] * np.array([0.36, 0.33, 0.25], np.float32))
