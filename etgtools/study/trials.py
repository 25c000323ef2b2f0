"""Cut a study's long recordings into trials, by their markers or by a sheet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from etgtools.files.cells import unmerged
from etgtools.files.headers import listed, name_key
from etgtools.files.tables import TableFile
from etgtools.recordings.trials import LABELS, MarkedTrial, marked_trials
from etgtools.study.definition import LostTrial, RecordingEntry, Study, TrialRules
from etgtools.study.settings import stage_settings
from etgtools.study.stored_markers import StoredMarkers
from gazemodel.errors import InputError

WHOSE, MARKERS, TIMES = ["recording", "participant"], ["start", "end"], ["start_ms", "end_ms", "response_ms"]
Row = dict[str, Any]


def with_trials(study: Study, rules: TrialRules) -> tuple[Study, list[str]]:
    """The study with an entry for each trial, and the mistakes found. Entries with times stay as they are."""
    whole = [entry for entry in study.wanted_recordings if entry.start_ms is None and entry.end_ms is None]
    plans, mistakes, cut = stage_settings(study)[0].plans, [], {}
    try:
        sheet, strays = _rows_by_recording(rules.file, study.recordings) if rules.file else (None, [])
    except InputError as error:
        return study, [f"trials: {error}"]
    stored = StoredMarkers(study)
    for entry in (entry for entry in whole if entry.name in plans):
        rows = None if sheet is None else sheet[entry.name]
        markers = None
        if rows is None or any("start" in row for row in rows):
            try:
                markers = stored.of(plans[entry.name])
            except (InputError, OSError):
                continue  # It fails again, with its cause, when the recordings are read.
        found = _marked(markers, rules) if rows is None else list(_listed(rows, markers))
        try:
            cut[entry.name] = list(_entries(study, entry, found, rules)) or [_without_trials(entry, markers)]
        except ValidationError as invalid:
            first = invalid.errors()[0]
            cause = " ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ").lower()])
            mistakes.append(f"trials of {entry.name}: {cause}")
    entries = tuple(trial for entry in study.recordings for trial in cut.get(entry.name, [entry]))
    study = study.model_copy(update={"recordings": entries})
    study._stray_trial_lines, study._save_markers = strays, stored.save
    return study, mistakes


def _as_row(trial: MarkedTrial, needs_end: bool) -> Row:
    # A marker may come before the first gaze sample, as `recording.begin` does.
    row: Row = {"start_ms": max(0.0, trial.start_ms), "end_ms": trial.end_ms, **trial.labels}
    if trial.end_ms is None and needs_end:
        return row | {"exclude": f"no marker ends the trial that {trial.marker!r} starts"}
    if trial.end_ms is not None and trial.end_ms <= row["start_ms"]:
        return trial.labels | {"exclude": f"there is no gaze in the trial that {trial.marker!r} starts"}
    return row


def _marked(markers: pd.DataFrame | None, rules: TrialRules) -> list[Row]:
    trials = marked_trials(markers, rules.start or "", rules.end, rules.skip)
    return [_as_row(trial, needs_end=bool(rules.end and not rules.duration_ms)) for trial in trials]


def _listed(rows: list[Row], markers: pd.DataFrame | None) -> Iterator[Row]:
    """The second row that names a marker takes its second occurrence."""
    used: Counter[str] = Counter()
    for row in rows:
        own = {key: value for key, value in row.items() if key not in (*WHOSE, *MARKERS)}
        if "start" not in row:
            yield own
            continue
        trials = marked_trials(markers, row["start"], row.get("end"))
        trial = next(iter(trials[used[row["start"]] :]), None)
        used[row["start"]] += 1
        lacking = {"exclude": f"it has no marker {row['start']!r} for this trial"}
        yield (_as_row(trial, needs_end="end" in row) if trial else lacking) | own


def _entries(
    study: Study, whole: RecordingEntry, rows: list[Row], rules: TrialRules
) -> Iterator[RecordingEntry]:
    """Corrections are tied to a trial's name, so that comes from its labels, and a number only if need be."""
    spellings = {name_key(name): name for name in study.locations}
    counts: Counter[str] = Counter()
    for row in rows:
        if "location" in row:
            row["location"] = spellings.get(name_key(row["location"]), row["location"])
        if rules.duration_ms and "start_ms" in row:
            row["end_ms"] = min(row.get("end_ms") or float("inf"), row["start_ms"] + rules.duration_ms)
        labels = [row[key] for key in LABELS if key in row and row[key] != getattr(whole, key, None)]
        moved = whole.name == whole.usual_name and "location" in row
        own = [row[key] for key in LABELS if key in row]
        name = "_".join([whole.participant, *own] if moved else [whole.name, *labels])
        counts[name] += 1
        name += f"_{counts[name]}" if counts[name] > 1 or (name == whole.name and len(rows) > 1) else ""
        keys = {key: value for key, value in row.items() if key != "trial"} | {"name": name}
        yield (LostTrial if "exclude" in row else RecordingEntry).model_validate(dict(whole) | keys)


def _without_trials(entry: RecordingEntry, markers: pd.DataFrame | None) -> LostTrial:
    reason = "the trials sheet has no row for it"
    if markers is not None:
        names = list(markers["name"].unique())
        reason = f"no trial starts at its markers, {listed(names, 6)}" if names else "it has no markers"
    return LostTrial.model_validate(dict(entry) | {"exclude": reason})


def _rows_by_recording(
    path: Path, entries: Sequence[RecordingEntry]
) -> tuple[dict[str, list[Row]], list[int]]:
    """Each recording's rows, and the lines that fit none. A sheet that names nobody holds for all."""
    file = TableFile.open(path)
    table = file.read(TIMES, [*WHOSE, *MARKERS, *LABELS])
    for name in table.columns.intersection(WHOSE):
        table[name] = unmerged(table[name])
    rows: dict[str, list[Row]] = {entry.name: [] for entry in entries}
    strays = []
    for line, cells in table.iterrows():
        row = cells.dropna().to_dict()
        if ("start" in row) == ("start_ms" in row):
            raise InputError(f'{path}: line {line}: give either "start_ms" or, for a marker, "start"')
        owners = _owners(path, line, row, entries) if set(WHOSE) & set(table) else entries
        strays += [line] * (not owners)
        for entry in owners:
            rows[entry.name].append(row)
    return rows, strays


def _owners(path: Path, line: object, row: Row, entries: Sequence[RecordingEntry]) -> list[RecordingEntry]:
    def agreeing(among: Sequence[RecordingEntry], column: str, key: str) -> list[RecordingEntry]:
        return [one for one in among if name_key(getattr(one, key) or "") == name_key(row.get(column, "\0"))]

    if named := agreeing(entries, "recording", "name"):
        return named
    owners = agreeing(entries, "participant", "participant")
    if "task" in row:  # A recording of one task holds no trial of another.
        owners = agreeing(owners, "task", "task") or [one for one in owners if one.task is None]
    owners = agreeing(owners, "location", "location") or owners
    if len(owners) > 1:
        names = listed([one.name for one in owners])
        raise InputError(f'{path}: line {line} fits several recordings; name one of {names} in "recording"')
    return owners
