"""One recording's mapping as the study now defines it, for the review page."""

from pathlib import Path

from etgtools.mapping import Mapping
from etgtools.review.corrections import Corrections
from etgtools.study.cache import Cache
from etgtools.study.definition import Study
from etgtools.study.problems import refuse
from etgtools.study.recording_stages import inspection_job, locating_job, mapping_job
from etgtools.study.settings import stage_settings
from gazemodel.errors import InputError


def current_mapping(
    study: Study, name: str, corrections: Corrections, results: Path | None = None
) -> Mapping:
    """The mapping with the gaze offsets in `corrections`, but without their answers about fixations.

    It builds on the located video that a run has left in `results`, and writes nothing.
    """
    entry = {entry.name: entry for entry in study.recordings}[name]
    settings, mistakes = stage_settings(study)
    refuse(mistakes)
    cache, inspecting = Cache((results or study.results_folder).resolve()), inspection_job(entry, settings)
    inspected = cache.get(inspecting)
    found = inspected.value if inspected else inspecting.function(*inspecting.arguments)
    if found.faults:
        raise InputError("; ".join(found.faults.values()))
    located = cache.get(locating_job(study, entry, settings, found))
    if located is None:
        raise InputError(
            f"{entry.video}: this version of etgtools has not located it on its panorama yet; run `etg run` "
            "first"
        )
    job = mapping_job(study, entry, settings, found, located, corrections)
    if mapped := cache.get(job):
        return Mapping.load(mapped.files)
    (plan,) = job.arguments
    return plan.map_trial(*plan.load())
