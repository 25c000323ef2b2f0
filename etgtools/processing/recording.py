"""Map a recording from its files, in one go."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from etgtools.events.settings import EventSettings
from etgtools.mapping.locate import Progress, locate_scan
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.scan import Scan
from etgtools.mapping.settings import MappingSettings
from etgtools.processing.plan import SINGLE_LOCATION, RecordingPlan
from etgtools.recordings.camera import Camera
from etgtools.recordings.options import ReadOptions

if TYPE_CHECKING:
    from etgtools.corrections import Corrections
    from etgtools.processing.result import Mapping


def map_recording(
    video: Path | str,
    gaze: Path | str | None,
    panorama: Path | str,
    settings: MappingSettings = MappingSettings(),
    events: EventSettings = EventSettings(),
    reading: ReadOptions = ReadOptions(),
    progress: Progress | None = None,
    corrections: "Corrections | None" = None,
    output: Path | str | None = None,
) -> "Mapping":
    """Locate a scene video on a picture, and put its gaze and fixations there, as `etg map` does.

    `gaze` is the export or the vendor's folder; with None, only the frames are located. `panorama` is a
    panorama or a flat picture. `settings`, `events` and `reading` say how to map, to detect events and to
    read the export. `progress` is called with the share done. `corrections` are by default those that
    `etg review` has stored beside the export. `output` is a folder to save the result in.

    >>> mapping = map_recording("scene.avi", "gaze.txt", "street.jpg")
    >>> mapping.fixations[["start_ms", "pano_x", "pano_y", "status", "error_deg"]]
    """
    export_path, pictures = (
        Path(gaze).absolute() if gaze else None,
        {SINGLE_LOCATION: Path(panorama).absolute()},
    )
    plan = RecordingPlan(Path(video).absolute(), export_path, pictures, settings, events, reading)
    with Scan(video, panorama, settings) as scan:
        # These load pandas, which takes a tenth of the whole run: let the video decode meanwhile.
        from etgtools.corrections import load_corrections, recording_corrections_folder
        from etgtools.processing import result, steps

        if output:
            result.refuse_foreign_files(Path(output), plan)
        size_px = scan.video.width_px, scan.video.height_px
        if plan.gaze is None:
            camera = Camera.pinhole(*size_px, reading.field_deg) if reading.field_deg else None
            mapping = steps.map_frames(
                plan, locate_scan(scan, Reference(panorama), camera, settings, progress)
            )
        else:
            export = plan.read_export(size_px)
            corrections = corrections or load_corrections(recording_corrections_folder(plan.gaze))
            track = locate_scan(scan, Reference(panorama), export.camera_for(*size_px), settings, progress)
            mapping = steps.map_export(replace(plan, name=export.name), track, export, corrections)
            mapping = steps.correct_mapping(mapping, corrections)[0]
    if output:
        mapping.save(output)
    return mapping
