"""Recognise an export by its content, and read the recording that is wanted from it."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Protocol

from etgtools.files.headers import listed, name_key
from etgtools.files.text import TABLE_SUFFIXES, read_head
from etgtools.recordings.formats import (
    plain,
    pupil_cloud,
    pupil_core,
    pupil_mapped,
    pupil_native,
    smi_events,
    smi_legacy,
    smi_raw,
    smi_statistics,
    tobii_glasses2,
    tobii_glasses3,
    tobii_pro_lab,
)
from etgtools.recordings.frame_size import scaled
from etgtools.recordings.options import Export, ReadOptions
from etgtools.recordings.recording import Recording
from etgtools.recordings.repeats import without_repeats
from etgtools.recordings.video_parts import videos_in
from gazemodel.errors import InputError


class Format(Protocol):
    """A module in `formats`.

    It may also have `IN_FOLDER`, the patterns that find its file in the vendor's folder;
    `FILE_NAME`, the expression that recognises a binary file; `companions(path)`, the other files that it
    reads; and `videos(path)`, the scene videos that belong to the file, best first.
    """

    def recognises(self, head: list[str]) -> bool:
        """Whether a file with these first lines is in this format."""

    def read(self, export: Export) -> list[Recording]:
        """Every trial in the file."""


FORMATS: tuple[Format, ...] = (
    smi_raw,
    smi_legacy,
    smi_events,
    smi_statistics,
    pupil_native,
    pupil_cloud,
    pupil_mapped,
    pupil_core,
    tobii_glasses2,
    tobii_glasses3,
    tobii_pro_lab,
    plain,
)


def read_recording(
    path: Path | str,
    options: ReadOptions = ReadOptions(),
    frame_size_px: tuple[int, int] | None = None,
    video: Path | str | None = None,
) -> Recording:
    """Read one trial: the one on the scene video, unless `options` choose another.

    A sample's time in the video comes from a line fitted through both clocks, or from a running median where
    one of them pauses. The special cases are these:

    - A trimmed export fits the whole video or the one exported with it. A video of another length is refused.
    - If the gaze clock goes back, or jumps by over a minute (2 s on Pupil Core), while the frames count on,
      the jump is removed.
    - If every position is repeated, as by a logger that is faster than the tracker, each is read once.
    - Rows of other sensors are left out, and do not count as loss.
    - The parts of a native Neon or Invisible video count as one video.
    - Without binocular columns, SMI gaze is the mean of the eyes that were seen. Where one eye is lost, the
      pupil size allows for the usual difference between the two.
    - Gaze outside the frame is kept. Markers are on the gaze clock, so an early one has a negative time.
    - Times in a plain table may be written like `0:01:02.03`, with or without a date and a zone.

    Args:
        path: A gaze export, or a vendor's folder.
        options: What the file does not say, and which of several trials is wanted.
        frame_size_px: The scene video's width and height. The gaze is then scaled to that video's pixels.
        video: The scene video's file. A native Neon or Invisible video has its frame times beside it.

    Example:
        >>> recording = read_recording("gaze.txt", ReadOptions(participant="P01"))
        >>> recording.samples[["time_ms", "x_px", "y_px"]]
    """
    path = Path(path)
    recording = _chosen(path, read_recordings(path, options, frame_size_px, video), options)
    if recording.coordinates is None:
        raise InputError(
            f"{path}: the file does not say what its coordinates are; export it with the Trial and Stimulus "
            "columns, or set `coordinates` to scene (the scene video), reference (an image that BeGaze "
            "mapped the gaze onto) or screen"
        )
    if frame_size_px:
        recording.require_scene_gaze()
    return scaled(recording, frame_size_px or options.frame_size_px)


def read_recordings(
    path: Path | str,
    options: ReadOptions = ReadOptions(),
    frame_size_px: tuple[int, int] | None = None,
    video: Path | str | None = None,
) -> list[Recording]:
    """Every trial of every participant in an export or a vendor's folder.

    The parameters are those of `read_recording`, but the gaze is not scaled.

    Example:
        >>> [(one.participant, one.trial) for one in read_recordings("all_participants.txt")]
    """
    recordings: list[Recording] = []
    for file in _gaze_files(Path(path)):
        named = options.time_column or options.x_column or options.y_column
        reader = plain if named else format_of(file) or plain
        export = Export(file, options, frame_size_px, None if video is None else Path(video))
        recordings += map(without_repeats, reader.read(export))
    if sum(recording.coordinates != "reference" for recording in recordings) > 1:
        # Later stages tell recordings apart by their names.
        recordings = [
            replace(one, name="_".join(filter(None, (one.name, one.participant, one.trial))))
            for one in recordings
        ]
    if options.field_deg:
        return [replace(recording, field_deg=options.field_deg, camera=None) for recording in recordings]
    return recordings


def format_of(path: Path) -> Format | None:
    """The format that a file is in, or None if it is no gaze export that we know."""
    for reader in FORMATS:
        if hasattr(reader, "FILE_NAME") and reader.FILE_NAME.fullmatch(path.name) and path.is_file():
            return reader
    head = read_head(path)
    return next((reader for reader in FORMATS if reader.recognises(head)), None)


def is_gaze_export(path: Path | str) -> bool:
    """Whether a file is in a format that needs no options."""
    try:
        return format_of(Path(path)) is not None
    except InputError:
        return False


def source_files(path: Path | str) -> list[Path]:
    """Every file that reading an export or a vendor's folder may open."""
    files = _gaze_files(Path(path))
    others = [other for file in files for other in getattr(format_of(file), "companions", lambda _: [])(file)]
    return list(dict.fromkeys([*files, *filter(Path.is_file, others)]))


