"""From a study's recordings to one table of corrected fixations, and a row on each recording."""

from collections import defaultdict
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import median_low, mode

import pandas as pd

from etgtools.events import ExclusionRule
from etgtools.exports import bids_stems
from etgtools.mapping import MappingSettings
from etgtools.mapping.result import TRACK_FILE
from etgtools.review.corrections import Corrections
from etgtools.study import recording_jobs
from etgtools.study.cache import Done
from etgtools.study.definition import RecordingEntry, Study
from etgtools.study.inspection import Gaze, Inspection, inspect_recording, mixed_up, videos_called
from etgtools.study.jobs import Job
from etgtools.study.problems import Problem
from etgtools.study.recording_jobs import Exported, Mapped, MappingPlan
from etgtools.study.runner import Runner
from etgtools.study.settings import Settings, mapping_settings
from gazemodel.scene import Scene

STATUSES = ["matched", "bridged", "corrected", "outside", "not_located"]
LABELS = ["recording", "participant", "location", "task"]
MS_PER_MIN = 60_000
SAME_WIDTH_SHARE = 0.03


@dataclass(frozen=True)
class Recordings:
    """`table` has every recording; the other tables have the included ones."""

    table: pd.DataFrame
    fixations: list[pd.DataFrame]
    audit: pd.DataFrame
    scenes: dict[str, Scene]


def inspection_job(entry: RecordingEntry, settings: Settings) -> Job:
    return Job(inspect_recording, (entry.video, Gaze.of(entry, settings.reading[entry.name])))


def locating_job(study: Study, entry: RecordingEntry, settings: Settings, found: Inspection) -> Job:
    """Nothing about gaze, events or corrections enters it, so changing those never repeats it."""
    asked = mapping_settings(study, entry, settings)
    needed = MappingSettings(asked.projection, asked.width_deg, asked.matcher, threads=asked.threads)
    arguments = entry.video, study.locations[entry.location].panorama, found.camera, needed
    return Job(recording_jobs.locate, arguments, writes=True, portable=True)


def mapping_job(
    study: Study,
    entry: RecordingEntry,
    settings: Settings,
    found: Inspection,
    located: Done,
    corrections: Corrections,
) -> Job:
    assert found.frame_size_px
    plan = MappingPlan(
        entry.name,
        located.files / TRACK_FILE,
        str(entry.video),
        str(study.locations[entry.location].panorama),
        found.frame_size_px,
        Gaze.of(entry, settings.reading[entry.name]),
        Corrections(tuple(corrections.offsets(entry.name))),
        entry.calibration_check,
        mapping_settings(study, entry, settings),
        settings.events,
    )
    return Job(recording_jobs.map_and_measure, (plan,), writes=True)


def process_recordings(
    study: Study, settings: Settings, corrections: Corrections, runner: Runner
) -> Recordings:
    """`study` holds only the locations whose panorama can be read."""
    entries = {entry.name: entry for entry in study.wanted_recordings}
    mapped = _map(study, entries, settings, corrections, runner)
    jobs = {
        name: Job(
            recording_jobs.correct,
            (
                done.files,
                name,
                Gaze.of(entries[name], settings.reading[name]),
                study.locations[entries[name].location].panorama,
                own,
            ),
            True,
        )
        for name, done in mapped.items()
        if (own := corrections.of_recording(name)).entries
    }
    corrected = runner.run("Applying corrections", jobs, "recording")
    rows, fixations, audits, saved = [], [], [], {}
    scenes: dict[str, dict[str, Scene]] = defaultdict(dict)
    for entry in study.recordings:
        name = entry.name
        if name not in mapped or (name in jobs and name not in corrected):
            rows.append(_labels(entry) | _why_absent(study, entry, runner.problems))
            continue
        result, final = mapped[name].value, corrected.get(name, mapped[name])
        verdict, warnings = _judged(result, settings.exclusion, study.quality.exclude)
        warnings += final.value.problems if name in corrected else []
        runner.problems += [Problem("warning", f"recording {name}", message) for message in warnings]
        offset_count = final.value.offset_count if name in corrected else 0
        rows.append(_labels(entry) | verdict | _figures(result, final.value.fixations, offset_count))
        runner.keep(final.files, study.mapping_folder(name, Path()))
        scenes[entry.location][name] = result.scene
        if verdict["status"] == "included":
            fixations.append(_labelled(final.value.fixations, entry))
            audits += [final.value.audit] if name in corrected else []
            saved[name] = final.files
    table = _tidy(pd.DataFrame(rows, columns=None if rows else [*LABELS, "status", "reason"]))
    if saved:
        table = _export(study, table, saved, runner)
    agreed = {location: _consensus(location, each, runner.problems) for location, each in scenes.items()}
    return Recordings(table, fixations, pd.concat(audits or [pd.DataFrame()], ignore_index=True), agreed)


