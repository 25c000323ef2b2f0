"""What there is to review in a study, or in a folder that `etg map` wrote."""

from dataclasses import dataclass, field
from pathlib import Path

from etgtools.corrections import recording_corrections_folder
from etgtools.files.images import image_size
from etgtools.files.names import location_folder
from etgtools.files.scenes import SCENE_FILE, read_scene, resolve_scene
from etgtools.location import Location
from etgtools.mapping import Track
from etgtools.problems import refuse
from etgtools.processing import RecordingPlan
from etgtools.processing.result import SUMMARY_FILE, open_tracks
from etgtools.study.definition import STUDY_FILE, Study
from etgtools.study.loading import load_study
from etgtools.study.reopening import published_tracks
from etgtools.study.settings import stage_settings
from gazemodel.errors import InputError


@dataclass
class Sources:
    """`command` brings corrections into the results. `all_names` has every recording and every location,
    with those that cannot be reviewed for one of the `problems`."""

    name: str
    command: str
    corrections_folder: Path
    all_names: tuple[list[str], list[str]]
    locations: list[Location] = field(default_factory=list)
    recordings: list[RecordingPlan] = field(default_factory=list)
    tracks: dict[str, dict[str, Track]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    targets: dict[str, list[str]] = field(default_factory=dict)  # The regions searched for, by location.
    text_detector: Path | None = None


def open_sources(folder: Path | str, results: Path | None = None) -> Sources:
    folder = Path(folder)
    if folder.name == STUDY_FILE or (folder / STUDY_FILE).is_file():
        study = load_study(folder)
        return _study_sources(study, results or study.results_folder)
    if not (folder / SUMMARY_FILE).is_file():
        raise InputError(
            f"{folder}: neither a study (no {STUDY_FILE}) nor a result of `etg map` (no {SUMMARY_FILE}); "
            "give one of those folders"
        )
    plan, tracks = open_tracks(folder)
    if plan.in_study:
        raise InputError(
            f"{folder}: this is part of a study's results; review the study's own folder instead"
        )
    if plan.gaze is None:
        raise InputError(f"{folder}: this video was mapped without gaze; map it again with its export")
    names = [plan.name], list(plan.pictures)
    locations = [Location(name, plan.pictures[name], track.scene) for name, track in tracks.items()]
    stored = recording_corrections_folder(plan.gaze)
    return Sources(plan.name, "etg map", stored, names, locations, [plan], {plan.name: tracks})


def _study_sources(study: Study, results: Path) -> Sources:
    settings, mistakes = stage_settings(study)
    refuse(mistakes)
    names = list(settings.plans), list(study.locations)
    sources = Sources(study.name, "etg run", study.corrections_folder, names)
    sources.text_detector = study.simulation.text_model
    for name, files in study.locations.items():
        sources.targets[name] = sorted(
            {e.target for e in study.recordings if e.target and name in e.locations}
        )
        try:
            stored, stated = results / location_folder(name) / SCENE_FILE, study.stated_geometry(name)
            scene = read_scene(stored) if stored.is_file() else resolve_scene(files.panorama, *stated)
            location = Location(name, files.panorama, scene, files.mask, files.regions)
            if image_size(location.picture) != location.size_px:
                raise InputError(
                    f"{location.picture}: its size has changed since it was used; map again first"
                )
            sources.locations.append(location)
        except InputError as error:
            sources.problems.append(str(error))
    if not sources.locations:
        raise InputError([*sources.problems, f"{study.file}: it has no locations; add one"][0])
    for plan in (settings.plans[entry.name] for entry in study.wanted_recordings):
        try:
            if plan.pictures.keys() <= {location.name for location in sources.locations}:
                sources.tracks[plan.name] = published_tracks(plan, results)
                sources.recordings.append(plan)
        except InputError as error:
            sources.problems.append(str(error))
    return sources
