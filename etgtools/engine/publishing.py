"""The results folder: which files in it are ours, whether they are current, and how new ones arrive."""

import filecmp
import hashlib
import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, field_validator

from etgtools.engine.fingerprints import stamp
from etgtools.files.folders import refuse_leaving, replacing_files, restore_interrupted
from etgtools.files.writing import copy_file, replacing, write_text
from gazemodel.errors import InputError

MANIFEST_FILE, REPORT_FILE, MARKER_FILE = "manifest.json", "report.html", "OUT_OF_DATE.txt"
PREVIOUS_FOLDER, EDITED_FOLDER = "previous", "edited"
MARKER_TEXT = "Out of date: the study has changed since these results were made. `etg run` updates them."
COPIES_AT_ONCE = 8  # Each mostly waits for the disk.
BANNER = f'<p role="alert" style="background:#a00;color:#fff;padding:1em;margin:0">{MARKER_TEXT}</p>'.encode()
ELSEWHERE = "choose another folder for the results as `output`"


class Manifest(BaseModel):
    """The files that the last run wrote, with their stamps and digests, and how it ended.

    `fingerprint` is that of the inputs, and is only set if nothing `failed`. `outcome` is the caller's own.
    """

    format_version: Literal[1]
    fingerprint: str | None = None
    failed: list[str] = []
    outcome: Any = None
    files: dict[str, list[int] | None]
    digests: dict[str, str] = {}
    _inside_the_folder = field_validator("files")(refuse_leaving)


class ResultsFolder:
    """Only files that the manifest lists are ever replaced or deleted, and never an input."""

    def __init__(self, path: Path, inputs: Collection[Path]) -> None:
        self.path, self._inputs = path, {file.resolve() for file in inputs}
        restore_interrupted(path)
        try:
            self.manifest = Manifest.model_validate_json((path / MANIFEST_FILE).read_bytes())
        except FileNotFoundError:
            self.manifest = Manifest(format_version=1, files={})
        except ValidationError as error:
            raise self._in_the_way(MANIFEST_FILE) from error

    def is_current(self, fingerprint: str) -> bool:
        untouched = all(stamp(self.path / name) == known for name, known in self.manifest.files.items())
        return (
            self.manifest.fingerprint == fingerprint and untouched and not (self.path / MARKER_FILE).exists()
        )

    def refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            file = self.path / name
            if file.resolve() in self._inputs:
                raise InputError(f"{file}: this is an input; {ELSEWHERE}")
            if name not in self.manifest.files and (file.exists() or file.is_symlink()):
                raise self._in_the_way(name)

    def mark_out_of_date(self) -> None:
        """Until the run finishes, earlier results stay in place and say what they are."""
        if not self.manifest.files:
            return
        with suppress(FileExistsError), (self.path / MARKER_FILE).open("x", encoding="utf-8") as marker:
            marker.write(MARKER_TEXT + "\n")
        report = self.path / REPORT_FILE
        if REPORT_FILE in self.manifest.digests and report.is_file() and BANNER not in report.read_bytes():
            with replacing(report) as draft:
                page = report.read_bytes()
                draft.write_bytes(re.sub(rb"<body[^>]*>", lambda body: body[0] + BANNER, page, count=1))

    def publish(self, new: dict[str, Path], fingerprint: str, failed: list[str], outcome: Any) -> list[Path]:
        """Replace the earlier results by copies of `new`, all at once. Returns where edited files were kept.

        A run with a new failure lacks something that the last one had, so that one is kept in `previous`
        until nothing fails.
        """
        before, edited = self.manifest, []
        earlier = [name for name in before.files if (self.path / name).is_file()]
        kept = {name: self.path / name for name in earlier if name.startswith(f"{PREVIOUS_FOLDER}/")}
        if failed:
            is_new = set(failed) - set(before.failed)
            new = (
                kept or {f"{PREVIOUS_FOLDER}/{name}": self.path / name for name in earlier if is_new}
            ) | new
        self.refuse_foreign([*new, *earlier])
        filecmp.clear_cache()
        same = {n for n in earlier if n in new and filecmp.cmp(new[n], self.path / n, shallow=False)}
        outdated = [name for name in earlier if name not in same]
        with replacing_files(self.path, [*outdated, *[MARKER_FILE] * bool(before.files)]) as staging:
            for name in filter(self._is_edited, outdated):
                spare = (Path(EDITED_FOLDER, str(number), name) for number in count(1))
                edited.append(next(path for path in spare if not (self.path / path).exists()))
                copy_file(self.path / name, staging / edited[-1])
            with ThreadPoolExecutor(COPIES_AT_ONCE) as pool:
                list(pool.map(lambda name: copy_file(new[name], staging / name), new.keys() - same))
            files = {name: (self.path if name in same else staging) / name for name in sorted(new)}
            manifest = Manifest(
                format_version=1,
                fingerprint=None if failed else fingerprint,
                failed=failed,
                outcome=outcome,
                files={name: stamp(file) for name, file in files.items()},
                digests={name: _digest(file) for name, file in files.items()},
            )
            write_text(staging / MANIFEST_FILE, manifest.model_dump_json(indent=1))
        return [self.path / path for path in edited]

    def _is_edited(self, name: str) -> bool:
        file, manifest = self.path / name, self.manifest
        return stamp(file) != manifest.files[name] and _digest(file) != manifest.digests.get(name)

    def _in_the_way(self, name: str) -> InputError:
        return InputError(
            f"{self.path / name}: this file is not from a run of this study, and would be overwritten; "
            f"move it, or {ELSEWHERE}"
        )


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(BANNER, b"")).hexdigest()[:16]
