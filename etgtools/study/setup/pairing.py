"""Join each video to its gaze and its location, and name its participant and task."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from etgtools.recordings.video_parts import VIDEO_SUFFIXES
from etgtools.study.definition import WALK
from etgtools.study.setup.finding import Found, FoundPicture, Trial
from etgtools.study.setup.probing import Prober
from etgtools.study.setup.vendors import users_words, without_overlaps
from etgtools.study.setup.words import (
    COMMON,
    Likeness,
    all_words,
    clear_best,
    likeness,
    pair_up,
    within,
    words,
)

PARTICIPANT = re.compile(
    r"(?<![^\W_])(p|pp|s|vp|id|sub|subj|subject|participant)[-_ ]?\d+(?![^\W_])", re.IGNORECASE
)
KNOWN_TASKS = ("free", "search")


@dataclass
class Paired:
    video: Path
    trial: Trial
    locations: list[FoundPicture] = field(default_factory=list)
    participant: str = ""
    task: str | None = None
    name: str | None = None

    @property
    def place(self) -> str:
        return WALK if len(self.locations) > 1 else "".join(picture.name for picture in self.locations)


def pair_recordings(found: Found) -> list[Paired]:
    """Where the files do not make it clear, a video stays unpaired, or its location unknown."""
    recordings, pairs = list(_by_vendor(found)), dict[Path, Trial]()
    placed = {video for trial in found.trials for video in trial.videos}
    for score in (_by_same_name, _by_stimulus, _by_like_name, _by_participant):
        taken = set(pairs.values())
        videos = [video for video in found.videos if video not in pairs and video not in placed]
        pairs |= pair_up(videos, [one for one in found.trials if not (one in taken or one.videos)], score)
    recordings += [Paired(video, pairs[video]) for video in found.videos if video in pairs]
    prober = Prober([found.folder / picture.copies[0] for picture in found.pictures])
    for recording in recordings if found.pictures else ():
        if named := location_by_name(found.pictures, recording.video, recording.trial.file):
            recording.locations = [named]
        else:
            recording.locations = [found.pictures[n] for n in prober.shown_in(found.folder / recording.video)]
    _name(recordings)
    return recordings


def _by_vendor(found: Found) -> Iterator[Paired]:
    exports: dict[Path, dict[Path, Trial]] = defaultdict(dict)
    for trial in (trial for trial in found.trials if trial.videos):
        exports[trial.videos[0]].setdefault(found.folder / trial.file, trial)
    for video, trials in exports.items():
        yield from (
            Paired(video, trials[file]) for file in without_overlaps(found.folder / video, list(trials))
        )


def _by_same_name(video: Path, trial: Trial) -> Likeness:
    return _by_like_name(video, trial) if words(video) == words(trial.file) else None


def _by_like_name(video: Path, trial: Trial) -> Likeness:
    return None if trial.choice else likeness(video, trial.file)


def _by_stimulus(video: Path, trial: Trial) -> Likeness:
    """BeGaze writes the video's name into its export."""
    if PureWindowsPath(trial.stimulus or "").stem.casefold() != video.stem.casefold():
        return None
    return likeness(video, trial.file) or (0,)


def _by_participant(video: Path, trial: Trial) -> Likeness:
    """SMI calls a video `Anna-1-recording.avi` and its export `Study_Anna_001 Samples.txt`."""
    person = all_words((trial.participant or "").casefold())
    names_a_video = PureWindowsPath(trial.stimulus or "").suffix.lower() in VIDEO_SUFFIXES
    return (len(person),) if person and within(person, words(video)) and not names_a_video else None


def location_by_name(pictures: list[FoundPicture], *files: Path) -> FoundPicture | None:
    """The only picture, or the one whose name is in a file's path. A bare number is no evidence."""
    if len(pictures) == 1:
        return pictures[0]

    def score(number: int) -> Likeness:
        fitting = [
            (len(name), copy.parent == file.parent)
            for copy in pictures[number].copies
            for name in (words(copy), words(Path(copy.name)))
            for file in files
            if within(name, words(file))
            and ("".join(name).strip("0123456789") or (name and not words(Path(copy.name))))
        ]
        return max(fitting, default=None)

    best = clear_best(range(len(pictures)), score)
    return None if best is None else pictures[best]


def _name(recordings: list[Paired]) -> None:
    # An export's own name for the person is no use if the operator never changed it.
    exports_differ = len({one.trial.participant for one in recordings}) > 1
    exports_differ |= len(recordings) == 1 and bool(recordings[0].trial.videos)  # Its folder is just a date.
    rests = []
    for one in recordings:
        one.participant = _participant(one, exports_differ)
        own = all_words(one.participant.casefold())
        rests.append(
            "_".join(word for word in _other_words(one) if word.isalpha() and word.casefold() not in own)
        )
    # A task is what several people share, and what differs between one person's recordings.
    pairs = {(one.participant, rest) for one, rest in zip(recordings, rests, strict=True)}
    rests_of, people_of = Counter(person for person, _ in pairs), Counter(rest for _, rest in pairs)
    for one, rest in zip(recordings, rests, strict=True):
        if rest.lower().partition("_")[0] in KNOWN_TASKS or (
            people_of[rest] > 1 and rests_of[one.participant] > 1
        ):
            one.task = rest or None
    labels = [(one.participant.casefold(), one.place, (one.task or "").casefold()) for one in recordings]
    counts = Counter(labels)
    for one, label in zip(recordings, labels, strict=True):
        if counts[label] > 1:
            # A vendor's segments and exports differ only in their folders.
            path = one.trial.file.with_suffix("") if one.trial.videos else one.video.with_suffix("")
            one.name = path.as_posix().replace("/", "_")


def _participant(recording: Paired, exports_differ: bool) -> str:
    path, in_export, rest = recording.video.as_posix(), recording.trial.participant, _other_words(recording)
    if in_export and (recording.trial.choice or (recording.trial.is_name_sure and exports_differ)):
        return in_export
    if in_path := PARTICIPANT.search(path) or PARTICIPANT.search(recording.trial.file.as_posix()):
        return in_path[0]
    if in_export and (
        exports_differ or recording.trial.is_name_sure or not rest or in_export.casefold() in path.casefold()
    ):
        return in_export
    return "_".join(word for word in rest if word.lower() not in KNOWN_TASKS) or recording.video.stem


def _other_words(recording: Paired) -> list[str]:
    """What a video's path says besides its location and a participant's code."""
    known = COMMON | set(all_words(recording.place.casefold()))
    path = PARTICIPANT.sub("", users_words(recording.video).with_suffix("").as_posix())
    return [word for word in all_words(path) if word.casefold() not in known]
