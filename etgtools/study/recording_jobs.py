"""The work on one recording: locate its video, map its gaze, apply its corrections, export it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from etgtools.events import EventSettings, Quality, data_quality
from etgtools.exports import reference_mapper_tables, write_bids_recording
from etgtools.files.images import read_image, write_image
from etgtools.files.writing import write_table
from etgtools.mapping import Mapping, MappingSettings, Track, locate_video, map_gaze
from etgtools.mapping.result import TRACK_FILE
from etgtools.recordings import Recording
from etgtools.recordings.camera import Camera
from etgtools.review.corrections import Corrected, Corrections
from etgtools.review.corrections.mapped import with_fixations
from etgtools.study.definition import KnownLook
from etgtools.study.inspection import Gaze
from etgtools.study.names import file_name
from gazemodel.errors import InputError
from gazemodel.scene import Scene, to_yaw_pitch


@dataclass(frozen=True)
class MappingPlan:
    """All that a recording's mapping depends on, once its video is located.

    The video and the panorama are only named here, since the track stands for their content.
    """

    name: str
    track: Path
    video: str
    panorama: str
    frame_size_px: tuple[int, int]
    gaze: Gaze
    offsets: Corrections
    calibration_check: tuple[KnownLook, ...]
    mapping: MappingSettings
    events: EventSettings

    def load(self) -> tuple[Track, Recording]:
        """The track, and the whole recording with its gaze offsets."""
        track = Track.load(self.track)
        track = replace(track, notes=replace(track.notes, video=self.video, panorama=self.panorama))
        recording = replace(self.gaze.read(self.frame_size_px), name=self.name)
        return track, self.offsets.shift_gaze(recording, self.name)

    def map_trial(self, track: Track, recording: Recording) -> Mapping:
        return map_gaze(
            track, recording.trimmed(self.gaze.start_ms, self.gaze.end_ms), self.mapping, self.events
        )


@dataclass(frozen=True)
class Mapped:
    """What later stages need of a mapping, before corrections."""

    scene: Scene
    fixations: pd.DataFrame
    summary: dict[str, Any]
    quality: Quality
    warnings: list[str]


def locate(
    folder: Path, video: Path, panorama: Path, camera: Camera | None, settings: MappingSettings
) -> None:
    locate_video(video, panorama, camera, settings).save(folder / TRACK_FILE)


def map_and_measure(folder: Path, plan: MappingPlan) -> Mapped:
    track, recording = plan.load()
    mapping = plan.map_trial(track, recording)
    mapping.save(folder)
    gaze = mapping.gaze.assign(blink=mapping.gaze["reason"] == "blink")
    quality, warnings = data_quality(gaze, mapping.events), list(mapping.summary["warnings"])
    if plan.calibration_check:
        # The check usually lies outside the trial.
        is_trimmed = (plan.gaze.start_ms, plan.gaze.end_ms) != (None, None)
        whole = map_gaze(track, recording, plan.mapping, plan.events) if is_trimmed else mapping
        try:
            quality = replace(quality, accuracy_deg=_accuracy_deg(whole, plan.calibration_check))
        except InputError as error:
            warnings.append(f"its accuracy is unknown: {error}, and that the video is located there")
    return Mapped(mapping.scene, mapping.fixations, mapping.summary, quality, warnings)


def _accuracy_deg(mapping: Mapping, looks: tuple[KnownLook, ...]) -> float | None:
    def in_degrees(table: pd.DataFrame) -> pd.DataFrame:
        directions = mapping.scene.to_directions(table[["pano_x", "pano_y"]].to_numpy(float))
        yaw_deg, pitch_deg = np.degrees(to_yaw_pitch(directions))
        return table.assign(x_deg=yaw_deg, y_deg=pitch_deg, kind="fixation")

    located, targets = mapping.fixations.dropna(subset="pano_x"), pd.DataFrame(map(dict, looks))
    return data_quality(mapping.gaze, in_degrees(located), in_degrees(targets)).accuracy_deg


def correct(
    folder: Path, saved: Path, name: str, gaze: Gaze, panorama: Path, corrections: Corrections
) -> Corrected:
    mapping = Mapping.load(saved)
    camera = mapping.track.camera
    corrections, swapped = corrections.on_gaze(gaze.read((camera.width_px, camera.height_px)), name)
    corrected = corrections.apply(mapping.fixations, name, mapping.scene, panorama)
    with_fixations(mapping, corrected.fixations).save(folder)
    return replace(corrected, problems=swapped + corrected.problems)


@dataclass(frozen=True)
class Exported:
    """A recording to export: its names, its saved mapping and its place in the BIDS data set."""

    name: str
    participant: str
    saved: Path
    bids_stem: str


def export_location(folder: Path, location: str, panorama: Path, recordings: list[Exported]) -> None:
    pupil_folder, parts = folder / "pupil" / file_name(location), []
    for recording in recordings:
        mapping = Mapping.load(recording.saved)
        write_bids_recording(folder / "bids" / recording.bids_stem, mapping.gaze, mapping.events)
        tables = mapping.gaze, mapping.events, mapping.fixations
        parts.append(reference_mapper_tables(*tables, recording.name, recording.participant))
    for name in parts[0]:
        write_table(pupil_folder / f"{name}.csv", pd.concat(part[name] for part in parts))
    # Saved afresh: exports are for sharing, and a photograph's tags can say where it was taken and by whom.
    write_image(pupil_folder / "reference_image.jpeg", read_image(panorama))
