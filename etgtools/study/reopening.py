"""Open a recording from a study's published results, as the study now defines it."""

from pathlib import Path

from etgtools.corrections import Corrections
from etgtools.files.names import recording_folder
from etgtools.mapping import Track
from etgtools.problems import refuse
from etgtools.processing import Mapping, RecordingPlan, map_export
from etgtools.processing.result import open_track
from etgtools.study.definition import Study
from etgtools.study.inspection import inspect_recording
from etgtools.study.settings import stage_settings
from gazemodel.errors import InputError


def published_track(plan: RecordingPlan, results: Path) -> Track:
    """The located video that a run has left in the results."""
    folder = results / recording_folder(plan.name)
    if not folder.is_dir():
        faults = "; ".join(inspect_recording(plan).faults.values())
        raise InputError(faults or f"{plan.video}: it has not been located yet; run `etg run` first")
    return open_track(folder, plan)[1]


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
    track = published_track(plan, Path(results or study.results_folder))
    return map_export(plan, track, plan.read_export(track.camera.size_px), corrections)
