"""The saliency map of Itti, Koch and Niebur (1998)."""

import cv2
import numpy as np

from gazemodel.arrays import Array
from gazemodel.maps.filters import NOISE, check_picture, gabor_energies, unit_range, with_filter_scale
from gazemodel.scene import Scene
from gazemodel.scene.rasters import across_seam, blur, resampled
from gazemodel.scene.unseen import emptied, filled

BASE_PX_PER_DEG = 16  # Level 0 of the pyramid, so that its scales are angles whatever the picture's size.
CENTRE_LEVELS = (2, 3, 4)
SURROUND_STEPS = (3, 4)
MAP_LEVEL = (
    3  # Coarser levels are blurred but not thinned out, so that a shift of the picture only shifts them.
)
WAVELENGTH_PX = 4  # Of the Gabor filters, in the pixels of a level.
LOWEST_PEAK = 0.1


def itti_koch_saliency(image: Array, scene: Scene, onto: Scene | None = None) -> Array:
    """Centre-surround contrast of intensity, colour and orientation, from 0 to 1.

    Args:
        image: The picture, as 8-bit RGB.
        scene: Its size and projection.
        onto: A resized copy of the scene, which sets the size of the result.

    Example:
        saliency = itti_koch_saliency(image, scene, onto=scene.resized(720))
    """
    check_picture(image, scene)
    scene = with_filter_scale(scene)
    grid = saliency_scene(scene)
    fine = _level_scene(scene, CENTRE_LEVELS[0])
    finest = resampled(filled(image, scene), fine).astype(np.float32) / 255
    pyramid = _pyramid(_opponent_channels(finest), scene)
    contrasts = [
        [
            _peak_normalised(
                resampled(np.abs(centre - resampled(surround, _level_scene(scene, c))), grid), grid
            )
            for centre, surround in zip(pyramid[c], pyramid[c + step], strict=True)
        ]
        for c in CENTRE_LEVELS
        for step in SURROUND_STEPS
    ]
    intensity, *others = np.sum(contrasts, axis=0)
    colour = np.sum(others[:4], axis=0)
    orientation = np.sum([_peak_normalised(one, grid) for one in others[4:]], axis=0)
    saliency = np.sum([_peak_normalised(one, grid) for one in (intensity, colour, orientation)], axis=0)
    saliency = unit_range(emptied(blur(saliency, grid, 2**MAP_LEVEL / BASE_PX_PER_DEG), grid))
    return emptied(resampled(saliency, onto or scene), onto or scene)


def saliency_scene(scene: Scene) -> Scene:
    """The resolution at which the map is made. A larger copy holds no more."""
    return _level_scene(with_filter_scale(scene), MAP_LEVEL)


def _level_scene(scene: Scene, level: int) -> Scene:
    width_px = scene.width_px / scene.px_per_deg * BASE_PX_PER_DEG / 2 ** min(level, MAP_LEVEL)
    return scene.resized(max(2, round(width_px)))


def _opponent_channels(rgb: Array) -> list[Array]:
    """Intensity, red against green and blue against yellow, each way. Hue is not seen in the dark.

    In one signed channel, red and green things on a dark ground would contrast with it alike.
    """
    intensity = cv2.transform(rgb, np.full((1, 3), 1 / 3))
    lit = intensity > intensity.max() / 10
    r, g, b = (np.divide(part, intensity, out=np.zeros_like(part), where=lit) for part in cv2.split(rgb))
    tuned = r - (g + b) / 2, g - (r + b) / 2, b - (r + g) / 2, (r + g) / 2 - np.abs(r - g) / 2 - b
    red, green, blue, yellow = (np.maximum(part, 0) for part in tuned)
    opposed = red - green, green - red, blue - yellow, yellow - blue
    return [intensity, *(np.maximum(part, 0) for part in opposed)]


def _pyramid(channels: list[Array], scene: Scene) -> dict[int, list[Array]]:
    """For each level, the channels and the four orientations."""
    levels = {}
    for level in range(CENTRE_LEVELS[0], CENTRE_LEVELS[-1] + SURROUND_STEPS[-1] + 1):
        grid = _level_scene(scene, level)
        # Each level adds the blur that doubles the last one's.
        channels = [blur(resampled(one, grid), grid, 2 ** (level - 1) / BASE_PX_PER_DEG) for one in channels]
        spacing_px = 2 ** max(0, level - MAP_LEVEL)
        coarse = grid.resized(max(2, round(grid.width_px / max(1, spacing_px / 2))))
        wavelength_px = WAVELENGTH_PX * spacing_px * coarse.width_px / grid.width_px
        energies = gabor_energies(resampled(channels[0], coarse), coarse, wavelength_px)
        levels[level] = channels + [resampled(energy, grid) for energy in energies]
    return levels


def _peak_normalised(values: Array, grid: Scene) -> Array:
    """The operator N: favour a map whose highest peak stands above its other peaks."""
    highest = float(values.max())
    if highest < NOISE:
        return np.zeros_like(values)
    values = values / highest
    nearby = across_seam(lambda part: cv2.dilate(part, np.ones((3, 3), np.uint8)), values, grid, 1)
    peaks = np.flatnonzero((values >= nearby) & (values > LOWEST_PEAK) & (values < 1))
    rows, columns = np.divmod(peaks, grid.width_px)
    others = np.average(values[rows, columns], weights=grid.row_areas()[rows] + 1e-30) if len(rows) else 0
    return values * float(1 - others) ** 2
