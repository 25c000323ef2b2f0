"""Open a recording from a study's published results, as the study now defines it."""

from pathlib import Path

from etgtools.corrections import Corrections
from etgtools.files.names import recording_folder
from etgtools.mapping import Track
from etgtools.mapping.track import main_track
from etgtools.problems import refuse
from etgtools.processing import Mapping, RecordingPlan, map_export
from etgtools.processing.result import open_tracks
from etgtools.study.definition import Study
from etgtools.study.inspection import inspect_recording
from etgtools.study.settings import stage_settings
from gazemodel.errors import InputError


def published_tracks(plan: RecordingPlan, results: Path) -> dict[str, Track]:
    """The located video that a run has left in the results."""
    folder = results / recording_folder(plan.name)
    if not folder.is_dir():
        faults = "; ".join(inspect_recording(plan).faults.values())
        raise InputError(faults or f"{plan.video}: it has not been located yet; run `etg run` first")
    return open_tracks(folder, plan)[1]


def current_mapping(
    study: Study, name: str, corrections: Corrections, results: Path | str | None = None
) -> Mapping:
    """The mapping of the recording `name` with the gaze offsets in `corrections`, and no other corrections.

    It builds on the located video in `results`, by default the study's own folder, and writes nothing.

    >>> study = load_study("sample_data")
    >>> current_mapping(study, "P01_high_street_free", load_corrections(study.corrections_folder))
    """
    settings, mistakes = stage_settings(study)
    refuse(mistakes)
    plan = settings.plans[name]
    tracks = published_tracks(plan, Path(results or study.results_folder))
    return map_export(plan, tracks, plan.read_export(main_track(tracks).camera.size_px), corrections)