def _map(
    study: Study,
    entries: dict[str, RecordingEntry],
    settings: Settings,
    corrections: Corrections,
    runner: Runner,
) -> dict[str, Done]:
    jobs = {name: inspection_job(entry, settings) for name, entry in entries.items()}
    usable = {}
    for name, done in runner.run("Reading recordings", jobs, "recording").items():
        runner.problems += done.value.problems(f"recording {name}")
        if not done.value.faults and entries[name].location in study.locations:
            usable[name] = done.value
    runner.announce_errors()
    jobs = {name: locating_job(study, entries[name], settings, found) for name, found in usable.items()}
    located = runner.run("Locating videos", jobs, "recording")
    jobs = {
        name: mapping_job(study, entries[name], settings, usable[name], done, corrections)
        for name, done in located.items()
    }
    mapped = runner.run("Mapping gaze", jobs, "recording")
    for name, done in list(mapped.items()):
        if problem := _pairing_problem(study, entries[name], usable[name], done.value):
            runner.problems.append(problem)
            if problem.severity == "error":
                del mapped[name]
    return mapped


def _pairing_problem(
    study: Study, entry: RecordingEntry, found: Inspection, mapped: Mapped
) -> Problem | None:
    """Gaze on another's video maps well, so only the export's own word and the eye's counter-turn tell."""
    doubt, subject = mixed_up(study, entry, found), f"recording {entry.name}"
    verdict = mapped.summary["sync"]["verdict"]
    if doubt:
        return Problem("error" if verdict in ("unclear", "unrelated") else "warning", subject, doubt)
    if verdict == "unclear" and videos_called(study, found.named_video) != {entry.video}:
        message = (
            "its eye and head movements do not confirm that the export belongs to the video; check the pair"
        )
        return Problem("warning", subject, message)
    return None


def _labels(entry: RecordingEntry) -> dict[str, object]:
    return dict(zip(LABELS, (entry.name, entry.participant, entry.location, entry.task), strict=True))


def _judged(mapped: Mapped, rule: ExclusionRule, exclude: bool) -> tuple[dict[str, str], list[str]]:
    """A mapped recording's status and its reason, and the warnings about it."""
    fault = rule.reason(mapped.quality)
    if fault and exclude:
        return {"status": "excluded", "reason": fault}, [*mapped.warnings, f"left out, as {fault}"]
    flagged = [f"{fault}; kept, as [quality] exclude is false"] if fault else []
    return {"status": "included", "reason": fault or ""}, mapped.warnings + flagged


def _why_absent(study: Study, entry: RecordingEntry, problems: list[Problem]) -> dict[str, str]:
    if entry.exclude:
        return {"status": "excluded", "reason": entry.exclude}
    own = [p.message for p in problems if (p.severity, p.subject) == ("error", f"recording {entry.name}")]
    return {
        "status": "failed",
        "reason": study.shortened("; ".join(own)) or "its location's panorama cannot be read",
    }


