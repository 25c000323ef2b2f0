"""A mapped recording, in memory and as a folder."""

import html
import json
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from etgtools import __version__
from etgtools.corrections import fingerprint
from etgtools.corrections.matching import Pictures
from etgtools.files.folders import replacing_files, restore_interrupted
from etgtools.files.images import write_image
from etgtools.files.names import location_folder, relative_path
from etgtools.files.scenes import SCENE_FILE, seen_scene, write_scene
from etgtools.files.writing import read_back, refuse_overwriting, write_json, write_table
from etgtools.mapping.frames import HOMOGRAPHY_COLUMNS, frame_table
from etgtools.mapping.gaze import MappedGaze
from etgtools.mapping.sync.estimate import Sync
from etgtools.mapping.track import Track
from etgtools.mapping.track_file import TRACK_FILE, load_tracks, save_tracks
from etgtools.plots.canvas import Canvas, draw_scanpath
from etgtools.processing.plan import RecordingPlan
from etgtools.processing.summary import Findings, video_facts
from etgtools.processing.walk import frame_locations, only_on
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.fixations import NOT_LOCATED
from gazemodel.scene import Scene

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GAZE_TABLES = ("gaze", "events", "fixations")
SUMMARY_FILE, SCANPATH_FILE = "summary.json", "scanpath.jpg"
FILES = (SUMMARY_FILE, TRACK_FILE, SCANPATH_FILE, SCENE_FILE, *(f"{n}.csv" for n in ("frames", *GAZE_TABLES)))
WALK_FILES = [f"picture_{name}.csv" for name in ("visits", "dwell", "transitions")]
OWN_FILES = (SCENE_FILE, SCANPATH_FILE, "fixations.csv")  # Of each picture of a walk.
STUDY_LABELS = ["participant", "task", "condition"]
SCANPATH_WIDTH_PX = 1920
Item = TypeVar("Item")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Mapping(MappedGaze):
    """A recording on its picture: the tables `gaze`, `events`, `fixations` and `frames`, and how they arose.

    The manual's page on mapping describes the tables. Those of gaze are empty for a video without any.
    `plan` holds the files and the settings, and `audit` a reviewer's audit answers. If the recording has
    several pictures, its tables have a `location`, and `on` gives it as one of them shows it.

    In `frames`, `h11` to `h33` take frame pixels to a flat picture's pixels. For a panorama they lead to a
    level pinhole view of the frame's size, with the focal length `view_focal_px`, aimed at `view_yaw_deg` and
    `view_pitch_deg`. Gaze is not mapped through this homography, which cannot hold distortion or depth. Video
    times are those of the file, so a video that starts after its sound keeps that delay.

    >>> mapping = map_recording("scene.avi", "gaze.txt", "street.jpg")
    >>> mapping.save("mapped")
    """

    plan: RecordingPlan
    findings: Findings
    audit: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def scene(self) -> Scene:
        return self._only(self.tracks).scene

    @property
    def picture(self) -> Path:
        return self._only(self.plan.pictures)

    @property
    def pictures(self) -> Pictures:
        """The scene and the fingerprint of each picture that the video meets."""
        return {name: (track.scene, self.findings.fingerprints[name]) for name, track in self.tracks.items()}

    def _only(self, by_location: dict[str, Item]) -> Item:
        if self.plan.has_several:
            raise InputError(
                f"the recording has several pictures; choose one of {', '.join(self.tracks)} as the "
                "`location`"
            )
        return next(iter(by_location.values()))

    def on(self, location: str) -> "Mapping":
        """The recording as one of its pictures shows it. Gaze that went to another picture is outside."""
        if location not in self.tracks:
            raise InputError(
                f'"{location}" was not found in this recording; choose one of {", ".join(self.tracks)}'
            )
        return replace(
            self,
            tracks={location: self.tracks[location]},
            plan=replace(self.plan, pictures={location: self.plan.pictures[location]}),
            gaze=only_on(self.gaze, location),
            fixations=only_on(self.fixations, location),
        )

    @cached_property
    def frame_locations(self) -> Array:
        """The name of the picture that each frame is shown on."""
        return frame_locations(self)

    @cached_property
    def frames(self) -> pd.DataFrame:
        tables = {
            name: frame_table(self.tracks[name], self.plan.settings.max_error_deg, frames).assign(
                location=name
            )
            for name, frames in pd.Series(self.frame_locations).groupby(self.frame_locations).indices.items()
        }
        table = pd.concat(tables.values()).sort_index().reset_index(drop=True)
        return table if self.plan.has_several else table.drop(columns="location")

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
        with replacing_files(Path(folder), _earlier_files(Path(folder))) as staging:
            names = list(self.plan.pictures)
            save_tracks(staging / TRACK_FILE, {names.index(name): one for name, one in self.tracks.items()})
            rounded = self.frames.round({name: 4 for name in self.frames if name not in HOMOGRAPHY_COLUMNS})
            write_table(staging / "frames.csv", rounded, decimals=11)
            for name in GAZE_TABLES if self.sync else ():
                write_table(staging / f"{name}.csv", getattr(self, name), decimals=4)
            if not self.plan.has_several:
                self._save_picture(staging)
            elif not self.plan.in_study:  # A study has these for all of its recordings together.
                self._save_walk(staging)
            shown = (lambda file: relative_path(file, paths_from)) if paths_from else str
            write_json(staging / SUMMARY_FILE, self.summary, shown)

    def _save_picture(self, folder: Path) -> None:
        write_scene(folder / SCENE_FILE, seen_scene(self.picture, self.scene))
        if self.sync and not self.plan.in_study:
            canvas = Canvas.of(self.picture, self.scene, SCANPATH_WIDTH_PX)
            write_image(folder / SCANPATH_FILE, draw_scanpath(canvas, self.fixations))

    def _save_walk(self, folder: Path) -> None:
        for name in self.tracks:
            self.on(name)._save_picture(folder / location_folder(name))
            if self.sync:
                own = self.fixations[self.fixations["location"] == name]
                write_table(folder / location_folder(name) / "fixations.csv", own, decimals=4)
        for name, table in self.visits().items() if self.sync else ():
            write_table(folder / f"{name}.csv", table.drop(columns=STUDY_LABELS, errors="ignore"), decimals=4)

    def visits(self) -> dict[str, pd.DataFrame]:
        """Of a walk: the tables `picture_visits`, `picture_dwell` and `picture_transitions`."""
        from gazemodel.scoring.visits import analyse_visits

        fixations = self.fixations.assign(location=self.fixations.get("location", next(iter(self.tracks))))
        return analyse_visits(fixations, {self.plan.name: list(self.plan.pictures)})

    def plot(self) -> "Figure":
        """The scanpath on its picture or, of a walk, the visits to its pictures."""
        from etgtools.plots.gaze import scanpath_figure
        from etgtools.plots.visits import visits_figure

        if not self.sync:
            raise InputError(
                f"{self.plan.video}: it was mapped without gaze, so there is no scanpath to draw"
            )
        if self.plan.has_several:
            return visits_figure(self.visits()["picture_visits"])
        return scanpath_figure(
            self.picture, self.scene, {self.picture.name: {self.plan.name: self.fixations}}
        )

    def __str__(self) -> str:
        found = self.findings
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
        if self.track.scene.is_flat and self.track.camera.source == "guess":
            lines.append("lens: unknown, so degrees are rough; give its width as `field_deg`")
        for name, track in self.tracks.items():
            label, sd_deg = name if self.plan.has_several else "picture", track.notes.width_sd_deg
            lines.append(f"{label}: {track.scene}" + f" (give or take {sd_deg:.0f})" * bool(sd_deg))
            if self.plan.has_several and self.sync:
                placed = self.fixations.loc[self.fixations["location"] == name, "pano_x"].count()
                lines[-1] += f"; fixations on it: {placed}"
        if unmet := [name for name in self.plan.pictures if name not in self.tracks]:
            lines.append(f"not in the video, or always shown better by another picture: {', '.join(unmet)}")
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
        raise InputError(
            f"{folder}: this mapping is incomplete, or comes from another version of etgtools; map again"
        ) from error

    def found(file: Path) -> Path:
        return Path(os.path.normpath(folder.resolve() / file))

    pictures = {name: found(picture) for name, picture in plan.pictures.items()}
    plan = replace(plan, video=found(plan.video), gaze=plan.gaze and found(plan.gaze), pictures=pictures)
    return Mapping(
        load_tracks(folder / TRACK_FILE, plan.video, pictures), sync, *read, plan=plan, findings=findings
    )


