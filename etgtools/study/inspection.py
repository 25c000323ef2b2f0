"""Open each input of a study and say what is wrong with it, before any long work."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import pandas as pd

from etgtools.files.headers import listed
from etgtools.files.images import image_size, read_image, read_mask
from etgtools.files.maps import read_map, read_preview
from etgtools.files.regions import read_regions
from etgtools.files.scenes import resolve_scene
from etgtools.problems import Problem
from etgtools.processing import RecordingPlan
from etgtools.recordings import Recording
from etgtools.recordings.camera import Camera
from etgtools.recordings.mapped import read_mapped_fixations
from etgtools.recordings.reading import vendors_videos
from etgtools.recordings.video import Video
from etgtools.study.definition import FixationTable, LocationEntry, RecordingEntry, Study
from etgtools.study.loading import unknown_name
from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scene.polygons import region_names
from gazemodel.scoring.table_checks import refuse_other_size, refuse_repeats, scaled_to

LOOSE_END_MS = 1000  # Cameras and trackers do not stop at the same instant.
PROBE_WIDTH_PX = 256


@dataclass
class Inspection:
    """`faults` holds a message for each file that cannot be used, by its key in the study."""

    faults: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    camera: Camera | None = None
    duration_ms: float = 0.0
    is_vendors_pair: bool = False  # The video lies where the vendor puts that of this gaze.
    named_video: str = ""  # By the export, in lower case.
    region_names: list[str] = field(default_factory=list)

    @contextmanager
    def trying(self, key: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.faults[key] = str(error)
        except OSError as error:
            self.faults[key] = f"{error.filename}: {error.strerror}"

    def problems(self, subject: str) -> list[Problem]:
        errors = [Problem("error", subject, message) for message in self.faults.values()]
        return errors + [Problem("warning", subject, message) for message in self.warnings]


def inspect_recording(plan: RecordingPlan) -> Inspection:
    found, video, size_px = Inspection(), None, None
    with found.trying("video"):
        video = Video(plan.video)
        size_px = video.width_px, video.height_px
    with found.trying("gaze"):
        recording = plan.read_export(size_px).trimmed(plan.start_ms, plan.end_ms)
        found.duration_ms = recording.samples["time_ms"].max() - recording.samples["time_ms"].min()
        found.is_vendors_pair = plan.video.resolve() in map(Path.resolve, vendors_videos(recording.path))
        found.named_video = PureWindowsPath(recording.stimulus or "").name.casefold()
        if video:
            found.camera = recording.camera_for(video.width_px, video.height_px)
            _compare_lengths(video, recording, found)
    return found


def videos_called(study: Study, name: str) -> set[Path]:
    return {entry.video for entry in study.recordings if entry.video.name.casefold() == name}


def mixed_up(study: Study, entry: RecordingEntry, found: Inspection) -> str | None:
    """A sentence if the export names a video of the study other than its own, as BeGaze exports can."""
    named = videos_called(study, found.named_video)
    if not named or entry.video in named:
        return None
    return f"{entry.gaze}: it was exported for {min(named).name}, not for {entry.video.name}; check the pair"


def _compare_lengths(video: Video, recording: Recording, found: Inspection) -> None:
    filmed_ms, needed_ms = video.frame_times_ms[-1], recording.video_time_ms(video.frame_times_ms)[-1]
    if needed_ms <= filmed_ms + LOOSE_END_MS:
        return
    if video.stated_duration_ms > filmed_ms + LOOSE_END_MS:
        found.faults["video"] = (
            f"{video.path}: the video is truncated, cut off after {filmed_ms / 1000:.1f} of its "
            f"{video.stated_duration_ms / 1000:.1f} s; copy it again, or set end_ms to use the part before"
        )
    else:
        found.warnings.append(
            f"{video.path}: the video ends at {filmed_ms / 1000:.1f} s and its gaze at "
            f"{needed_ms / 1000:.1f} s; check that they belong together and that the video is not truncated"
        )


def inspect_location(location: LocationEntry) -> Inspection:
    found, size_px = Inspection(), None
    with found.trying("panorama"):
        size_px = image_size(location.panorama)
        read_image(location.panorama, PROBE_WIDTH_PX)
    if location.mask:
        with found.trying("mask"):
            read_mask(location.mask, size_px)
    if location.regions and size_px:
        with found.trying("regions"):
            found.region_names = region_names(read_regions(location.regions, size_px, location.panorama.name))
    for key in ("target_picture", "target_icon"):
        if preview := getattr(location, key):
            with found.trying(key):
                read_preview(preview)
    for file in location.saliency_maps.values() if size_px else ():
        with found.trying("saliency_maps"):
            read_map(file, Scene(*image_size(location.panorama), "flat"))
    return found


def scene_without_video(study: Study, name: str) -> Scene:
    """What the study, a `scene.json` beside the location's own table, or the picture itself says."""
    only = len(study.locations) == 1
    beside = next((table.file for table in study.fixation_tables if only or table.location == name), None)
    try:
        return resolve_scene(study.locations[name].panorama, *study.stated_geometry(name), beside)
    except InputError as error:
        raise InputError(f"{error}, or set them in study.toml") from error


