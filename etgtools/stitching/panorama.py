"""From files to a panorama."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from etgtools.files.images import PICTURE_SUFFIXES
from etgtools.files.scenes import write_panorama
from etgtools.mapping.motion.scan import lean_threads
from etgtools.recordings.video import Video
from etgtools.stitching.alignment import Alignment, align, largest_group
from etgtools.stitching.layout import CELLS_ACROSS_VIEW, lay_out
from etgtools.stitching.overlaps import Overlaps, find_overlaps, sketch
from etgtools.stitching.painting import paint
from etgtools.stitching.views import View, photograph_view, video_views
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Scene

MOST_VIDEOS, MOST_PHOTOGRAPHS = 16, 300
FRAMES_OF_ONE_VIDEO, FRAMES_IN_ALL, LEAST_FRAMES_EACH = 72, 160, 30
WIDEST_TURN_PX = 14_400
LEAST_FITTING_SHARE = 0.6  # Of the overlaps. Wearers who shuffle about reach 0.9, and those who walk 0.4.
LEAST_JOINED_SHARE = 0.3
MOST_FOCAL_DOUBT = 0.05
NOTED_SHARE = 0.85
JOINING_MS = 60_000  # Joining the views takes about as long as watching so much video.


@dataclass(frozen=True, eq=False, repr=False)
class StitchedPanorama:
    """`image` is 8-bit RGB and black where nothing was seen. `views` counts the frames or photographs that
    were joined, and `notes` name what was left out."""

    image: Array
    scene: Scene
    views: int
    notes: tuple[str, ...]

    def save(self, path: Path | str) -> None:
        """Write a JPEG or PNG file with its projection in Photo Sphere tags."""
        write_panorama(path, self.image, self.scene)

    def __repr__(self) -> str:
        return f"<StitchedPanorama of {self.views} views: {self.scene}>"


def stitch_panorama(
    files: Path | str | Sequence[Path | str],
    start_ms: float | None = None,
    end_ms: float | None = None,
    field_deg: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> StitchedPanorama:
    """Stitch an equirectangular panorama from what was filmed or photographed on one spot.

    The slowest frame of every 9 degrees of turn is kept, up to 72 of one video. Their orientations and the
    lens are adjusted together, which closes a full turn, and exposure is evened. Each part comes from a sharp
    frame that agrees there with the median of all frames, which leaves out passers-by.

    Args:
        files: Scene videos of wearers who stood and looked around, or overlapping photographs, or both.
        start_ms: Use each video only from this time on, as a player shows it.
        end_ms: Use each video only up to this time.
        field_deg: The width of the camera's view in degrees, needed only if it turned very little.
        progress: Called with the share that is done.

    Example:
        >>> stitch_panorama(["P01.avi", "P02.avi"]).save("street.jpg")
    """
    paths = list(dict.fromkeys(map(Path, [files] if isinstance(files, Path | str) else files)))
    videos = [path for path in paths if path.suffix.lower() not in PICTURE_SUFFIXES]
    photographs = [path for path in paths if path not in videos]
    if not videos and len(photographs) < 2:
        raise InputError("there is nothing to stitch; give a scene video, or two or more photographs")
    if len(videos) > MOST_VIDEOS or len(photographs) > MOST_PHOTOGRAPHS:
        raise InputError(f"the limit is {MOST_VIDEOS} videos and {MOST_PHOTOGRAPHS} photographs; give fewer")
    if field_deg is not None and not 5 <= field_deg <= 150:
        raise InputError(f"`field_deg` is {field_deg:g}; give the width of the view, from 5 to 150 degrees")
    lenses: dict[object, int] = {path: lens for lens, path in enumerate(videos)}
    stills = [photograph_view(path, lenses) for path in photographs]
    most = int(np.clip(FRAMES_IN_ALL / max(1, len(videos)), LEAST_FRAMES_EACH, FRAMES_OF_ONE_VIDEO))
    span_ms = start_ms or 0, np.inf if end_ms is None else end_ms
    watched_ms = dict.fromkeys(videos, 0.0)
    whole_ms = JOINING_MS + sum(
        max(0, min(Video(one).stated_duration_ms, span_ms[1]) - span_ms[0]) for one in videos
    )

    def tell(joined_share: float) -> None:
        if progress:
            progress(min(1, (sum(watched_ms.values()) + joined_share * JOINING_MS) / whole_ms))

    def watched(path: Path, time_ms: float) -> None:
        watched_ms[path] = max(0, time_ms - span_ms[0])
        tell(0)

    with lean_threads(), ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        filmed = pool.map(
            lambda path: video_views(path, lenses[path], most, *span_ms, partial(watched, path)), videos
        )
        views = [view for own in filmed for view in own] + stills
        sketches = list(pool.map(sketch, views))
        matched = find_overlaps(views, sketches, pool)
        tell(0.4)
        found, overlaps = align(views, matched, field_deg)
        _refuse_doubtful(found, matched, overlaps, videos)
        joined = np.unique(overlaps.views).tolist()
        tell(0.6)

        sharpest = max(
            (found.camera(lens) for lens in {views[i].lens for i in joined}), key=lambda one: one.focal_px
        )
        cells = 2 * round(np.pi * CELLS_ACROSS_VIEW * sharpest.focal_px[0] / max(sharpest.size_px))
        cell_px = max(1, round(min(2 * np.pi * sharpest.focal_px[0], WIDEST_TURN_PX) / cells))
        grid = _band(found, joined, cells)
        image, (_, top) = paint(found, lay_out(found, sketches, overlaps, grid), grid, cell_px, pool)
    if progress:
        progress(1)
    height_px, width_px = image.shape[:2]
    horizon_offset_px = (grid.centre_px[1] + 0.5 - top) * cell_px - height_px / 2
    scene = Scene(
        width_px, height_px, "equirectangular", 360 * width_px / (cells * cell_px), float(horizon_offset_px)
    )
    return StitchedPanorama(image, scene, len(joined), _left_out(views, joined))


def _band(found: Alignment, joined: list[int], cells: int) -> Scene:
    """A full turn of so many cells, with the rows that the views can reach."""
    corner = min(found.camera(lens).to_rays(np.zeros(2))[2] for lens in {found.views[i].lens for i in joined})
    downs_rad = np.arcsin(found.rotations[joined, 1, 2])
    ends_rad = np.array([downs_rad.min() - np.arccos(corner), downs_rad.max() + np.arccos(corner)])
    top, bottom = (ends_rad.clip(-np.pi / 2, np.pi / 2) * cells / 2 / np.pi).astype(int).tolist()
    return Scene(cells, bottom - top, "equirectangular", 360, -(top + bottom) / 2)


def _refuse_doubtful(found: Alignment, matched: Overlaps, sound: Overlaps, videos: list[Path]) -> None:
    """A panorama that no single spot and lens explain would put gaze in the wrong places."""
    lens_of = np.array([view.lens for view in found.views])
    names = {view.lens: view.source if view.source in videos else "the photographs" for view in found.views}
    if not len(matched.views):
        raise InputError(
            f"{names[0]}: no two views overlap; each must share about a third of its detail with another"
        )
    matched = matched[largest_group(len(lens_of), matched)[matched.views[:, 0]]]
    for lens, name in names.items():
        tried, fitting = ((lens_of[one.views] == lens).all(axis=1).sum() for one in (matched, sound))
        is_scattered = len(names) == 1 and len(np.unique(sound.views)) < LEAST_JOINED_SHARE * len(lens_of)
        if is_scattered or fitting < LEAST_FITTING_SHARE * tried:
            raise InputError(
                f"{name}: the camera moved from its spot, or the views overlap too little to join. If the "
                "wearer walked, photograph the route, or cut out the walk with `start_ms` and `end_ms`"
            )
        if lens in lens_of[sound.views] and found.focal_doubts[lens] > MOST_FOCAL_DOUBT:
            raise InputError(
                f"{name}: the camera turned too little to measure its lens. If it stayed on one spot, give "
                "the width of its view in degrees as `field_deg`"
            )


def _left_out(views: list[View], joined: list[int]) -> tuple[str, ...]:
    offered, used = Counter(view.source for view in views), Counter(views[i].source for i in joined)
    return tuple(
        f"{path}: left out, since it does not fit the others"
        if not used[path]
        else f"{path}: only {used[path] / count:.0%} of its frames fit, so parts may be missing"
        for path, count in offered.items()
        if used[path] < NOTED_SHARE * count
    )