def scene_video(path: Path | str, options: ReadOptions = ReadOptions()) -> Path:
    """Find the scene video that belongs to a vendor's folder or an export.

    Args:
        path: A gaze export, or a vendor's folder.
        options: Its `trial` chooses among a folder's segments or exports.

    Example:
        >>> scene_video("recordings/P01").name
        'scenevideo.mp4'
    """
    files = _gaze_files(Path(path))
    files = [file for file in files if file.parent.name == options.trial] or files
    found = list(dict.fromkeys(video for file in files for video in _videos_of(file, options)[:1]))
    if len(found) > 1:
        trials = listed([file.parent.name for file in files])
        raise InputError(f"{path}: holds several recordings; set `trial` to one of {trials}")
    if not found:
        raise InputError(f"{path}: no video clearly belongs to its gaze; name the video, then the gaze")
    return found[0]


def vendors_videos(file: Path) -> list[Path]:
    """The videos that lie where the vendor puts those of this export, best first."""
    places: list[Path] = getattr(format_of(file), "videos", lambda _: [])(file)
    return [video for video in places if video.is_file()]


def _videos_of(file: Path, options: ReadOptions = ReadOptions()) -> list[Path]:
    """The videos of an export, best first: where its vendor puts them, or as it names them, or a lone one."""
    if found := vendors_videos(file):
        return found
    if len(beside := videos_in(file.parent)) < 2:
        return beside
    stem = PureWindowsPath(read_recording(file, options).stimulus or file.name).stem.casefold()
    return [video for video in beside if video.stem.casefold() == stem]


def _gaze_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    for pattern in (pattern for reader in FORMATS for pattern in getattr(reader, "IN_FOLDER", ())):
        if files := sorted(path.glob(pattern)):
            return list({file.parent: file for file in files}.values())  # Not both a .gz and its content.
    files = sorted(
        file for file in path.iterdir() if file.suffix.lower() in TABLE_SUFFIXES and is_gaze_export(file)
    )
    if not files:
        raise InputError(f"{path}: no gaze export in this folder; export the gaze as text, or name the file")
    if len(files) > 1:
        raise InputError(
            f"{path}: holds the exports {listed([file.name for file in files])}; name one of them"
        )
    return files


def _chosen(path: Path, recordings: list[Recording], options: ReadOptions) -> Recording:
    def is_named(wanted: str | None, *names: str | None) -> bool:
        return wanted is None or name_key(wanted) in [name_key(name) for name in names if name]

    fitting = [
        recording
        for recording in recordings
        if is_named(options.participant, recording.participant)
        and is_named(options.trial, recording.trial, recording.stimulus)
        and options.coordinates in (None, recording.coordinates)
    ]
    if options.trial is None and options.coordinates is None:
        fitting = [recording for recording in fitting if recording.coordinates != "reference"]
    if len(fitting) != 1:
        cause = "holds several recordings" if fitting else "has no such recording"
        if not (fitting or options.participant or options.trial or options.coordinates):
            cause = "holds only gaze that was already mapped onto reference images"
        choices = listed([_described(recording) for recording in fitting or recordings], width=150)
        raise InputError(f"{path}: {cause}; set `participant`, `trial` or `coordinates` to one of {choices}")
    mapped = [other.trial or "" for other in recordings if other.coordinates == "reference"]
    if mapped and fitting[0].coordinates != "reference":
        note = f"Trials mapped onto reference images are left out; `trial` reads one of {listed(mapped)}."
        return replace(fitting[0], notes=(*fitting[0].notes, note))
    return fitting[0]


def _described(recording: Recording) -> str:
    parts = {name: getattr(recording, name) for name in ("participant", "trial", "stimulus", "coordinates")}
    return " / ".join(f"{name} {value}" for name, value in parts.items() if value)
