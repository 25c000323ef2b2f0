"""Place rays by the surfaces of the frames around their time."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from etgtools.mapping import tuned
from etgtools.mapping.geometry.rotations import cross_matrix
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.surfaces.surface_map import (
    ERROR_DEG,
    EXPOSURE,
    LABEL,
    LIKENESS,
    MOVER,
    UNJUDGED,
    SurfaceMap,
)
from gazemodel.arrays import Array
from gazemodel.scene import angle_between_deg, normalised

SIDE_MAPS = 3
USUAL_MAPS = 31  # About ten seconds.
READING = np.dtype(
    [
        ("pano_px", float, 2),
        ("slide", float, 3),
        *((name, float) for name in ("likeness", "variance_deg2", "since_ms", "measured", "agreement")),
    ]
)


@dataclass(frozen=True)
class OnSurfaces:
    """Per ray. Its variance is infinite if no frame nearby has a surface there. `slides` is how fast its
    surface moves against the head's turn, as the change of a stabilised ray per ms. `agreement` and
    `steps_deg` are as in `SurfaceMap`."""

    directions: Array
    pano_px: Array
    variance_deg2: Array
    likeness: Array
    agreement: Array
    slides: Array
    steps_deg: Array


def place_on_surfaces(
    viewing: ViewGeometry, head: HeadMotion, maps: dict[int, SurfaceMap], times_ms: Array, stable: Array
) -> OnSurfaces:
    """`times_ms` are in order, and `stable` are the rays with the head's turn taken out."""
    frames = np.array(sorted(maps), int)
    following, steps_deg = np.searchsorted(head.times_ms[frames], times_ms), np.zeros(len(times_ms))
    if maps:
        steps_deg = np.interp(
            times_ms, head.times_ms[frames], _usual_steps_deg([maps[f] for f in frames.tolist()])
        )
    if (
        not viewing.scene.is_flat
    ):  # Where one smooth map fits all the matches of a recording, there are no steps.
        steps_deg = np.minimum(steps_deg, tuned.STEP_PER_ROUGHNESS * viewing.roughness_deg)
    readings = np.zeros((len(times_ms), 2 * SIDE_MAPS), READING)
    readings["variance_deg2"] = np.inf
    reach = np.arange(len(frames))[:, None] + (1 - SIDE_MAPS, 1 + SIDE_MAPS)
    for rank, (first, stop) in enumerate(np.searchsorted(following, reach).tolist()):
        frame, rows = int(frames[rank]), np.arange(first, stop)
        if len(rows := rows[np.abs(times_ms[rows] - head.times_ms[frame]) < tuned.MAP_REACH_MS]):
            reading = _read(viewing, head, frame, maps[frame], times_ms[rows], stable[rows], steps_deg[rows])
            readings[rows, rank - following[rows] + SIDE_MAPS] = reading
    return _combined(viewing, readings, steps_deg)