def scene_of_tables(study: Study, name: str, tabled: pd.DataFrame, filmed: Scene | None = None) -> Scene:
    """A location's scene, provided that the tables' fixations there can lie on a picture of its size."""
    scene = filmed or scene_without_video(study, name)
    refuse_other_size(
        study.locations[name].panorama, scene, "the study's tables", tabled[tabled["location"] == name]
    )
    return scene


def table_fixations(study: Study) -> tuple[pd.DataFrame, list[Problem]]:
    """The rows of the study's fixation tables, each with a participant and a known location."""
    tables, problems, seen = [], [], dict[bytes, Path]()
    for source in study.fixation_tables:
        found = Inspection()
        with found.trying("file"):
            table = _labelled(study, source)
            refuse_repeats(source.file, table, seen)
            for name in table.loc[~table["location"].isin(study.locations), "location"].unique():
                found.faults[name] = f"{source.file}: {unknown_name('location', name, study.locations)}"
            tables.append(table[table["location"].isin(study.locations)])
        problems += found.problems(f"table {source.file.name}")
    return pd.concat(tables or [pd.DataFrame(columns=["location"])], ignore_index=True), problems


def _labelled(study: Study, source: FixationTable) -> pd.DataFrame:
    table = read_mapped_fixations(source.file)
    name = study.shown(source.file)
    only_location = next(iter(study.locations)) if len(study.locations) == 1 else None
    stand_ins = {
        "location": source.location or only_location,
        "participant": source.participant or table.get("recording", name.removesuffix(source.file.suffix)),
        "task": source.task,
        # So that no saccade joins the end of one table to the start of the next.
        "recording": name if len(study.fixation_tables) > 1 else None,
    }
    for key in ("participant", "location", "task"):
        if (label := getattr(source, key)) and key in table:
            if len(own := table[key].dropna().unique()) > 1:
                raise InputError(
                    f"{source.file}: its {key} column has {listed(list(own), 4)}, but study.toml says "
                    f"{label!r} for all rows; remove that key"
                )
            table[key] = label
    table = table.assign(
        **{key: value for key, value in stand_ins.items() if key not in table and value is not None}
    )
    for column in ("location", "participant"):
        if column not in table or table[column].isna().any():
            raise InputError(
                f"{source.file}: not every row names its {column}; fill in a {column} column, "
                f"or leave that out and set {column} in study.toml"
            )
    # People write a picture's name with its suffix, or in another letter case.
    spellings = {place.panorama.stem.casefold(): key for key, place in study.locations.items()}
    spellings |= {place.panorama.name.casefold(): key for key, place in study.locations.items()}
    spellings |= {key.casefold(): key for key in study.locations}
    table["location"] = table["location"].str.casefold().map(spellings).fillna(table["location"])
    if not source.fixations_size_px:
        return table
    parts = []
    for location, rows in table.groupby("location", sort=False):
        if place := study.locations.get(location):
            picture = Scene(*image_size(place.panorama), "flat")
            rows = scaled_to(picture, source.file, rows, source.fixations_size_px)
        parts.append(rows)
    return pd.concat(parts).sort_index()
