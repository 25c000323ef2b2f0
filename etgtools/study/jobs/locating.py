"""Locate a video: the slow job, which therefore depends on as little as it can."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etgtools.mapping.closeup.looking import looked_closer
from etgtools.mapping.locate import Progress, locate_pictures
from etgtools.mapping.matching.gallery import Pictures
from etgtools.mapping.stabilise import measure_sync
from etgtools.mapping.track import main_track
from etgtools.mapping.track_file import TRACK_FILE, save_tracks
from etgtools.processing.plan import RecordingPlan, gaze_files
from etgtools.recordings.camera import Camera
from gazemodel.errors import InputError


@dataclass(frozen=True)
class WholeExport:
    """A plan, of which only the export and its timing count. Trials of one export are then located once."""

    plan: RecordingPlan

    def cache_key(self) -> Any:
        plan = self.plan
        return plan.gaze and gaze_files(plan.gaze), plan.reading, plan.settings.sync_offset_ms


def locate(
    folder: Path,
    video: Path,
    pictures: Pictures,
    camera: Camera | None,
    gaze: WholeExport,
    progress: Progress,
) -> None:
    """The close look is taken here, since it needs frames of the video, and results must hold none."""
    tracks = locate_pictures(video, pictures, camera, progress)
    main = main_track(tracks)
    with suppress(InputError):  # Mapping the gaze will say why.
        export = gaze.plan.read_export(main.camera.size_px)
        sync = measure_sync(export, main.head, main.camera, gaze.plan.settings.sync_offset_ms)
        tracks = looked_closer(tracks, export, sync)
    save_tracks(folder / TRACK_FILE, tracks)
