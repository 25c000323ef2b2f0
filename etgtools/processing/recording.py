"""Map a recording from its files, in one go."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from etgtools.events.settings import EventSettings
from etgtools.mapping.locate import Progress, crew_for, locate_pictures
from etgtools.mapping.settings import MappingSettings
from etgtools.processing.plan import RecordingPlan, named_pictures
from etgtools.recordings.camera import Camera
from etgtools.recordings.options import ReadOptions
from etgtools.recordings.video import Video

if TYPE_CHECKING:
    from etgtools.corrections import Corrections
    from etgtools.processing.result import Mapping


def map_recording(
    video: Path | str,
    gaze: Path | str | None,
    panorama: Path | str | Sequence[Path | str],
    settings: MappingSettings = MappingSettings(),
    events: EventSettings = EventSettings(),
    reading: ReadOptions = ReadOptions(),
    progress: Progress | None = None,
    corrections: "Corrections | None" = None,
    output: Path | str | None = None,
) -> "Mapping":
    """Locate a scene video on a picture, and put its gaze and fixations there, as `etg map` does.

    `gaze` is the export or the vendor's folder; with None, only the frames are located. `panorama` is a
    panorama or a flat picture, or a list of them for a walk. `settings`, `events` and `reading` say how to
    map, to detect events and to read the export.
    `progress` is called with the share done. `corrections` are by default those that
    `etg review` has stored beside the export. `output` is a folder to save the result in.

    >>> mapping = map_recording("scene.avi", "gaze.txt", "street.jpg")
    >>> mapping.fixations[["start_ms", "pano_x", "pano_y", "status", "error_deg"]]
    """
    files = Path(video).absolute(), Path(gaze).absolute() if gaze else None, named_pictures(panorama)
    plan = RecordingPlan(*files, settings, events, reading)
    opened = Video(video)
    with crew_for(opened, settings) as crew:
        # These load pandas, which takes a tenth of the whole run: let the helpers start meanwhile.
        from etgtools.corrections import load_corrections, recording_corrections_folder
        from etgtools.processing import result, steps

        if output:
            result.refuse_foreign_files(Path(output), plan)
        size_px = opened.size_px
        export = plan.read_export(size_px) if plan.gaze else None
        if export and plan.gaze:
            corrections = corrections or load_corrections(recording_corrections_folder(plan.gaze))
            plan, camera = replace(plan, name=export.name), export.camera_for(*size_px)
        else:
            camera = Camera.pinhole(*size_px, reading.field_deg) if reading.field_deg else None
        names, located = list(plan.pictures), locate_pictures(opened, plan.locating, camera, progress, crew)
        tracks = {names[number]: track for number, track in located.items()}
        if export and corrections:
            mapping = steps.map_export(plan, tracks, export, corrections, crew)
            mapping, _ = steps.correct_mapping(mapping, corrections)
        else:
            mapping = steps.map_frames(plan, tracks)
    if output:
        mapping.save(output)
    return mapping
