"""The stages of a run, in order, from the inputs to the files to publish."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from etgtools.corrections import load_corrections
from etgtools.engine.jobs import Job
from etgtools.engine.runner import Runner
from etgtools.files.names import location_folder
from etgtools.problems import Problems, refuse
from etgtools.report.tables import counted
from etgtools.results import StudyResults, write_results
from etgtools.study.checks import correction_problems, trial_problems
from etgtools.study.context import Run
from etgtools.study.definition import Study
from etgtools.study.inspection import Inspection, inspect_location, scene_of_tables, table_fixations
from etgtools.study.jobs import reporting
from etgtools.study.jobs.masks import MASK_FILE
from etgtools.study.location_stages import LocationStages
from etgtools.study.participants import study_groups
from etgtools.study.provenance import provenance
from etgtools.study.recording_stages import process_recordings
from etgtools.study.settings import stage_settings
from etgtools.study.trial_stages import compare_groups
from gazemodel.errors import InputError
from gazemodel.fixations import LABEL_COLUMNS, POSITION_COLUMNS
from gazemodel.scene import Scene

FIGURE_PARTS = 8


def compute(
    study: Study, runner: Runner, folder: Path, problems: Problems, inputs: dict[str, str]
) -> StudyResults:
    """Run every stage. `inputs` has the digest of each input file, for the record."""
    settings, mistakes = stage_settings(study)
    refuse(mistakes)
    run = Run(study, settings, load_corrections(study.corrections_folder), runner, folder, problems)
    tabled, faults = table_fixations(study)
    problems += correction_problems(study, run.corrections) + faults + trial_problems(study)
    groups = study_groups(study, tabled)
    problems += groups.problems
    run.study = _with_usable_files(run)
    recordings = process_recordings(run)
    of_tables = _scenes_of_tables(run, tabled, recordings.scenes)
    scenes = recordings.scenes | of_tables
    tables = [*recordings.fixations, tabled[tabled["location"].isin(of_tables)]]
    results = StudyResults(
        study.name, recordings=recordings.table, fixations=groups.with_trial_labels(_joined(tables))
    )
    if len(recordings.audit):
        results.analyses["audit"] = recordings.audit
    seen = set(results.fixations["location"])
    for name in (name for name in run.study.locations if name not in seen):
        problems.add("note", f"location {name}", "it has no fixations, so it is left out")
    measuring = LocationStages(run, results, scenes).analyse() if seen else None
    if recordings.exporting:
        for exported in runner.finish(recordings.exporting).values():
            runner.keep(exported.files, "exports")
    compare_groups(run, results, groups, measuring)
    results.problems = problems.grouped(study.shortened)
    results.provenance = provenance(study, settings, inputs)
    results.provenance["participant_columns"] = list(groups.sheet.columns[1:])
    people = counted(results.fixations["participant"].nunique(), "participant")
    subject = f"{people} at {counted(len(results.locations), 'location')}"
    results.methods, results.anonymous_methods = (
        run.methods.paragraph(subject, flag) for flag in (False, True)
    )
    _write(run, results, scenes)
    return results


def _with_usable_files(run: Run) -> Study:
    """The study without the pictures, masks and regions that cannot be read."""
    jobs, locations = (
        {name: Job(inspect_location, files) for name, files in run.study.locations.items()},
        {},
    )
    for name, found in run.values("Reading pictures", jobs).items():
        run.problems += found.problems(f"location {name}")
        if "panorama" not in found.faults:
            locations[name] = run.study.locations[name].model_copy(update=dict.fromkeys(found.faults))
    return run.study.model_copy(update={"locations": locations})


def _scenes_of_tables(run: Run, tabled: pd.DataFrame, known: dict[str, Scene]) -> dict[str, Scene]:
    scenes = {}
    for name in filter(run.study.locations.get, tabled["location"].unique()):
        with (found := Inspection()).trying("panorama"):
            scenes[name] = scene_of_tables(run.study, name, tabled, known.get(name))
            if not (name in known or run.study.stated_geometry(name)[0]):
                run.problems.add("note", f"location {name}", f"its picture is taken as {scenes[name]}")
        run.problems += found.problems(f"location {name}")
    return scenes


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    empty = pd.DataFrame(columns=[*LABEL_COLUMNS, *POSITION_COLUMNS])
    table = pd.concat([table for table in tables if len(table)] or [empty], ignore_index=True)
    first = [name for name in LABEL_COLUMNS if name in table]
    return table[[*first, *table.columns.drop(first)]]


def _write(run: Run, results: StudyResults, scenes: dict[str, Scene]) -> None:
    runner = run.runner
    drawable = runner.cache.fingerprints.digested(
        replace(results, name="", problems=[], methods="", anonymous_methods="", provenance={})
    )
    jobs = {
        f"figures, part {part + 1}": Job(reporting.draw_sections, drawable, part, FIGURE_PARTS)
        for part in range(FIGURE_PARTS)
    }
    drawn_masks = {name: f"{location_folder(name)}/{MASK_FILE}" for name in results.locations}
    masks = {name: file for name, file in drawn_masks.items() if file in runner.outputs}
    jobs["tables"] = Job(write_results, results, scenes, str(run.folder), masks)
    written = runner.run("Writing tables and figures", jobs)
    if "tables" not in written:
        raise InputError(f"the tables were not written: {run.problems[-1].message}")
    # If a part failed, the report names it, and draws its figures itself.
    shown = replace(results, problems=run.problems.grouped(run.study.shortened))
    page = Job(reporting.write_report, shown, [part for name, part in written.items() if name != "tables"])
    for part in (written | runner.run("Writing the report", {"report": page})).values():
        runner.keep(part.files)
