"""From a study's recordings to one table of corrected fixations, and a row on each recording."""

import logging
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from etgtools.corrections import Corrections
from etgtools.engine.cache import JobResult
from etgtools.engine.jobs import Job
from etgtools.engine.runner import Stage
from etgtools.exports import bids_stems
from etgtools.files.names import recording_folder
from etgtools.mapping.track_file import TRACK_FILE
from etgtools.problems import Problem
from etgtools.study.context import Run
from etgtools.study.definition import RecordingEntry, Study
from etgtools.study.inspection import Inspection, inspect_recording, mixed_up, videos_called
from etgtools.study.jobs.exporting import export_location
from etgtools.study.jobs.locating import WholeExport, locate
from etgtools.study.jobs.recordings import MappedRecording, correct, map_and_measure
from etgtools.study.methods import recordings as sentences
from gazemodel.fixations import LABEL_COLUMNS, STATUSES
from gazemodel.scene import Scene
from gazemodel.scene.consensus import consensus_scene

MS_PER_MIN = 60_000
SAME_WIDTH_SHARE = 0.03
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recordings:
    """`table` has every recording; the other tables have the included ones. `exporting` is under way."""

    table: pd.DataFrame
    fixations: list[pd.DataFrame]
    audit: pd.DataFrame
    scenes: dict[str, Scene]
    exporting: Stage | None


def process_recordings(run: Run) -> Recordings:
    """The run's study holds only the locations whose panorama can be read."""
    finished, rows, fixations, audits, saved = _correct(run, _map(run)), [], [], [], {}
    scenes: dict[str, dict[str, Scene]] = defaultdict(dict)
    for entry in run.study.recordings:
        if (name := entry.name) not in finished:
            rows.append(_labels(entry) | _why_absent(run.study, entry, run.problems))
            continue
        mapped = finished[name].value
        run.problems.add("warning", f"recording {name}", *mapped.findings.warnings)
        rows.append(_labels(entry) | _judged(run, name, mapped) | _figures(mapped))
        run.runner.keep(finished[name].files, recording_folder(name))
        for location, scene in mapped.scenes.items():
            scenes[location][name] = scene
        if rows[-1]["status"] == "included":
            fixations.append(_labelled(mapped, entry))
            audits.append(mapped.audit)
            saved[name] = finished[name].files
    table = _tidy(pd.DataFrame(rows, columns=None if rows else [*LABEL_COLUMNS, "status", "reason"]))
    table, exporting = _export(run, table, saved) if saved else (table, None)
    walks = {entry.name for entry in run.study.recordings if entry.is_walk}
    agreed = {location: _consensus(location, each, walks, run.problems) for location, each in scenes.items()}
    audit = pd.concat(audits or [pd.DataFrame()], ignore_index=True)
    run.methods.withheld |= {f"({e.exclude})": "(reason withheld)" for e in run.study.recordings if e.exclude}
    run.methods.add(sentences.inclusion(run.study, table) if rows else ())
    if saved:
        included, detections = (
            table[table["status"] == "included"],
            [finished[n].value.detection for n in saved],
        )
        run.methods.add(sentences.mapping(included, run.settings.mapping, detections, audit))
    return Recordings(table, fixations, audit, agreed, exporting)


def _map(run: Run) -> dict[str, JobResult]:
    entries = {entry.name: entry for entry in run.study.wanted_recordings}
    plans, usable = run.settings.plans, {}
    jobs = {name: Job(inspect_recording, plans[name]) for name in entries}
    for name, found in run.values("Reading recordings", jobs, "recording").items():
        run.problems += found.problems(f"recording {name}")
        if not found.faults and set(entries[name].locations) <= run.study.locations.keys():
            usable[name] = found
    # Before the long work, so that nobody waits all night to hear of a misspelt path.
    if failed := dict.fromkeys(problem.subject for problem in run.problems if problem.severity == "error"):
        log.info("Going on despite errors in %s. `etg check` gives the causes now.", ", ".join(failed))
    # Nothing about trials, events or corrections enters these, so changing those never repeats them.
    jobs = {
        name: Job(locate, plan.video, plan.locating, usable[name].camera, WholeExport(plan), portable=True)
        for name, plan in plans.items()
        if name in usable
    }
    longest_first = sorted(jobs, key=lambda name: -usable[name].duration_ms)  # Workers then end together.
    located = run.runner.run("Locating videos", {name: jobs[name] for name in longest_first}, "recording")
    jobs = {}
    for name in filter(located.get, usable):
        offsets = Corrections(tuple(run.corrections.offsets(name)))
        targets = pd.DataFrame(map(dict, entries[name].calibration_check))
        arguments = str(run.folder / recording_folder(name)), plans[name], located[name].files / TRACK_FILE
        jobs[name] = Job(map_and_measure, *arguments, offsets, targets)
    mapped = run.runner.run("Mapping gaze", jobs, "recording")
    for name, result in list(mapped.items()):
        if problem := _pairing_problem(run.study, entries[name], usable[name], result.value.sync.verdict):
            run.problems.append(problem)
            if problem.severity == "error":
                del mapped[name]
    return mapped


def _correct(run: Run, mapped: dict[str, JobResult]) -> dict[str, JobResult]:
    jobs = {}
    for name, result in mapped.items():
        if (own := run.corrections.of_recording(name)).entries:
            arguments = str(run.folder / recording_folder(name)), run.settings.plans[name], result.files
            jobs[name] = Job(correct, *arguments, result.value, own)
    untouched = {name: result for name, result in mapped.items() if name not in jobs}
    return untouched | run.runner.run("Applying corrections", jobs, "recording")