def _files(locations: Collection[str]) -> list[str]:
    if len(locations) < 2:
        return list(FILES)
    return [
        *FILES,
        *WALK_FILES,
        *(f"{location_folder(name)}/{file}" for name in locations for file in OWN_FILES),
    ]


def _earlier_files(folder: Path) -> list[str]:
    """Those that an earlier mapping in this folder may have written."""
    if not (folder / TRACK_FILE).is_file():
        return []
    with suppress(OSError, ValueError, LookupError):
        return _files(json.loads((folder / SUMMARY_FILE).read_bytes())["plan"]["pictures"])
    return list(FILES)


def refuse_foreign_files(folder: Path, plan: RecordingPlan) -> None:
    """Stop before a mapping would replace anything but an earlier mapping that holds no more than it."""
    if folder.is_file():
        raise InputError(f"{folder}: is a file; name a folder for the results")
    restore_interrupted(folder)
    inputs, earlier = plan.inputs, _earlier_files(folder)
    for name in dict.fromkeys([*_files(plan.pictures), *earlier]):
        refuse_overwriting(file := folder / name, *inputs)
        if file.exists() and name not in earlier:
            raise InputError(f"{file}: exists and is not from `etg map`; choose another folder")
    if plan.gaze is None and (folder / "gaze.csv").exists():
        raise InputError(
            f"{folder}: it holds mapped gaze, and its gaze tables would be lost; give the gaze export too, "
            "or another folder"
        )


def open_tracks(folder: Path, plan: RecordingPlan | None = None) -> tuple[RecordingPlan, dict[str, Track]]:
    """A saved mapping's located video, provided that it still holds for a plan; by default, for its own."""
    saved = load_mapping(folder, tables=False)
    plan, found = plan or saved.plan, saved.findings
    for file in (plan.video, *plan.pictures.values()):
        if not file.exists():
            raise InputError(f"{file}: no longer there; put it back, or map again from its new place")
    now, then = ([settings for _, settings in one.locating] for one in (plan, saved.plan))
    pairs = zip(plan.pictures.values(), found.fingerprints.values(), strict=False)
    changed = {picture: fingerprint(picture) != known for picture, known in pairs}
    changed[plan.video] = plan.video.stat().st_size != found.video_bytes or now != then
    for file in filter(changed.get, changed):
        command = "etg run" if plan.in_study else "etg map"
        raise InputError(f"{file}: it has changed since it was mapped, or its settings have; run `{command}`")
    names = dict(zip(saved.plan.pictures, plan.pictures, strict=True))
    return plan, {names[name]: track for name, track in saved.tracks.items()}
