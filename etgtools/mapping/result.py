"""A mapped recording, in memory and as a folder."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from etgtools.files.cells import FORMULA_GUARD
from etgtools.files.scenes import SCENE_FILE, write_scene
from etgtools.files.writing import refuse_overwriting, write_json, write_table
from etgtools.mapping.frames import HOMOGRAPHY_COLUMNS, frame_table
from etgtools.mapping.track import Track
from gazemodel.errors import InputError
from gazemodel.scene import Scene

GAZE_TABLES = ("gaze", "events", "fixations")
SUMMARY_FILE, TRACK_FILE, SCANPATH_FILE = "summary.json", "track.npz", "scanpath.jpg"
FILES = (SUMMARY_FILE, TRACK_FILE, SCANPATH_FILE, SCENE_FILE, *(f"{n}.csv" for n in ("frames", *GAZE_TABLES)))
TEXT_COLUMNS = ("recording", "status", "reason", "kind", "correction", "region")


@dataclass(frozen=True, eq=False)
class Mapping:
    """The tables are described in docs/mapping.md. Those of gaze are empty for a video mapped without any."""

    track: Track
    summary: dict[str, Any]
    gaze: pd.DataFrame = field(default_factory=pd.DataFrame)
    events: pd.DataFrame = field(default_factory=pd.DataFrame)
    fixations: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def scene(self) -> Scene:
        return self.track.scene

    @cached_property
    def frames(self) -> pd.DataFrame:
        return frame_table(self.track, self.summary["settings"]["max_error_deg"])

    def save(self, folder: Path | str) -> None:
        folder = Path(folder)
        # Old files go only once the new track is safely written. The summary comes last, to mark the end.
        stale = [name for name in FILES if name != TRACK_FILE] if is_mapping_folder(folder) else []
        self.track.save(folder / TRACK_FILE)
        for name in stale:
            (folder / name).unlink(missing_ok=True)
        write_scene(folder / SCENE_FILE, self.scene)
        rounded = self.frames.round({name: 4 for name in self.frames if name not in HOMOGRAPHY_COLUMNS})
        write_table(folder / "frames.csv", rounded, decimals=11)
        for name in GAZE_TABLES if len(self.gaze) else ():
            write_table(folder / f"{name}.csv", getattr(self, name), decimals=4)
        write_json(folder / SUMMARY_FILE, self.summary)

    @classmethod
    def load(cls, folder: Path | str) -> "Mapping":
        folder = Path(folder)
        try:
            summary = json.loads((folder / SUMMARY_FILE).read_bytes())
            tables = [_read_back(folder / f"{name}.csv") for name in GAZE_TABLES if "gaze" in summary]
        except (OSError, ValueError) as error:
            raise InputError(f"{folder}: not a whole result of `etg map` ({error}); map again") from error
        return cls(Track.load(folder / TRACK_FILE), summary, *tables)


def is_mapping_folder(folder: Path) -> bool:
    """Whether a mapping was saved here, even in part."""
    return (folder / TRACK_FILE).is_file()


def refuse_foreign_files(folder: Path, *inputs: Path) -> None:
    """Stop before a mapping would replace anything that is not an earlier mapping."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; name a folder for the results")
    for name in FILES:
        refuse_overwriting(folder / name, *inputs)
        if (folder / name).exists() and not is_mapping_folder(folder):
            raise InputError(f"{folder / name}: exists and is not from `etg map`; choose another folder")


def _read_back(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=dict.fromkeys(TEXT_COLUMNS, "str"), keep_default_na=False, na_values=[""])
    for name in table.columns.intersection(TEXT_COLUMNS):
        table[name] = table[name].fillna("").str.replace(FORMULA_GUARD, "", regex=True)
    return table
