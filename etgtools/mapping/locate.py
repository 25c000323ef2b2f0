"""Locate a video on a panorama, or on each of the pictures that it meets."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np
from loky import cpu_count

from etgtools.engine.crew import Crew
from etgtools.engine.memory import release_freed_memory
from etgtools.mapping.geometry.projection import ProjectionFinder
from etgtools.mapping.geometry.rotations import nearest_rotation, to_turns
from etgtools.mapping.geometry.viewing import ViewGeometry
from etgtools.mapping.matching.conflicts import without_conflicts
from etgtools.mapping.matching.gallery import Gallery, Pictures
from etgtools.mapping.matching.lookalikes import is_same_place, without_lookalikes
from etgtools.mapping.matching.picture_matches import PictureMatches
from etgtools.mapping.motion.flow import DRIFT_DEG2_PER_FRAME, LOST_VARIANCE_DEG2
from etgtools.mapping.motion.head import HeadMotion
from etgtools.mapping.motion.scan import Batch, head_motion, lean_threads
from etgtools.mapping.motion.stills import StillFile
from etgtools.mapping.sections import Survey, locate_section, spans_of
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.track import Pixels, Track, TrackNotes
from etgtools.recordings.camera import Camera
from etgtools.recordings.video import Video
from gazemodel.arrays import Array
from gazemodel.errors import InputError

SAME_LENS_SHARE = 0.02
MISLEADING_SHARE = 0.1  # The fit outvotes fewer wrong frames than this.
MOST_PROCESSES = 8  # Each holds about 400 MB.
Progress = Callable[[float], None]


def locate_video(
    video: Video | Path | str,
    panorama: Path | str,
    camera: Camera | None = None,
    settings: MappingSettings = MappingSettings(),
    progress: Progress | None = None,
) -> Track:
    """Find where the camera points throughout a video. This is the slow part of mapping, and needs no gaze.

    `camera` is the lens as far as it is known. `progress` is called with the share done.
    Raises `InputError` if no part of the video is found on the panorama.
    """
    video = video if isinstance(video, Video) else Video(video)
    with crew_for(video, settings) as crew:
        return locate_pictures(video, [(Path(panorama), settings)], camera, progress, crew)[0]


def crew_for(video: Video, settings: MappingSettings) -> Crew:
    """As many processes as the video has sections for, and the machine has cores."""
    cores = min(settings.threads or cpu_count(), MOST_PROCESSES)
    return Crew(min(cores, len(spans_of(video))), "etgtools.mapping.locate")


def locate_pictures(
    video: Video | Path | str,
    pictures: Pictures,
    camera: Camera | None,
    progress: Progress | None = None,
    crew: Crew = Crew(),
) -> dict[int, Track]:
    """`locate_video` for any number of pictures. Each that the video meets has a track, under its number."""
    video, gallery = video if isinstance(video, Video) else Video(video), Gallery(pictures)
    camera = camera.resized(*video.size_px) if camera else Camera.guessed(*video.size_px)
    # Matching is slower than decoding, so it must not wait for a core.
    threads = max(1, (gallery.settings[0].threads or cpu_count()) // crew.size - 1)
    survey = Survey(video, camera, threads, progress and _advancing(progress, video, crew))
    with lean_threads():
        gallery.index_with(crew)
        batches, stills, found = _surveyed(survey, gallery, crew)
        met = {number: one for number, one in found.items() if is_same_place(one.viewing.scene, one.maps)}
        tracks = _tracks(met, batches, survey, gallery, crew)
        # The frames that were dropped as look-alikes have had a say in the lens and the projection.
        misled = {
            number: met[number].only(track.matches)
            for number, track in tracks.items()
            if len(track.matches) < (1 - MISLEADING_SHARE) * len(met[number].located)
        }
        tracks |= _tracks(misled, batches, survey, gallery, crew)
    if tracks:
        return without_lookalikes(
            {n: replace(track, pixels=Pixels(gallery, n, stills)) for n, track in tracks.items()}
        )
    shown = pictures[0][0] if len(pictures) == 1 else f"any of the {len(pictures)} pictures"
    if found:
        raise InputError(
            f"{video.path}: parts of it match {shown}, but most of every view does not, so the "
            "picture seems to be of another place; check that this picture belongs to this video"
        )
    raise InputError(
        f"{video.path}: none of its {sum(len(batch.times_ms) for batch in batches)} frames was found on "
        f"{shown}; check that the video was recorded at this place, in similar light"
    )


def _advancing(progress: Progress, video: Video, crew: Crew) -> Callable[[float], None]:
    """The others are taken to get on as fast as this process does."""
    done_ms = 0.0

    def advance(span_ms: float) -> None:
        nonlocal done_ms
        done_ms += span_ms * crew.size
        progress(min(1, done_ms / max(video.stated_duration_ms, 1)))

    return advance


def _surveyed(
    survey: Survey, gallery: Gallery, crew: Crew
) -> tuple[list[Batch], StillFile, dict[int, PictureMatches]]:
    """All the sections end to end."""
    stills, places, done = StillFile(), {}, {}
    for rank, section in crew.each(locate_section, spans_of(survey.video), survey, gallery):
        places[rank] = {frame: stills.written(coded) for frame, coded in section.stills.items()}
        done[rank] = replace(section, stills={})
        release_freed_memory()
    sections, parts = [done[rank] for rank in sorted(done)], dict[int, list[PictureMatches]]()
    firsts = accumulate((sum(len(batch.times_ms) for batch in one.batches) for one in sections), initial=0)
    for rank, (section, first) in enumerate(zip(sections, firsts, strict=False)):
        stills.places |= {first + frame: place for frame, place in places[rank].items()}
        for number, one in section.found.items():
            parts.setdefault(number, []).append(one.renumbered(first))
    batches = [batch for section in sections for batch in section.batches]
    return batches, stills, {number: PictureMatches.joined(parts[number]) for number in sorted(parts)}


def _tracks(
    met: dict[int, PictureMatches], batches: list[Batch], survey: Survey, gallery: Gallery, crew: Crew
) -> dict[int, Track]:
    """Each picture's track, with the geometry that explains its matches best."""
    viewings = crew.map(_settled, [(n, replace(one, maps={})) for n, one in met.items()], survey, gallery)
    camera, tracks, heads = survey.camera, {}, list[tuple[Camera, HeadMotion]]()
    for (number, one), (viewing, width_sd_deg) in zip(met.items(), viewings, strict=True):
        notes = TrackNotes(
            video=str(survey.video.path.absolute()),
            panorama=str(gallery.references[number].path.absolute()),
            damaged_frames=sum(int(batch.damaged.sum()) for batch in batches),
            stated_duration_ms=survey.video.stated_duration_ms,
            lens_zoom=1.0 if camera.source == "guess" else viewing.camera.focal_px[0] / camera.focal_px[0],
            width_sd_deg=width_sd_deg,
        )
        matches = {frame: matches for frame, (matches, _) in one.located.items()}
        track = Track(viewing, _head(batches, viewing.camera, heads), matches, notes, maps=one.maps)
        tracks[number] = (
            without_conflicts(track, one.evidences) if gallery.is_tracked else _without_tracking(track)
        )
    return tracks


