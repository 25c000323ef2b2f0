"""A mapped recording, in memory and as a folder."""

import html
import json
import os
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from etgtools import __version__
from etgtools.corrections import fingerprint
from etgtools.files.folders import replacing_files, restore_interrupted
from etgtools.files.images import write_image
from etgtools.files.names import relative_path
from etgtools.files.scenes import SCENE_FILE, write_scene
from etgtools.files.writing import read_back, refuse_overwriting, write_json, write_table
from etgtools.mapping.frames import HOMOGRAPHY_COLUMNS, frame_table
from etgtools.mapping.gaze import MappedGaze
from etgtools.mapping.sync.estimate import Sync
from etgtools.mapping.track import TRACK_FILE, Track
from etgtools.plots.canvas import Canvas, draw_scanpath
from etgtools.processing.plan import RecordingPlan
from etgtools.processing.summary import Findings, video_facts
from gazemodel.errors import InputError
from gazemodel.fixations import NOT_LOCATED
from gazemodel.scene import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GAZE_TABLES = ("gaze", "events", "fixations")
SUMMARY_FILE, SCANPATH_FILE = "summary.json", "scanpath.jpg"
FILES = (SUMMARY_FILE, TRACK_FILE, SCANPATH_FILE, SCENE_FILE, *(f"{n}.csv" for n in ("frames", *GAZE_TABLES)))
SCANPATH_WIDTH_PX = 1920


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Mapping(MappedGaze):
    """A recording on its picture: the tables `gaze`, `events`, `fixations` and `frames`, and how they arose.

    The manual's page on mapping describes the tables. Those of gaze are empty for a video without any.
    `plan` holds the files and the settings, and `audit` a reviewer's audit answers.

    >>> mapping = map_recording("scene.avi", "gaze.txt", "street.jpg")
    >>> mapping.save("mapped")
    """

    plan: RecordingPlan
    findings: Findings
    audit: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def scene(self) -> Scene:
        return self.track.scene

    @cached_property
    def frames(self) -> pd.DataFrame:
        return frame_table(self.track, self.plan.settings.max_error_deg)

    @property
    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds, for reading."""
        summary = {"etgtools": __version__, "recording": self.plan.name} | video_facts(self.track)
        if self.sync:
            counts = self.fixations["status"].value_counts().to_dict()
            summary |= {"samples": len(self.gaze), "fixations": counts, "sync": asdict(self.sync)}
        return summary | asdict(self.findings) | {"plan": asdict(self.plan)}

    def save(self, folder: Path | str, paths_from: Path | None = None) -> None:
        """Write the files of `etg map`, all or none. Only an earlier mapping is replaced, and never an input.

        A study gives `paths_from`, the folder where the files will lie, so that its results can be moved.
        """
        refuse_foreign_files(Path(folder), self.plan)
        with replacing_files(Path(folder), FILES) as staging:
            self.track.save(staging / TRACK_FILE)
            write_scene(staging / SCENE_FILE, self.scene)
            rounded = self.frames.round({name: 4 for name in self.frames if name not in HOMOGRAPHY_COLUMNS})
            write_table(staging / "frames.csv", rounded, decimals=11)
            for name in GAZE_TABLES if self.sync else ():
                write_table(staging / f"{name}.csv", getattr(self, name), decimals=4)
            if self.sync and not self.plan.in_study:  # A study draws its own.
                canvas = Canvas.of(self.plan.picture, self.scene, SCANPATH_WIDTH_PX)
                write_image(staging / SCANPATH_FILE, draw_scanpath(canvas, self.fixations))
            shown = (lambda file: relative_path(file, paths_from)) if paths_from else str
            write_json(staging / SUMMARY_FILE, self.summary, shown)

    def plot(self) -> "Figure":
        """The scanpath on its picture."""
        from etgtools.plots.gaze import scanpath_figure

        if not self.sync:
            raise InputError(
                f"{self.plan.video}: it was mapped without gaze, so there is no scanpath to draw"
            )
        panels = {self.plan.picture.name: {self.plan.name: self.fixations}}
        return scanpath_figure(self.plan.picture, self.scene, panels)

    def __str__(self) -> str:
        found, scene, width_sd_deg = self.findings, self.scene, self.track.notes.width_sd_deg
        lines = [f"{(self.frames['status'] != NOT_LOCATED).mean():.1%} of {len(self.frames)} frames located"]
        if found.mapped_share is not None:
            error = (
                "" if found.median_error_deg is None else f", to about {found.median_error_deg:.2f} degrees"
            )
            counts = (
                f"{count} {status}" for status, count in self.fixations["status"].value_counts().items()
            )
            lines += [
                f"gaze: {found.mapped_share:.1%} mapped{error}; {found.outside_share:.1%} outside; "
                f"{found.occluded_share or 0:.1%} occluded",
                f"fixations: {', '.join(counts) or 'none'}",
                f"sync: {self.sync}",
            ]
        if scene.is_flat and self.track.camera.source == "guess":
            lines.append("lens: unknown, so degrees are rough; give its width as `field_deg`")
        lines.append(f"picture: {scene}" + f" (give or take {width_sd_deg:.0f})" * bool(width_sd_deg))
        return "\n  ".join([*lines, *found.notes])

    def __repr__(self) -> str:
        name, share = self.plan.name or self.plan.video.name, self.findings.mapped_share or 0
        return f"<Mapping {name}: {len(self.fixations)} fixations, {share:.0%} mapped>"

    def _repr_html_(self) -> str:
        lines = f"{self.plan.name}: {self}", *(f"Warning: {warning}" for warning in self.findings.warnings)
        return f"<pre>{'<br>'.join(map(html.escape, lines))}</pre>"


def load_mapping(folder: Path | str, tables: bool = True) -> Mapping:
    """Open a folder that `etg map` or `Mapping.save` wrote, or one under a study's `results/recordings`.

    With `tables=False` only the track, the plan and the findings are read.

    >>> load_mapping("mapped").fixations
    """
    from pydantic import TypeAdapter

    restore_interrupted(folder := Path(folder))
    try:
        stored = json.loads((folder / SUMMARY_FILE).read_bytes())
        parts = stored["plan"], stored, stored.get("sync")
        plan, findings, sync = TypeAdapter(tuple[RecordingPlan, Findings, Sync | None]).validate_python(parts)
        read = [read_back(folder / f"{name}.csv") for name in GAZE_TABLES if sync and tables]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder}: not a whole mapping by this version; map again") from error

    def found(file: Path) -> Path:
        return Path(os.path.normpath(folder.resolve() / file))

    pictures = {name: found(picture) for name, picture in plan.pictures.items()}
    plan = replace(plan, video=found(plan.video), gaze=plan.gaze and found(plan.gaze), pictures=pictures)
    return Mapping(
        Track.load(folder / TRACK_FILE, plan.video, plan.picture), sync, *read, plan=plan, findings=findings
    )


def refuse_foreign_files(folder: Path, plan: RecordingPlan) -> None:
    """Stop before a mapping would replace anything but an earlier mapping that holds no more than it."""
    if folder.is_file():
        raise InputError(f"{folder}: is a file; name a folder for the results")
    restore_interrupted(folder)
    inputs = plan.inputs
    for file in (folder / name for name in FILES):
        refuse_overwriting(file, *inputs)
        if file.exists() and not (folder / TRACK_FILE).is_file():
            raise InputError(f"{file}: exists and is not from `etg map`; choose another folder")
    if plan.gaze is None and (folder / "gaze.csv").exists():
        raise InputError(
            f"{folder}: its gaze tables would be lost; give the gaze export too, or another folder"
        )


def open_track(folder: Path, plan: RecordingPlan | None = None) -> tuple[RecordingPlan, Track]:
    """A saved mapping's located video, provided that it still holds for a plan; by default, for its own."""
    saved = load_mapping(folder, tables=False)
    plan, found = plan or saved.plan, saved.findings
    for file in (plan.video, plan.picture):
        if not file.exists():
            raise InputError(f"{file}: no longer there; put it back, or map again from its new place")
    changed = {
        plan.picture: fingerprint(plan.picture) != found.panorama_fingerprint,
        plan.video: plan.video.stat().st_size != found.video_bytes or plan.locating != saved.plan.locating,
    }
    for file in filter(changed.get, changed):
        command = "etg run" if plan.in_study else "etg map"
        raise InputError(f"{file}: it has changed since it was mapped, or its settings have; run `{command}`")
    return plan, saved.track