def _figures(mapped: Mapped, fixations: pd.DataFrame, gaze_offsets: int) -> dict[str, object]:
    counts, summary = fixations["status"].value_counts(), mapped.summary
    sync = summary["sync"]
    timing = {
        "sync_offset_ms": sync["offset_ms"],
        "sync_drift_ms_per_min": sync["drift_ppm"] * MS_PER_MIN / 1e6,
        "sync_jumps": len(sync["jumps"]),
    }
    return {
        "fixations": len(fixations),
        **{status: counts.get(status, 0) for status in STATUSES},
        "mapped_share": summary["mapped_share"],
        "median_error_deg": summary["median_error_deg"],
        "sync": sync["verdict"],
        **(dict.fromkeys(timing) if sync["verdict"] == "unclear" else timing),
        "gaze_offsets": gaze_offsets,
        **asdict(mapped.quality),
    }


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    kinds = dict.fromkeys(table.columns, "float") | dict.fromkeys(
        [*LABELS, "status", "reason", "sync"], "str"
    )
    kinds |= dict.fromkeys(["fixations", "samples", "sync_jumps", "gaze_offsets", *STATUSES], "Int64")
    return table.astype({name: kinds[name] for name in table})


def _labelled(fixations: pd.DataFrame, entry: RecordingEntry) -> pd.DataFrame:
    trial = {"target": entry.target, "condition": entry.condition, "response_ms": entry.response_ms}
    given = {name: value for name, value in (_labels(entry) | trial).items() if value is not None}
    table = fixations.assign(**given, trial_start_ms=entry.start_ms or 0.0)
    if "correction" not in table:
        table.insert(len(fixations.columns), "correction", "")
    return table


def _export(study: Study, table: pd.DataFrame, saved: dict[str, Path], runner: Runner) -> pd.DataFrame:
    """Export the included recordings, and add each one's place in the BIDS data set to the table."""
    table = table.assign(bids_stem=bids_stems(table).where(table["recording"].isin(saved)))
    jobs = {}
    for location, rows in table.dropna(subset="bids_stem").groupby("location", sort=False):
        chosen = [
            Exported(r.recording, r.participant, saved[r.recording], r.bids_stem) for r in rows.itertuples()
        ]
        jobs[location] = Job(
            recording_jobs.export_location, (location, study.locations[location].panorama, chosen), True
        )
    for done in runner.run("Exporting", jobs, "location").values():
        runner.keep(done.files, Path("exports"))
    return table


def consensus_scene(scenes: list[Scene]) -> Scene:
    """The commonest projection, with the median width and horizon of the recordings that found it."""
    projection = mode(scene.projection for scene in scenes)
    agreeing = [scene for scene in scenes if scene.projection == projection]
    widths_deg = [scene.width_deg for scene in agreeing if scene.width_deg]
    return replace(
        agreeing[0],
        width_deg=median_low(widths_deg) if widths_deg else None,
        horizon_offset_px=median_low(scene.horizon_offset_px for scene in agreeing),
    )


def _consensus(location: str, scenes: dict[str, Scene], problems: list[Problem]) -> Scene:
    agreed = consensus_scene(list(scenes.values()))
    dissent = [
        f"{name} ({_described(scene)})"
        for name, scene in scenes.items()
        if (scene.projection, scene.wraps) != (agreed.projection, agreed.wraps)
        or abs((scene.width_deg or 1) / (agreed.width_deg or 1) - 1) > SAME_WIDTH_SHARE
    ]
    if dissent:
        message = (
            f"it is taken as {_described(agreed)}, but {len(dissent)} of its {len(scenes)} recordings "
            f"disagree: {', '.join(dissent[:5])}; set projection and width_deg in study.toml if you know them"
        )
        problems.append(Problem("warning", f"location {location}", message))
    return agreed


def _described(scene: Scene) -> str:
    return f"{scene.projection}, {scene.width_deg:.0f} degrees wide" if scene.width_deg else scene.projection
