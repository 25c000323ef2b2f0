"""What there is to review in a study, or in a folder that `etg map` wrote."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from etgtools.files.images import image_size
from etgtools.files.scenes import SCENE_FILE, read_scene, resolve_scene
from etgtools.mapping import Mapping, exported_gaze, remap
from etgtools.mapping.result import SUMMARY_FILE
from etgtools.recordings import Recording
from etgtools.review.corrections import Corrections, fingerprint, recording_corrections_folder
from etgtools.review.corrections.mapped import FINGERPRINT_KEY, SINGLE_LOCATION
from etgtools.study.definition import STUDY_FILE, RecordingEntry, Study
from gazemodel.errors import InputError
from gazemodel.scene import Scene


@dataclass(frozen=True)
class LocationSource:
    name: str
    panorama: Path
    scene: Scene
    mask: Path | None = None
    regions: Path | None = None

    def __post_init__(self) -> None:
        if image_size(self.panorama) != (self.scene.width_px, self.scene.height_px):
            raise InputError(f"{self.panorama}: its size has changed since it was used; map again first")


@dataclass(frozen=True)
class RecordingSource:
    """`map_with` maps the gaze with the offsets among some corrections, and applies none of the others.

    `read` gives the whole export behind a mapping, without offsets.
    """

    name: str
    location: str
    video: Path
    map_with: Callable[[Corrections], Mapping]
    read: Callable[[Mapping], Recording]


@dataclass(frozen=True)
class Sources:
    """`command` brings corrections into the results. `all_names` has every recording and every location,
    with those that cannot be reviewed for one of the `problems`."""

    name: str
    command: str
    corrections_folder: Path
    locations: tuple[LocationSource, ...]
    recordings: tuple[RecordingSource, ...]
    all_names: tuple[list[str], list[str]]
    problems: tuple[str, ...] = ()
    text_detector: Path | None = None


def open_sources(folder: Path, results: Path | None = None) -> Sources:
    folder = Path(folder)
    if folder.name == STUDY_FILE or (folder / STUDY_FILE).is_file():
        from etgtools.study import load_study

        return _study_sources(load_study(folder.parent if folder.is_file() else folder), results)
    return _single_sources(folder)


def _single_sources(folder: Path) -> Sources:
    if not (folder / SUMMARY_FILE).is_file():
        raise InputError(
            f"{folder}: neither a study (no {STUDY_FILE}) nor a result of `etg map` (no {SUMMARY_FILE}); "
            "give one of those folders"
        )
    saved = Mapping.load(folder)
    if "gaze" not in saved.summary:
        raise InputError(f"{folder}: this video was mapped without gaze; map it again with its export")
    name, video, gaze, panorama = (saved.summary[key] for key in ("recording", "video", "gaze", "panorama"))
    if FINGERPRINT_KEY not in saved.summary and any(
        (up / STUDY_FILE).is_file() for up in folder.resolve().parents
    ):
        raise InputError(
            f"{folder}: this is part of a study's results; review the study's own folder instead"
        )
    for path in (video, gaze):
        if not Path(path).exists():
            raise InputError(f"{path}: no longer there; put it back, or map again from its new place")
    location = LocationSource(SINGLE_LOCATION, Path(panorama), saved.scene)
    if saved.summary.get(FINGERPRINT_KEY) not in (None, fingerprint(location.panorama)):
        raise InputError(f"{panorama}: it has changed since {folder} was mapped; map again first")
    recording = RecordingSource(
        name, location.name, Path(video), lambda made: remap(folder, made.shift_gaze), exported_gaze
    )
    corrections_folder = recording_corrections_folder(gaze)
    return Sources(name, "etg map", corrections_folder, (location,), (recording,), ([name], [location.name]))


def _exported_in_study(study: Study, entry: RecordingEntry, mapping: Mapping) -> Recording:
    from etgtools.study.inspection import Gaze
    from etgtools.study.settings import stage_settings

    options, camera = stage_settings(study)[0].reading[entry.name], mapping.track.camera
    return Gaze.of(entry, options).read((camera.width_px, camera.height_px))


def _study_sources(study: Study, results: Path | None) -> Sources:
    from etgtools.study import current_mapping

    locations, problems = {}, []
    for name, files in study.locations.items():
        stored = study.location_folder(name, results) / SCENE_FILE
        try:
            scene = (
                read_scene(stored)
                if stored.is_file()
                else resolve_scene(files.panorama, *study.stated_geometry(name))
            )
            locations[name] = LocationSource(name, files.panorama, scene, files.mask, files.regions)
        except InputError as error:
            problems.append(str(error))
    if not locations:
        raise InputError(problems[0] if problems else f"{study.file}: it has no locations; add one")
    recordings = tuple(
        RecordingSource(
            entry.name,
            entry.location,
            entry.video,
            partial(current_mapping, study, entry.name, results=results),
            partial(_exported_in_study, study, entry),
        )
        for entry in study.recordings
        if entry.location in locations and not entry.exclude
    )
    return Sources(
        study.name,
        "etg run",
        study.corrections_folder,
        tuple(locations.values()),
        recordings,
        ([entry.name for entry in study.recordings], list(study.locations)),
        tuple(problems),
        study.simulation.text_model,
    )
