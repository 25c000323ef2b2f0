"""From input files to a folder of results, with any stored corrections applied: what `etg map` does."""

from collections.abc import Callable
from pathlib import Path

from etgtools.events import EventSettings
from etgtools.files.images import write_image
from etgtools.files.writing import refuse_overwriting
from etgtools.mapping.pictures import draw_scanpath
from etgtools.mapping.recording import map_recording
from etgtools.mapping.result import FILES, SCANPATH_FILE, Mapping, is_mapping_folder
from etgtools.mapping.settings import MappingSettings
from etgtools.recordings import ReadOptions, source_files
from etgtools.review.corrections import correct_mapping, load_corrections, recording_corrections_folder
from gazemodel.errors import InputError


def map_to_folder(
    video: Path,
    gaze: Path | None,
    panorama: Path,
    folder: Path,
    settings: MappingSettings | None = None,
    events: EventSettings | None = None,
    reading: ReadOptions | None = None,
    progress: Callable[[float], None] | None = None,
) -> Mapping:
    """Map a recording and save it. An earlier mapping in the folder is replaced, and nothing else."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; name a folder for the results")
    for name in FILES:
        refuse_overwriting(folder / name, video, panorama, *(source_files(gaze) if gaze else ()))
        if (folder / name).exists() and not is_mapping_folder(folder):
            raise InputError(f"{folder / name}: exists and is not from `etg map`; choose another folder")
    if gaze is None:
        mapping = map_recording(video, None, panorama, settings, reading=reading, progress=progress)
        mapping.save(folder)
        return mapping
    corrections = load_corrections(recording_corrections_folder(gaze))
    mapping = map_recording(
        video, gaze, panorama, settings, events, reading, corrections.shift_gaze, progress
    )
    mapping, problems = correct_mapping(mapping, corrections, mapping.summary["recording"], panorama)
    mapping.summary["warnings"] += problems
    mapping.save(folder)
    write_image(folder / SCANPATH_FILE, draw_scanpath(panorama, mapping.scene, mapping.fixations))
    return mapping
