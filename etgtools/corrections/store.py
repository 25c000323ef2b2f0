"""The folder of corrections: one small file for each action, written once and never changed.

No writer touches another's file, so neither a crash nor a second reviewer can lose earlier work.
"""

import json
import re
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from etgtools.corrections.entries import Entry
from etgtools.files.writing import write_json
from gazemodel.errors import InputError

FORMAT_VERSION = 2  # It adds to version 1 only, so those files are read as they are.
ACTION_FILE = re.compile(r"(\d+)-.*\.json")


@dataclass(frozen=True)
class Action:
    """One step of a reviewer. Undoing names an earlier action; redoing undoes the undoing."""

    id: str
    entries: tuple[Entry, ...] = ()
    undoes: str | None = None
    made: str = ""


class Store:
    """Reads and adds to a folder of corrections, which need not exist yet.

    Each step is one JSON file, which is on disk before the page says "Saved" and is never changed afterwards:

    ```json
      {"format_version": 2, "made": "2027-01-02T09:14:03+00:00", "entries": [
        {"kind": "fixation", "recording": "P01_high_street_free", "start_ms": 4216.7, "end_ms": 4483.3,
         "verdict": "moved", "pano_x": 2507.1, "pano_y": 1124.6,
         "panorama": "9f2c41d07be35a18", "offset_deg": [0.0, 0.0],
         "gaze": [[3683.3, 301.2, 260.4], [7366.7, 355.0, 231.9], [11050.0, 288.6, 247.5]]}]}
    ```

    `kind` is `fixation` or `audit` (an `Answer`), `offset` (an `Offset`) or `shape` (a `Shape`). `panorama`
    is the start of the picture's SHA-256. `gaze` holds three samples, by which the same gaze is recognised
    after it is exported again. An undo is a file whose `undoes` names another. Version 2 adds `label`,
    `anchor`, `drafted`, the verdicts `occluded` and `withdrawn`, and the layer `blur` to version 1.
    """

    def __init__(self, folder: Path | str) -> None:
        self.folder = Path(folder)
        self._read: dict[str, Action] = {}

    def actions(self) -> list[Action]:
        """Oldest first, including what others have added since the last call."""
        names = [name for _, name in self._numbered_names()]
        for name in names:
            if name not in self._read:
                self._read[name] = _read_action(self.folder / name)
        return [self._read[name] for name in names]

    def add(self, entries: Iterable[Entry] = (), undoes: str | None = None) -> Action:
        """Return only once the action is on disk."""
        number = 1 + max((number for number, _ in self._numbered_names()), default=0)
        action = Action(f"{number:06d}-{secrets.token_hex(4)}", tuple(entries), undoes)
        content: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "made": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        if undoes:
            content["undoes"] = undoes
        content["entries"] = [
            {key: value for key, value in asdict(entry).items() if value is not None}
            for entry in action.entries
        ]
        write_json(self.folder / f"{action.id}.json", content)
        return action

    def _numbered_names(self) -> list[tuple[int, str]]:
        paths = self.folder.iterdir() if self.folder.exists() else ()
        return sorted((int(found[1]), found[0]) for p in paths if (found := ACTION_FILE.fullmatch(p.name)))


def in_force(actions: list[Action]) -> list[Action]:
    """The actions that nothing undoes, oldest first."""
    undone: set[str | None] = set()
    standing = []
    for action in reversed(actions):
        if action.id not in undone:
            undone.add(action.undoes)
            standing.append(action)
    return standing[::-1]


def parse_entries(stored: Any) -> tuple[Entry, ...]:
    """Check a list of entries from JSON; a `ValueError` names the first fault."""
    from pydantic import ValidationError

    try:
        return tuple(_entries_adapter().validate_python(stored))
    except ValidationError as error:
        fault = error.errors()[0]
        field = "".join(f"{part}: " for part in fault["loc"][2:3])
        raise ValueError(field + fault["msg"].removeprefix("Value error, ")) from error


@cache
def _entries_adapter() -> Any:
    # Imported late: most runs have no corrections to check.
    from pydantic import Field, TypeAdapter

    return TypeAdapter(list[Annotated[Entry, Field(discriminator="kind")]])


def _read_action(path: Path) -> Action:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: this correction comes from a newer etgtools; upgrade to read it")
        undoes = stored.get("undoes")
        return Action(
            path.stem, parse_entries(stored["entries"]), undoes and str(undoes), str(stored.get("made", ""))
        )
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path}: not a usable correction ({cause}); repair the file, or move it out of its folder"
        ) from error