def _settled(
    picture: tuple[int, PictureMatches], survey: Survey, gallery: Gallery
) -> tuple[ViewGeometry, float]:
    number, found = picture
    return found.settled(
        ProjectionFinder(gallery.references[number], survey.camera, gallery.settings[number])
    )


def _head(batches: list[Batch], camera: Camera, known: list[tuple[Camera, HeadMotion]]) -> HeadMotion:
    """Pictures that measure about the same lens share one head motion."""
    for other, head in known:
        if abs(other.focal_px[0] / camera.focal_px[0] - 1) < SAME_LENS_SHARE:
            return head
    known.append((camera, head_motion(batches, camera)))
    return known[-1][1]


def _turns_between(track: Track, frames: Array) -> Array:
    """The turn from each of these located frames to the next, by their matches."""
    poses = np.array([track.keyframe(frame).pose for frame in frames.tolist()])
    return to_turns(nearest_rotation(np.linalg.solve(poses[:-1], poses[1:])))


def _without_tracking(track: Track) -> Track:
    """Take the head's turn from consecutive located frames, to map the gaze between two of them."""
    frames, head = track.located_frames, track.head
    turns, variances_deg2 = np.zeros_like(head.turns), np.full(len(head.turns), LOST_VARIANCE_DEG2)
    adjacent = np.diff(frames) == 1
    turns[frames[1:][adjacent]] = _turns_between(track, frames)[adjacent]
    variances_deg2[frames[1:][adjacent]] = 25 * DRIFT_DEG2_PER_FRAME
    return replace(track, head=replace(head, turns=turns, variances_deg2=variances_deg2))
