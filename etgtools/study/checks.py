"""Find everything that is wrong with a study, without running it or writing anything."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from etgtools.corrections import Corrections, load_corrections, recording_corrections_folder
from etgtools.engine.runner import Progress, no_progress
from etgtools.problems import Problem, Problems, Severity
from etgtools.study.definition import Study
from etgtools.study.inspection import (
    Inspection,
    inspect_location,
    inspect_recording,
    mixed_up,
    scene_of_tables,
    table_fixations,
)
from etgtools.study.loading import parse_study, unknown_name
from etgtools.study.participants import study_groups
from etgtools.study.settings import stage_settings

FEWEST_FIXATIONS_PER_S = 2  # People make about three. They are not counted until the gaze is mapped.


def check_study(path: Path | str, progress: Progress = no_progress) -> list[Problem]:
    """Every problem that can be found short of mapping, worst first. Nothing is written.

    `path` is the study's folder or its `study.toml`.

    >>> print(*check_study("sample_data"), sep="\\n")
    """
    study, problems = parse_study(path)
    settings, mistakes = stage_settings(study)
    tabled, faults = table_fixations(study)
    problems += mistakes + faults + trial_problems(study)
    problems += study_groups(study, tabled).problems
    counts = Counter(tabled["location"])
    stored, corrections = Inspection(), Corrections()
    with stored.trying("corrections"):
        corrections = load_corrections(study.corrections_folder)
    problems += stored.problems("corrections") + correction_problems(study, corrections)
    entries = [entry for entry in study.wanted_recordings if entry.name in settings.plans]
    with progress("Checking") as show:
        for number, name in enumerate(study.locations):
            problems += _location_problems(study, name, corrections, tabled)
            show(number / (len(study.locations) + len(entries)))
        for number, entry in enumerate(entries, len(study.locations)):
            found = inspect_recording(settings.plans[entry.name])
            for name in entry.locations:
                counts[name] += round(
                    FEWEST_FIXATIONS_PER_S * found.duration_ms / 1000 / len(entry.locations)
                )
            found.warnings += filter(None, [mixed_up(study, entry, found)])
            problems += found.problems(f"recording {entry.name}")
            show(number / (len(study.locations) + len(entries)))
    for name, count in counts.items():
        if excess := settings.too_many_simulated(count):
            problems.append(Problem("error", f"location {name}", excess))
    return Problems(problems).grouped(study.shortened)


def _location_problems(
    study: Study, name: str, corrections: Corrections, tabled: pd.DataFrame
) -> Iterator[Problem]:
    location, subject = study.locations[name], f"location {name}"
    found, entries = inspect_location(location), [e for e in study.wanted_recordings if name in e.locations]
    has_table = (tabled["location"] == name).any()
    if "panorama" not in found.faults:
        if has_table and not entries:
            with found.trying("projection"):
                scene_of_tables(study, name, tabled)
        shapes, unapplied = corrections.shapes(name, location.panorama)
        found.warnings += unapplied
        regions = found.region_names + [shape.name.strip() for shape in shapes if shape.layer == "region"]
        for entry in entries:
            if entry.target and entry.target not in regions and "regions" not in found.faults:
                cause = unknown_name("region", entry.target, regions) if regions else "there are no regions"
                severity: Severity = "error" if regions else "warning"
                yield Problem(severity, f"recording {entry.name}", f"target: {cause}")
        if not (location.mask or any(shape.layer == "text" for shape in shapes)):
            yield Problem("note", subject, "without a text mask it will have no hit rates")
    if not (entries or has_table):
        yield Problem("note", subject, "no recording or table belongs to it")
    yield from found.problems(subject)


def trial_problems(study: Study) -> list[Problem]:
    found = [
        Problem("warning", f"recording {one.name}", f"left out: {one.exclude}") for one in study.lost_trials
    ]
    if lines := study._stray_trial_lines:
        shown = ", ".join(map(str, lines[:20])) + ", ..." * (len(lines) > 20)
        found.append(Problem("warning", "trials", f"no recording fits the sheet's line {shown}"))
    return found


def correction_problems(study: Study, corrections: Corrections) -> list[Problem]:
    """Manual work that a run would not apply."""
    messages = corrections.strays([entry.name for entry in study.recordings], study.locations)
    messages += [
        f"{folder}: these were made outside the study, and are not applied; review the study itself"
        for folder in dict.fromkeys(recording_corrections_folder(entry.gaze) for entry in study.recordings)
        if folder.is_dir()
    ]
    return [Problem("warning", "corrections", message) for message in messages]