def usual(values: Array) -> Array:
    """For values by frame, the upper quartile of those around each."""
    windows = sliding_window_view(np.pad(values, USUAL_MAPS // 2, "reflect"), USUAL_MAPS)
    return np.percentile(windows, 75, axis=1)


def _usual_steps_deg(maps: list[SurfaceMap]) -> Array:
    """One frame may happen to show no step, though the place is full of them. So each takes those of the
    frames around it, less as it is nearer than they are to the picture's spot."""
    steps_deg, baselines = np.array(
        [(each.step_deg, each.baseline + tuned.LEAST_BASELINE) for each in maps]
    ).T
    near_deg = np.maximum(usual(steps_deg / baselines) * baselines, steps_deg)
    return np.minimum(np.minimum(usual(steps_deg), near_deg), tuned.LARGEST_STEP_DEG)


def slides_in(
    head: HeadMotion, frame: int, surfaces: SurfaceMap, rays: Array, since_ms: Array
) -> tuple[Array, Array]:
    """By surface and ray of a frame: how the ray would change per ms, if it stayed on that surface while the
    head's turn is taken out; and the time to the other frame by which that was measured."""
    partners, later = surfaces.windows[:, 4:], (since_ms > 0).astype(int)
    motions = head.orientations[frame].T @ head.orientations[partners] @ surfaces.motions
    spans_ms = (head.times_ms[partners] - head.times_ms[frame])[:, later]
    moved = normalised((rays @ motions.swapaxes(2, 3))[:, later, np.arange(len(rays))])
    return (moved - rays) / np.where(spans_ms, spans_ms, np.inf)[..., None], spans_ms


def _read(
    viewing: ViewGeometry,
    head: HeadMotion,
    frame: int,
    surfaces: SurfaceMap,
    times_ms: Array,
    stable: Array,
    steps_deg: Array,
) -> Array:
    """What one frame says of each ray."""
    orientation, camera = head.orientations[frame], viewing.camera.resized(*surfaces.size_px.tolist())
    rays, since_ms = stable @ orientation, times_ms - head.times_ms[frame]
    slides, spans_ms = slides_in(head, frame, surfaces, rays, since_ms)
    # Each surface has slid in its own way since. A ray is on the one that was then where it would have had to
    # be.
    then = np.concatenate([rays - slides * since_ms[:, None], rays[None]])
    rows = then[..., 1:2] / np.maximum(then[..., 2:], 0.1) * camera.focal_px[1] / camera.height_px
    points_px = np.fmax(
        camera.to_pixels(then - viewing.readout_ms * rows * (rays @ cross_matrix(head.spins[frame]).T)), -1e4
    )
    now_px, cells = points_px[-1], surfaces.at(points_px[:-1])
    own = cells[..., LABEL] == np.arange(len(slides))[:, None]
    choice = (cells[..., LIKENESS] + 9 * own).argmax(axis=0), np.arange(len(rays))
    points_px, cells, slides, span_ms = points_px[choice], cells[choice], slides[choice], spans_ms[choice]

    reading = np.zeros(len(rays), READING)
    reading["pano_px"], reading["slide"] = (
        surfaces.on_picture(cells[:, LABEL].astype(int), points_px),
        slides @ orientation.T,
    )
    # What a moving thing hid then, this frame cannot judge; and the thing has moved on since.
    reading["likeness"], reading["since_ms"] = np.where(cells[:, MOVER] > 0, 0, cells[:, LIKENESS]), since_ms
    reading["likeness"][reading["likeness"] < 0] *= min(1, surfaces.correlation / tuned.GOOD_LIGHT) ** 1.5
    for number, speed_px_ms in enumerate(surfaces.speeds_px_ms, start=1):
        moved = surfaces.at(now_px - speed_px_ms * since_ms[:, None])
        reading["likeness"][moved[:, MOVER] == number] = (
            moved[moved[:, MOVER] == number, LIKENESS] - tuned.MOVER_PENALTY
        )
    reading["agreement"] = surfaces.agreement
    reading["measured"] = measured = (since_ms * span_ms >= 0) & (np.abs(since_ms) <= np.abs(span_ms))
    slid_deg = np.degrees(np.sqrt(np.vecdot(slides, slides)) * since_ms) * np.where(
        measured, tuned.SLIDE_DOUBT, tuned.UNMEASURED_SLIDE_DOUBT
    )
    drift_deg2 = np.abs(head.drift_at(times_ms) - head.drifts_deg2[frame])
    variance = (
        cells[:, ERROR_DEG] ** 2
        + (cells[:, EXPOSURE] * np.maximum(steps_deg, tuned.LEAST_STEP_DEG)) ** 2
        + slid_deg**2
        + ~own[choice]
        + drift_deg2 / (1 + measured)
    )
    in_view = (np.abs(points_px - surfaces.size_px / 2) < surfaces.size_px / 2 + 4).all(axis=1)
    reading["variance_deg2"] = np.where(
        in_view & (cells[:, LIKENESS] > UNJUDGED) & (drift_deg2 < 4), variance, np.inf
    )
    return reading


def _combined(viewing: ViewGeometry, readings: Array, steps_deg: Array) -> OnSurfaces:
    """The surest frame leads. Those that agree with it are averaged, and the others add to the error."""
    variances, since_ms = readings["variance_deg2"], readings["since_ms"]
    seen, directions = np.isfinite(variances), viewing.scene.to_directions(readings["pano_px"])
    recency, weights = (
        seen / (1 + (since_ms / 60) ** 2),
        1 / (variances * (1 + (since_ms / tuned.MAP_FADE_MS) ** 2)),
    )
    leader = np.arange(len(readings)), weights.argmax(axis=1)
    apart_deg = angle_between_deg(directions, directions[leader][:, None])

    def mean(values: Array, shares: Array) -> Array:
        return np.einsum("nk,nk...->n...", shares / (shares.sum(axis=1, keepdims=True) + 1e-30), values)

    agree = apart_deg < tuned.SAME_PLACE_DEG / 2
    direction = normalised(mean(directions, weights * agree + 1e-20))
    variance = variances[leader] + mean(
        np.minimum(apart_deg, tuned.GROSS_DEG) ** 2, weights * np.sqrt(recency)
    )
    # A frame that tried the same place and saw something else has its full say; one that tried another has
    # less.
    likeness = mean(
        readings["likeness"], recency * np.where(apart_deg < tuned.SAME_PLACE_DEG, 1, tuned.OTHER_SAY)
    )
    slides = mean(readings["slide"], agree * recency * (0.05 + readings["measured"]))
    return OnSurfaces(
        direction,
        viewing.shown_px(direction, readings["pano_px"][leader][:, 0]),
        variance,
        likeness,
        mean(readings["agreement"], recency),
        slides,
        steps_deg,
    )
