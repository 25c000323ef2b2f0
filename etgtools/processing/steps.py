"""The steps that follow locating a video: map its gaze, then apply what a reviewer said."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.corrections import Corrections, Shape, drawn_mask, drawn_regions, fingerprint, summarise_audit
from etgtools.corrections.fixations import corrected_gaze
from etgtools.engine.crew import Crew
from etgtools.events import EventSettings
from etgtools.mapping import MappingSettings, Track
from etgtools.mapping.closeup.looking import looked_closer
from etgtools.mapping.gaze import gaze_on_tracks
from etgtools.mapping.stabilise import measure_sync
from etgtools.mapping.track import main_track
from etgtools.processing.eye_and_head import with_eye_and_head
from etgtools.processing.plan import SINGLE_LOCATION, RecordingPlan
from etgtools.processing.result import Mapping
from etgtools.processing.summary import Findings, gaze_findings, loss_warnings, video_warnings
from etgtools.recordings import Recording
from gazemodel.fixations import POSITION_COLUMNS
from gazemodel.scene import Scene
from gazemodel.scene.polygons import region_names


def map_frames(plan: RecordingPlan, tracks: dict[str, Track]) -> Mapping:
    """A located video without gaze."""
    fingerprints = {name: fingerprint(picture) for name, picture in plan.pictures.items()}
    findings = Findings(fingerprints, plan.video.stat().st_size, video_warnings(plan, tracks))
    return Mapping(tracks, plan=plan, findings=findings)


def map_export(
    plan: RecordingPlan,
    tracks: dict[str, Track],
    export: Recording,
    corrections: Corrections = Corrections(),
    crew: Crew = Crew(),
) -> Mapping:
    """Map the plan's trial of a whole export, with the gaze offsets among the corrections and no others."""
    recording, track = corrections.shift_gaze(export).trimmed(plan.start_ms, plan.end_ms), main_track(tracks)
    # Sync is a property of the whole export: a trial may be too short to show it, and no offset may change
    # it.
    sync = measure_sync(export, track.head, track.camera, plan.settings.sync_offset_ms)
    # Likewise the close look, so that review, which has only the saved track, gives the same result.
    tracks = looked_closer(tracks, export, sync, crew)
    mapped = with_eye_and_head(gaze_on_tracks(tracks, recording, sync, plan.settings, plan.events), recording)
    if not plan.has_several:
        del mapped.gaze["location"], mapped.fixations["location"]
    findings = gaze_findings(map_frames(plan, tracks).findings, recording, mapped.gaze)
    return Mapping(**vars(mapped), plan=plan, findings=findings)


def map_gaze(
    track: Track,
    recording: Recording,
    settings: MappingSettings = MappingSettings(),
    events: EventSettings = EventSettings(),
) -> Mapping:
    """Map a recording through the `track` of its video, and detect its events. This is the quick part.

    >>> track = locate_video("scene.avi", "street.jpg")
    >>> mapping = map_gaze(track, read_recording("gaze.txt"), events=EventSettings(min_fixation_ms=100))
    """
    recording.require_scene_gaze()
    files = Path(track.notes.video), recording.path.absolute(), {SINGLE_LOCATION: Path(track.notes.panorama)}
    start_ms, end_ms = recording.samples["time_ms"].iloc[[0, -1]]
    plan = RecordingPlan(*files, settings, events, name=recording.name, start_ms=start_ms, end_ms=end_ms)
    return map_export(plan, {SINGLE_LOCATION: track}, recording)


def correct_mapping(
    mapping: Mapping, corrections: Corrections, name: str | None = None, panorama: Path | str | None = None
) -> tuple[Mapping, list[str]]:
    """The corrected mapping, and a sentence for each correction that is kept but not applied.

    `name` is the recording's and `panorama` its picture, by default those of the mapping. The fixations gain
    `correction`, and `region` and `on_text` if those were drawn. Gaze offsets come earlier, in `map_export`.
    """
    plan, problems = mapping.plan, list[str]()
    name, pictures = name or plan.name, mapping.pictures
    if panorama and not plan.has_several:
        plan = replace(plan, pictures=dict.fromkeys(plan.pictures, Path(panorama)))
        pictures = dict.fromkeys(plan.pictures, (mapping.scene, fingerprint(panorama)))
    if corrections.of_recording(name).entries:
        corrections, problems = corrections.on_gaze(plan.read_export(mapping.track.camera.size_px), name)
    corrected = corrections.apply_on(mapping.fixations, name, pictures)
    fixations, parts = corrected.fixations, []
    problems += corrected.problems
    for location, (scene, _) in pictures.items():
        shapes, unapplied = corrections.shapes(location, plan.pictures[location])
        own = fixations[fixations["location"] == location] if plan.has_several else fixations
        parts.append(_drawn_columns(own, shapes, scene))
        problems += unapplied
    fixations = fixations.assign(**pd.concat(parts))
    if "label" in fixations:
        fixations["region"] = fixations["label"].mask(fixations["label"] == "", fixations.get("region", ""))
    problems += corrections.strays([name], plan.pictures)
    gaze, mended = corrected_gaze(mapping.gaze, fixations), loss_warnings(mapping.gaze)
    warnings = [warning for warning in mapping.findings.warnings if warning not in mended]
    findings = replace(
        mapping.findings,
        warnings=[*warnings, *loss_warnings(gaze), *problems],
        gaze_offsets=corrected.offset_count,
        audit=summarise_audit(corrected.audit),
    )
    return replace(
        mapping, gaze=gaze, fixations=fixations, findings=findings, audit=corrected.audit
    ), problems


def _drawn_columns(fixations: pd.DataFrame, shapes: list[Shape], scene: Scene) -> pd.DataFrame:
    """`region` and `on_text` for the fixations on one picture, as far as those were drawn on it."""
    columns = pd.DataFrame(index=fixations.index)
    if regions := drawn_regions(shapes):
        from gazemodel.scoring.regions import NO_REGION, assign_regions  # Slow to import, and seldom needed.

        names = np.array([*region_names(regions), NO_REGION, ""])
        columns["region"] = names[assign_regions(fixations, regions, scene)]
    if (mask := drawn_mask(shapes, scene)) is not None:
        placed = fixations[POSITION_COLUMNS].dropna()
        columns["on_text"] = pd.Series(mask[scene.pixel_index(placed.to_numpy())], placed.index, "boolean")
    return columns
