"""Map a recording from its files."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from etgtools.events import EventSettings
from etgtools.mapping.gaze import map_gaze
from etgtools.mapping.locate import Progress, locate_scan
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.scan import Scan
from etgtools.mapping.result import Mapping
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.summary import summarise_video
from etgtools.mapping.track import with_tuples
from etgtools.recordings import ReadOptions, Recording, read_recording
from etgtools.recordings.camera import Camera
from gazemodel.errors import InputError

Adjust = Callable[[Recording], Recording]


def map_recording(
    video: Path | str,
    gaze: Path | str | None,
    panorama: Path | str,
    settings: MappingSettings = MappingSettings(),
    events: EventSettings = EventSettings(),
    reading: ReadOptions = ReadOptions(),
    progress: Progress | None = None,
) -> Mapping:
    """Read a gaze export, locate its video on the panorama, and map the gaze and its fixations.

    `gaze` may be None, to locate the frames alone.
    """
    with Scan(video, panorama, settings) as scan:
        return map_scan(scan, gaze, Reference(panorama), settings, events, reading, progress)


def map_scan(
    scan: Scan,
    gaze: Path | str | None,
    reference: Reference,
    settings: MappingSettings,
    events: EventSettings,
    reading: ReadOptions,
    progress: Progress | None,
    adjust: Adjust = lambda recording: recording,
) -> Mapping:
    """`map_recording`, for a video that is already being decoded. `adjust` may shift the gaze."""
    size_px = scan.video.width_px, scan.video.height_px
    if gaze is None:
        camera = Camera.pinhole(*size_px, reading.field_deg) if reading.field_deg else None
        track = locate_scan(scan, reference, camera, settings, progress)
        return Mapping(track, summarise_video(track, settings))
    recording = adjust(read_recording(Path(gaze), reading, size_px))
    track = locate_scan(scan, reference, recording.camera_for(*size_px), settings, progress)
    mapping = map_gaze(track, recording, settings, events)
    source = {"gaze": str(Path(gaze).absolute()), "read_options": asdict(reading)}
    return replace(mapping, summary=mapping.summary | source)


def exported_gaze(mapping: Mapping) -> Recording:
    """The whole export that a mapping was made from, as it is now."""
    options, camera = (
        ReadOptions(**with_tuples(mapping.summary.get("read_options", {}))),
        mapping.track.camera,
    )
    return read_recording(Path(mapping.summary["gaze"]), options, (camera.width_px, camera.height_px))


def remap(folder: Path | str, adjust: Adjust = lambda recording: recording) -> Mapping:
    """Map a saved result's gaze afresh through its saved track, with the settings that it was made with."""
    saved = Mapping.load(folder)
    summary = saved.summary
    if "gaze" not in summary:
        raise InputError(f"{folder}: this video was mapped without gaze; map it again with its export")
    recording = replace(exported_gaze(saved).trimmed(*summary["span_ms"]), name=summary["recording"])
    settings, events = MappingSettings(**summary["settings"]), EventSettings(**summary["event_settings"])
    mapping = map_gaze(saved.track, adjust(recording), settings, events)
    return replace(mapping, summary=summary | mapping.summary)
