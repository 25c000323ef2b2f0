"""Read a `study.toml`, finding all of its mistakes in one go."""

import difflib
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from etgtools.mapping.settings import MOST_PICTURES
from etgtools.problems import Problem, refuse
from etgtools.study.definition import FORMAT_VERSION, STUDY_FILE, RecordingEntry, Study
from gazemodel.errors import InputError
from gazemodel.fixations import OVERALL

MAX_STUDY_BYTES = 20_000_000
DROPPED = None  # Holds a list entry's place, so that the later ones keep their numbers. TOML has no null.
Place = tuple[str | int, ...]


def load_study(path: Path | str, **instead: Any) -> Study:
    """Load a study from its folder or its `study.toml`. Files are opened only to find its `[trials]`.

    Keywords such as `seed` replace top-level keys of the file, unless they are None.
    """
    study, problems = parse_study(path, **instead)
    refuse(problems)
    return study


def parse_study(path: Path | str, **instead: Any) -> tuple[Study, list[Problem]]:
    """As much of a study as makes sense, and what is wrong with the rest."""
    path = Path(path)
    file = path if path.name == STUDY_FILE else path / STUDY_FILE
    content = _read_toml(file) | {key: value for key, value in instead.items() if value is not None}
    folder = file.parent.resolve()
    mistakes = [f"folder: {unknown_name('key', 'folder', [])}"] if "folder" in content else []
    while True:
        try:
            study = Study.model_validate(
                {"name": folder.name or "study"} | content | {"folder": folder}, context={"folder": folder}
            )
            break
        except ValidationError as invalid:
            # Each mistake is mended or dropped, so that the ones behind it come to light.
            errors = [error for error in invalid.errors() if error["input"] is not DROPPED]
            misspelt = [error for error in errors if error["type"] == "extra_forbidden"]
            mistakes += [_mend(content, dict(error)) for error in misspelt or errors]
            if not errors:
                content = _without_dropped(content)
    if study.trials:
        from etgtools.study.trials import with_trials

        study, unclear = with_trials(study, study.trials)
        mistakes += unclear
    mistakes += [*_mismatched_names(study), *_used_twice(study)]
    if not (mistakes or study.wanted_recordings or study.fixation_tables):
        mistakes += [f"recording {one.name}: {one.exclude}" for one in study.lost_trials]
        mistakes.append("there is nothing to run; add [[recordings]] or [[fixation_tables]]")
    return study, [Problem("error", str(file), mistake) for mistake in mistakes]


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that a name is unknown, and what was probably meant."""
    known = list(known)
    if meant := _closest(name, known):
        return f"unknown {kind} {name!r}; did you mean {meant!r}?"
    return f"unknown {kind} {name!r}; " + (f"use one of {', '.join(known[:20])}" if known else "remove it")


def _closest(name: str, known: list[str]) -> str | None:
    by_lower_case = {option.lower(): option for option in known}
    found = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[found[0]] if found else None


def _read_toml(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise InputError(f"{file}: no such file; name a study's folder, or make the file with `etg init`")
    if file.stat().st_size > MAX_STUDY_BYTES:
        raise InputError(
            f"{file}: the file is over the limit of {MAX_STUDY_BYTES // 10**6} MB; split the study"
        )
    try:
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{file}: not UTF-8 text; save it with the UTF-8 encoding") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{file}: not valid TOML ({error}); put text in straight quotes, write paths with / "
            "and decimals with a point"
        ) from error
    version = content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{file}: format_version {version} comes from a newer etgtools; upgrade etgtools")
    return content


def _mend(content: dict[str, Any], error: dict[str, Any]) -> str:
    """Take one mistake out of the content, and describe it."""
    place: Place = error["loc"][:-1] if error["loc"][-1] == "[key]" else error["loc"]
    if error["type"] == "extra_forbidden":
        table, key = _at(content, place[:-1]), str(place[-1])
        known = [name for name in _section_at(place[:-1]).model_fields if name != "folder"]
        value = table.pop(key)
        if meant := _closest(key, known):
            table.setdefault(meant, value)
        return _described(place[:-1], unknown_name("key", key, known))
    if error["type"] == "missing":
        _drop(content, place[:-1])
        return _described(place[:-1], f"{place[-1]!r} is missing; add it")
    _drop(content, place)
    cause = error["msg"].removeprefix("Value error, ")
    if error["type"] == "tuple_type" and isinstance(error["input"], dict):
        cause = f"write its heading in double brackets, as [[{place[-1]}]]"
    given = "" if isinstance(error["input"], dict | list) else f" (it is {error['input']!r})"
    return _described(place, cause[0].lower() + cause[1:].replace("tuple", "list") + given)


def _at(content: Any, place: Place) -> Any:
    for step in place:
        content = content[step]
    return content


def _drop(content: dict[str, Any], place: Place) -> None:
    """Remove a key or blank an entry, unless an earlier mistake has taken it already."""
    with suppress(LookupError, TypeError):
        parent = _at(content, place[:-1])
        if isinstance(parent, list):
            parent[int(place[-1])] = DROPPED
        else:
            del parent[place[-1]]


def _without_dropped(content: Any) -> Any:
    if isinstance(content, dict):
        return {key: _without_dropped(value) for key, value in content.items()}
    if isinstance(content, list):
        return [_without_dropped(entry) for entry in content if entry is not DROPPED]
    return content


def _section_at(place: Place) -> type[BaseModel]:
    kind: Any = Study
    for step in place:
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            kind = kind.model_fields[str(step)].annotation
            kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
        else:
            kind = get_args(kind)[0 if isinstance(step, int) else 1]
    return kind


def _described(place: Place, mistake: str) -> str:
    steps = "".join(f" no. {step + 1}" if isinstance(step, int) else f", {step}" for step in place)
    return f"{steps[2:]}: {mistake}" if place else mistake


def _mismatched_names(study: Study) -> Iterator[str]:
    for kind, names in (("recordings", [r.name for r in study.recordings]), ("locations", study.locations)):
        # Names become file names, and Windows and macOS ignore letter case in those.
        counts = Counter(unicodedata.normalize("NFC", name).casefold() for name in names)
        for name, count in counts.items():
            if count > 1:
                yield f"{count} {kind} are called {name!r}, ignoring letter case; give each a name of its own"
    if OVERALL in map(str.lower, study.locations):
        yield f"a location cannot be called {OVERALL!r}, which stands for all of them; rename it"
    for entry in study.recordings:
        for name in (name for name in entry.locations if name not in study.locations):
            yield f"recording {entry.name}: {unknown_name('location', name, study.locations)}"
        if len(entry.locations) > MOST_PICTURES:
            yield f"recording {entry.name}: it has over {MOST_PICTURES} locations; cut the walk into trials"
    for table in study.fixation_tables:
        if table.location and table.location not in study.locations:
            yield f"table {table.file.name}: {unknown_name('location', table.location, study.locations)}"


def _used_twice(study: Study) -> Iterator[str]:
    """An entry that was copied but not edited would count one person's gaze as two people's."""
    latest: dict[tuple[Path, str], RecordingEntry] = {}
    for entry in sorted(study.wanted_recordings, key=lambda entry: entry.start_ms or 0):
        earlier = latest.get(key := (entry.gaze, repr(entry.read)))
        if earlier and (earlier.end_ms is None or earlier.end_ms > (entry.start_ms or 0)):
            yield (
                f"recordings {earlier.name} and {entry.name} use the same gaze, {entry.gaze.name}; "
                "correct the file name, or give them start_ms and end_ms that do not overlap"
            )
        latest[key] = entry
