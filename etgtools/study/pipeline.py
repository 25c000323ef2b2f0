"""The stages of a run, in order, from the inputs to the files to publish."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from etgtools.review.corrections import load_corrections
from etgtools.study import outputs
from etgtools.study.checks import correction_problems
from etgtools.study.definition import Study
from etgtools.study.inspection import Inspection, inspect_location, ready_fixations, scene_of_ready
from etgtools.study.jobs import Job
from etgtools.study.location_stages import Analysis
from etgtools.study.methods import methods_paragraph, provenance
from etgtools.study.problems import Problem, grouped, refuse
from etgtools.study.recording_stages import LABELS, process_recordings
from etgtools.study.results import StudyResults
from etgtools.study.runner import Runner
from etgtools.study.settings import stage_settings
from gazemodel.errors import InputError
from gazemodel.scene import Scene


def compute(study: Study, runner: Runner, inputs: dict[str, str]) -> StudyResults:
    """Run every stage. `inputs` has the digest of each input file, for the record."""
    settings, mistakes = stage_settings(study)
    refuse(mistakes)
    corrections = load_corrections(study.corrections_folder)
    runner.problems += correction_problems(study, corrections)
    ready, faults = ready_fixations(study)
    runner.problems += faults
    usable = _with_usable_files(study, runner)
    recordings = process_recordings(usable, settings, corrections, runner)
    of_tables = _scenes_of_tables(usable, ready, recordings.scenes, runner)
    scenes = recordings.scenes | of_tables
    tables = [*recordings.fixations, ready[ready["location"].isin(of_tables)]]
    results = StudyResults(study.name, recordings=recordings.table, fixations=_joined(tables))
    if len(recordings.audit):
        results.analyses["audit"] = recordings.audit
    seen = set(results.fixations["location"])
    runner.problems += [
        Problem("note", f"location {name}", "it has no fixations, so it is left out")
        for name in usable.locations
        if name not in seen
    ]
    if seen:
        Analysis(usable, settings, results, runner).run(scenes, corrections)
    runner.problems = [
        replace(problem, message=study.shortened(problem.message)) for problem in runner.problems
    ]
    results.problems = grouped(runner.problems)
    results.provenance = provenance(study, settings, inputs)
    results.methods = methods_paragraph(study, settings, results)
    _write(results, scenes, study, runner)
    return results


def _with_usable_files(study: Study, runner: Runner) -> Study:
    """The study without the pictures, masks and regions that cannot be read."""
    jobs = {name: Job(inspect_location, (location,)) for name, location in study.locations.items()}
    locations = {}
    for name, done in runner.run("Reading pictures", jobs, "location").items():
        runner.problems += done.value.problems(f"location {name}")
        if "panorama" not in done.value.faults:
            locations[name] = study.locations[name].model_copy(update=dict.fromkeys(done.value.faults))
    return study.model_copy(update={"locations": locations})


def _scenes_of_tables(
    study: Study, ready: pd.DataFrame, known: dict[str, Scene], runner: Runner
) -> dict[str, Scene]:
    scenes = {}
    for name in ready["location"].unique():
        if name in study.locations:
            found = Inspection()
            with found.trying("panorama"):
                scenes[name] = scene_of_ready(study, name, ready, known.get(name))
            runner.problems += found.problems(f"location {name}")
    return scenes


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    empty = pd.DataFrame(columns=[*LABELS, "pano_x", "pano_y"])
    table = pd.concat([table for table in tables if len(table)] or [empty], ignore_index=True)
    first = [name for name in LABELS if name in table]
    return table[[*first, *table.columns.drop(first)]]


def _write(results: StudyResults, scenes: dict[str, Scene], study: Study, runner: Runner) -> None:
    folders = {name: study.location_folder(name, Path()).as_posix() for name in scenes}
    drawable = replace(results, name="", problems=[], methods="", provenance={})
    jobs = {
        f"figures, part {part + 1}": Job(outputs.draw, (drawable, part), writes=True)
        for part in range(outputs.FIGURE_PARTS)
    }
    jobs["tables"] = Job(outputs.write_tables, (results, scenes, folders), writes=True)
    written = runner.run("Writing tables and figures", jobs)
    if "tables" not in written:
        raise InputError(f"the tables were not written: {runner.problems[-1].message}")
    drawn = {name: figure for done in written.values() for name, figure in (done.value or {}).items()}
    # If a part failed, the report names it, and draws all of its figures itself.
    page = replace(results, problems=grouped(runner.problems)), drawn if len(written) == len(jobs) else None
    written |= runner.run("Writing the report", {"report": Job(outputs.write_page, page, writes=True)})
    for done in written.values():
        runner.keep(done.files)
