"""Replace several files of a folder together: all of them, or none."""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

from etgtools.files.writing import write_json

SWAP_FOLDER = ".etg-swap"
JOURNAL_FILE = f"{SWAP_FOLDER}/moves.json"


def refuse_leaving(names: Collection[str]) -> Collection[str]:
    """A stored list of files may come from someone else, and must not reach outside its folder."""
    if any(path.anchor or ".." in path.parts for path in map(PureWindowsPath, names)):
        raise ValueError("a path leads out of the folder")
    return names


@contextmanager
def replacing_files(folder: Path, outdated: Collection[str] = ()) -> Iterator[Path]:
    """Yield an empty folder. Once the block succeeds, its files move into `folder` and the `outdated` go.

    All old files leave before any new one arrives, so the two are never seen together.
    """
    restore_interrupted(folder)
    (staging := folder / SWAP_FOLDER / "new").mkdir(parents=True)
    try:
        yield staging
        new = [file.relative_to(staging).as_posix() for file in sorted(staging.rglob("*")) if file.is_file()]
        old = [name for name in dict.fromkeys([*outdated, *new]) if (folder / name).is_file()]
        moves = [(name, f"{SWAP_FOLDER}/old/{name}") for name in old]
        moves += [(f"{SWAP_FOLDER}/new/{name}", name) for name in new]
        write_json(folder / JOURNAL_FILE, dict(moves))
        for source, target in moves:
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            (folder / source).replace(folder / target)
        (folder / JOURNAL_FILE).unlink()
    finally:
        restore_interrupted(folder)
    for parent in sorted({parent for name in old for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # A folder stays as long as anything is in it.
            (folder / parent).rmdir()


def restore_interrupted(folder: Path) -> None:
    """Put the old files back if a replacement was stopped half way, by an error or by a kill."""
    if (folder / JOURNAL_FILE).is_file():
        moves = json.loads((folder / JOURNAL_FILE).read_bytes())
        refuse_leaving([*moves, *moves.values()])
        for source, target in reversed(moves.items()):
            if (folder / target).is_file() and not (folder / source).exists():
                (folder / target).replace(folder / source)
        (folder / JOURNAL_FILE).unlink()
    shutil.rmtree(folder / SWAP_FOLDER, ignore_errors=True)