def _pairing_problem(study: Study, entry: RecordingEntry, found: Inspection, verdict: str) -> Problem | None:
    """Gaze on another's video maps well, so only the export's own word and the sync's verdict tell."""
    doubt, subject = mixed_up(study, entry, found), f"recording {entry.name}"
    if doubt:
        return Problem("error" if verdict in ("unclear", "unrelated") else "warning", subject, doubt)
    is_named = found.is_vendors_pair or videos_called(study, found.named_video) == {entry.video}
    if verdict == "unclear" and not is_named:
        doubt = "eye and head movements do not confirm that the export belongs to the video; check the pair"
    return Problem("warning", subject, doubt) if doubt else None


def _labels(entry: RecordingEntry) -> dict[str, object]:
    return dict(zip(LABEL_COLUMNS, (entry.name, entry.participant, entry.place, entry.task), strict=True))


def _judged(run: Run, name: str, mapped: MappedRecording) -> dict[str, str]:
    """A mapped recording's status and its reason."""
    fault, exclude = run.settings.exclusion.reason(mapped.quality), run.study.quality.exclude
    if fault:
        message = f"left out, as {fault}" if exclude else f"{fault}; kept, as [quality] exclude is false"
        run.problems.add("warning", f"recording {name}", message)
    return {"status": "excluded" if fault and exclude else "included", "reason": fault or ""}


def _why_absent(study: Study, entry: RecordingEntry, problems: list[Problem]) -> dict[str, str]:
    if entry.exclude:
        return {"status": "excluded", "reason": entry.exclude}
    own = [p.message for p in problems if (p.severity, p.subject) == ("error", f"recording {entry.name}")]
    return {
        "status": "failed",
        "reason": study.shortened("; ".join(own)) or "its location's panorama cannot be read",
    }


def _figures(mapped: MappedRecording) -> dict[str, object]:
    counts, sync = mapped.fixations["status"].value_counts(), mapped.sync
    timing = {
        "sync_offset_ms": sync.offset_ms,
        "sync_drift_ms_per_min": sync.drift_ppm * MS_PER_MIN / 1e6,
        "sync_jumps": len(sync.jumps),
    }
    return {
        "fixations": len(mapped.fixations),
        **{status: counts.get(status, 0) for status in STATUSES},
        "mapped_share": mapped.findings.mapped_share,
        "median_error_deg": mapped.findings.median_error_deg,
        "sync": sync.verdict,
        **(dict.fromkeys(timing) if sync.verdict == "unclear" else timing),
        "gaze_offsets": mapped.findings.gaze_offsets,
        **asdict(mapped.quality),
    }


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    kinds = dict.fromkeys(table.columns, "float") | dict.fromkeys(
        [*LABEL_COLUMNS, "status", "reason", "sync"], "str"
    )
    kinds |= dict.fromkeys(["fixations", "samples", "sync_jumps", "gaze_offsets", *STATUSES], "Int64")
    return table.astype({name: kinds[name] for name in table})


def _labelled(mapped: MappedRecording, entry: RecordingEntry) -> pd.DataFrame:
    trial = {"target": entry.target, "condition": entry.condition, "response_ms": entry.response_ms}
    given = {name: value for name, value in (_labels(entry) | trial).items() if value is not None}
    if entry.is_walk:
        del given["location"]
    fixations, start_ms = mapped.fixations, entry.start_ms or 0.0
    end_ms = min(entry.end_ms or float("inf"), start_ms + mapped.quality.duration_ms)
    table = fixations.assign(**given, trial_start_ms=start_ms, trial_end_ms=end_ms)
    if "correction" not in table:
        table.insert(len(fixations.columns), "correction", "")
    return table


def _export(run: Run, table: pd.DataFrame, saved: dict[str, Path]) -> tuple[pd.DataFrame, Stage]:
    """Start to export the included recordings, and add each one's place in the BIDS data set to the table."""
    table = table.assign(bids_stem=bids_stems(table).where(table["recording"].isin(saved)))
    chosen = defaultdict(list)
    for row in table.dropna(subset="bids_stem").itertuples():
        for number, location in enumerate(run.settings.plans[row.recording].pictures):
            chosen[location].append(
                (saved[row.recording], row.recording, row.participant, None if number else row.bids_stem)
            )
    jobs = {
        name: Job(export_location, name, run.study.locations[name].panorama, own)
        for name, own in chosen.items()
    }
    return table, run.start("Exporting", jobs)


def _consensus(location: str, scenes: dict[str, Scene], walks: set[str], problems: list[Problem]) -> Scene:
    """A walker sees a flat picture at every size, so that its width differs is no fault."""
    agreed = consensus_scene(list(scenes.values()))
    dissent = [
        f"{name} ({scene})"
        for name, scene in scenes.items()
        if (scene.projection, scene.wraps) != (agreed.projection, agreed.wraps)
        or (
            abs((scene.width_deg or 1) / (agreed.width_deg or 1) - 1) > SAME_WIDTH_SHARE
            and not (name in walks and scene.is_flat)
        )
    ]
    if dissent:
        message = (
            f"it is taken as {agreed}, but {len(dissent)} of its {len(scenes)} recordings "
            f"disagree: {', '.join(dissent[:5])}; set projection and width_deg in study.toml if you know them"
        )
        problems.append(Problem("warning", f"location {location}", message))
    return agreed
