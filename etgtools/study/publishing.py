"""The results folder: which files in it are ours, whether they are current, and how new ones arrive."""

import filecmp
import re
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Literal

from pydantic import BaseModel, ValidationError, field_validator

from etgtools.files.writing import replacing, write_text
from etgtools.study.cache import WORK_FOLDER
from etgtools.study.fingerprints import stamp
from etgtools.study.problems import Problem
from gazemodel.errors import InputError

MANIFEST_FILE = "manifest.json"
REPORT_FILE = "report.html"
PREVIOUS_FOLDER = "previous"
MARKER_FILE = "OUT_OF_DATE.txt"
MARKER_TEXT = "Out of date: the study has changed since these results were made. `etg run` updates them."
BANNER = f'<p role="alert" style="background:#a00;color:#fff;padding:1em;margin:0">{MARKER_TEXT}</p>'.encode()
Stamps = dict[str, list[int] | None]


class Manifest(BaseModel):
    """The files that runs have written, with their stamps, and how the last one ended.

    `fingerprint` is that of the inputs, and is only set once a run has finished without an error.
    """

    format_version: Literal[1]
    fingerprint: str | None = None
    summary: list[str] = []
    problems: list[Problem] = []
    files: Stamps

    @field_validator("files")
    @classmethod
    def _inside_the_folder(cls, files: Stamps) -> Stamps:
        if any(path.anchor or ".." in path.parts for path in map(PureWindowsPath, files)):
            raise ValueError("a path leads out of the folder")
        return files


def _failed(problems: list[Problem]) -> set[str]:
    return {problem.subject for problem in problems if problem.severity == "error"}


class ResultsFolder:
    """Only files that the manifest lists are ever replaced or deleted, and never an input."""

    def __init__(self, path: Path, inputs: Collection[Path]) -> None:
        self.path, self._inputs = path, {file.resolve() for file in inputs}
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
                raise InputError(f"{file}: this is an input; choose another folder for the results with -o")
            if name not in self.manifest.files and (file.exists() or file.is_symlink()):
                raise self._in_the_way(name)

    def mark_out_of_date(self) -> None:
        """Until the run finishes, earlier results stay in place and say what they are."""
        if not self.manifest.files:
            return
        with suppress(FileExistsError), (self.path / MARKER_FILE).open("x", encoding="utf-8") as marker:
            marker.write(MARKER_TEXT + "\n")
        self._flag_report(self.path / REPORT_FILE)

    def publish(
        self, new: dict[str, Path], fingerprint: str, summary: list[str], problems: list[Problem]
    ) -> None:
        """Replace the earlier results by copies of `new`. A full disk stops this before anything has moved.

        A run with a new error lacks something that the last one had, so that one is kept in `previous`
        until a run has no errors.
        """
        failed, before = _failed(problems), self.manifest
        earlier = [name for name in before.files if (self.path / name).is_file()]
        kept = [name for name in earlier if failed and name.startswith(f"{PREVIOUS_FOLDER}/")]
        if failed - _failed(before.problems) and not kept:
            new = {f"{PREVIOUS_FOLDER}/{name}": self.path / name for name in earlier} | new
        self.refuse_foreign([*new, *earlier])
        staging = self.path / WORK_FOLDER / "staging"
        try:
            staged = self._stage(new, staging)
            # Claimed before they appear, so that they are still ours after a crash.
            self._save(None, [], before.problems, dict.fromkeys([*earlier, *new]))
            for name, copy in staged.items():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                copy.replace(self.path / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        for name in set(earlier) - {*new, *kept}:
            self._remove(name)
        files = {name: stamp(self.path / name) for name in sorted({*new, *kept})}
        self._save(None if failed else fingerprint, summary, problems, files)
        for leftover in [*self.path.glob(".draft-*"), *([self.path / MARKER_FILE] if before.files else [])]:
            leftover.unlink(missing_ok=True)

    def _stage(self, new: dict[str, Path], staging: Path) -> dict[str, Path]:
        staged = {}
        filecmp.clear_cache()
        for number, (name, source) in enumerate(new.items()):
            if not ((self.path / name).is_file() and filecmp.cmp(source, self.path / name, shallow=False)):
                staged[name] = staging / str(number)
                with replacing(staged[name]) as draft:
                    shutil.copyfile(source, draft)
        return staged

    def _save(
        self, fingerprint: str | None, summary: list[str], problems: list[Problem], files: Stamps
    ) -> None:
        self.manifest = Manifest(
            format_version=1, fingerprint=fingerprint, summary=summary, problems=problems, files=files
        )
        write_text(self.path / MANIFEST_FILE, self.manifest.model_dump_json(indent=1))

    def _remove(self, name: str) -> None:
        (self.path / name).unlink()
        with suppress(OSError):  # A folder stays as long as anything is in it.
            for folder in Path(name).parents[:-1]:
                (self.path / folder).rmdir()

    def _flag_report(self, report: Path) -> None:
        if (
            REPORT_FILE in self.manifest.files
            and report.is_file()
            and BANNER not in (page := report.read_bytes())
        ):
            with replacing(report) as draft:
                draft.write_bytes(re.sub(rb"<body[^>]*>", lambda body: body[0] + BANNER, page, count=1))

    def _in_the_way(self, name: str) -> InputError:
        return InputError(
            f"{self.path / name}: this file is not from a run of this study, and would be overwritten; "
            "move it, or choose another folder for the results with -o"
        )
