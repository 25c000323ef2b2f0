"""From input files to a folder of results, with any stored corrections applied: what `etg map` does."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from etgtools.events.settings import EventSettings
from etgtools.files.images import read_image, write_image
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.scan import Scan
from etgtools.mapping.settings import MappingSettings
from etgtools.recordings.options import ReadOptions

if TYPE_CHECKING:
    from etgtools.mapping.result import Mapping

SCANPATH_WIDTH_PX = 1920


def map_to_folder(
    video: Path,
    gaze: Path | None,
    panorama: Path,
    folder: Path,
    settings: MappingSettings = MappingSettings(),
    events: EventSettings = EventSettings(),
    reading: ReadOptions = ReadOptions(),
    progress: Callable[[float], None] | None = None,
) -> "Mapping":
    """Map a recording and save it. An earlier mapping in the folder is replaced, and nothing else."""
    with Scan(video, panorama, settings) as scan, ThreadPoolExecutor(1) as aside:
        # These load pandas, which takes a tenth of the whole run: let the video decode meanwhile.
        from etgtools.mapping.pictures import Canvas, draw_scanpath
        from etgtools.mapping.recording import map_scan
        from etgtools.mapping.result import SCANPATH_FILE, refuse_foreign_files
        from etgtools.recordings import source_files
        from etgtools.review import corrections

        refuse_foreign_files(folder, video, panorama, *(source_files(gaze) if gaze else ()))
        if gaze is None:
            mapping = map_scan(scan, None, Reference(panorama), settings, events, reading, progress)
            mapping.save(folder)
            return mapping
        stored = corrections.load_corrections(corrections.recording_corrections_folder(gaze))
        mapping = map_scan(
            scan, gaze, Reference(panorama), settings, events, reading, progress, stored.shift_gaze
        )
        picture = aside.submit(read_image, panorama, SCANPATH_WIDTH_PX)
        mapping, problems = corrections.correct_mapping(
            mapping, stored, mapping.summary["recording"], panorama
        )
        mapping.summary["warnings"] += problems
        mapping.save(folder)
    write_image(
        folder / SCANPATH_FILE, draw_scanpath(Canvas(picture.result(), mapping.scene), mapping.fixations)
    )
    return mapping
