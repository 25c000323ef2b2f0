"""Map a located recording's gaze, measure its quality, and apply its corrections."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.corrections import Corrections
from etgtools.events import Quality, data_quality
from etgtools.events.detection import detection_method
from etgtools.mapping.sync.estimate import Sync
from etgtools.mapping.track import main_track
from etgtools.mapping.track_file import load_tracks
from etgtools.processing import Mapping, RecordingPlan, correct_mapping, load_mapping, map_export
from etgtools.processing.summary import Findings
from gazemodel.errors import InputError
from gazemodel.fixations import POSITION_COLUMNS
from gazemodel.scene import Scene, to_yaw_pitch


@dataclass(frozen=True)
class MappedRecording:
    """What later stages need of a mapping."""

    scenes: dict[str, Scene]
    sync: Sync
    quality: Quality
    fixations: pd.DataFrame
    findings: Findings
    audit: pd.DataFrame
    detection: str


def map_and_measure(
    folder: Path,
    published: str,
    plan: RecordingPlan,
    track_file: Path,
    offsets: Corrections,
    targets: pd.DataFrame,
) -> MappedRecording:
    """`published` is where the files will lie. `targets` are those of a calibration check, if any."""
    tracks = load_tracks(track_file, plan.video, plan.pictures)
    export = plan.read_export(main_track(tracks).camera.size_px)
    mapping = map_export(plan, tracks, export, offsets)
    blinks = export.trimmed(plan.start_ms, plan.end_ms).samples["blink"]
    quality = data_quality(mapping.gaze.assign(blink=blinks), mapping.events)
    if len(targets):
        whole = replace(plan, start_ms=None, end_ms=None)  # The check usually lies outside the trial.
        checked = mapping if whole == plan else map_export(whole, tracks, export, offsets)
        try:
            quality = replace(quality, accuracy_deg=_accuracy_deg(checked, targets))
        except InputError as error:
            mapping.findings.warnings.append(
                f"its accuracy is unknown: {error}, and check that the video was mapped at that time"
            )
    mapping.save(folder, Path(published))
    assert mapping.sync
    return MappedRecording(
        {name: track.scene for name, track in tracks.items()},
        mapping.sync,
        quality,
        mapping.fixations,
        mapping.findings,
        mapping.audit,
        detection_method(plan.events),
    )


def _accuracy_deg(mapping: Mapping, targets: pd.DataFrame) -> float | None:
    if mapping.plan.has_several:
        each = [_accuracy_deg(mapping.on(name), own) for name, own in targets.groupby("location")]
        return float(np.average(np.array(each, float), weights=targets.groupby("location").size()))

    def in_degrees(table: pd.DataFrame) -> pd.DataFrame:
        directions = mapping.scene.to_directions(table[POSITION_COLUMNS].to_numpy(float))
        yaw_deg, pitch_deg = np.degrees(to_yaw_pitch(directions))
        return table.assign(x_deg=yaw_deg, y_deg=pitch_deg, kind="fixation")

    located = mapping.fixations.dropna(subset="pano_x")
    return data_quality(mapping.gaze, in_degrees(located), in_degrees(targets)).accuracy_deg


def correct(
    folder: Path,
    published: str,
    plan: RecordingPlan,
    saved: Path,
    mapped: MappedRecording,
    corrections: Corrections,
) -> MappedRecording:
    mapping = correct_mapping(replace(load_mapping(saved), plan=plan), corrections)[0]
    mapping.save(folder, Path(published))
    return replace(mapped, fixations=mapping.fixations, findings=mapping.findings, audit=mapping.audit)
