"""Store a located video: one track for each picture that it meets."""

import json
from collections.abc import Mapping
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from etgtools.files.writing import replacing
from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.viewing import Parallax, ViewGeometry
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.surfaces.surface_map import stacked, unstacked
from etgtools.mapping.track import Track, TrackNotes
from etgtools.recordings.camera import Camera
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scene import Scene

TRACK_FILE, TRACK_VERSION = "track.npz", 9


def save_tracks(path: Path, tracks: Mapping[int, Track]) -> None:
    """Each track goes by its picture's place in the list, so pictures may be moved or renamed."""
    arrays: dict[str, Any] = {}
    facts, heads = [], dict[int, int]()
    for number, track in tracks.items():
        located = [track.matches[frame] for frame in track.located_frames.tolist()]
        own = {
            "frames": np.repeat(track.located_frames, [len(matches) for matches in located]),
            "matches": np.concatenate(
                [np.column_stack([m.frame_px, m.pano_px, m.noise_px]) for m in located]
            ),
            "spots": track.spots,
            **stacked(track.maps),
        }
        if (head := heads.setdefault(id(track.head), number)) == number:
            own["head"] = np.column_stack([part for part in astuple(track.head) if part is not None])
        arrays |= {f"{number} {name}": values for name, values in own.items()}
        facts.append((number, head, asdict(track.viewing), astuple(track.notes)[2:]))
    with replacing(path) as draft, draft.open("wb") as file:
        described = json.dumps({"version": TRACK_VERSION, "tracks": facts})
        np.savez(file, facts=described, allow_pickle=False, **arrays)


def load_tracks(path: Path, video: Path, pictures: Mapping[str, Path]) -> dict[str, Track]:
    """The tracks by the names of `pictures`, which are in the order in which they were located."""
    names, tracks, heads = list(pictures), {}, {}
    try:
        with np.load(path) as stored:
            facts = json.loads(str(stored["facts"]))
            if facts["version"] != TRACK_VERSION:
                raise ValueError("another version of etgtools wrote it")
            for number, head, viewing, notes in facts["tracks"]:
                own = {key.partition(" ")[2]: stored[key] for key in stored if key.startswith(f"{number} ")}
                if head == number:
                    heads[head] = HeadMotion(own["head"][:, 0], own["head"][:, 1:4], *own["head"][:, 4:].T)
                about = TrackNotes(str(video), str(pictures[names[number]]), *notes)
                tracks[names[number]] = Track(
                    _viewing(viewing),
                    heads[head],
                    _matches(own),
                    about,
                    maps=unstacked(own),
                    spots=own["spots"],
                )
    except (ValueError, LookupError, EOFError, BadZipFile) as error:
        raise InputError(
            f"{path}: this saved mapping cannot be used ({error}); map the recording again"
        ) from error
    return tracks


def _matches(stored: dict[str, Array]) -> dict[int, PointPairs]:
    frames, firsts = np.unique(stored["frames"], return_index=True)
    blocks = zip(frames.tolist(), np.split(stored["matches"], firsts[1:]), strict=True)
    return {frame: PointPairs(block[:, :2], block[:, 2:4], block[:, 4]) for frame, block in blocks}


def _viewing(stored: dict[str, Any]) -> ViewGeometry:
    kinds = {"camera": Camera, "scene": Scene, "parallax": Parallax}
    return ViewGeometry(**stored | {name: kind(**_with_tuples(stored[name])) for name, kind in kinds.items()})


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    """A frozen dataclass's fields as they were before JSON turned its tuples into lists."""
    return {name: tuple(value) if isinstance(value, list) else value for name, value in stored.items()}
