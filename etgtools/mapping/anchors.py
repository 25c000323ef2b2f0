"""Mend a lost stretch from a fixation that a person has placed by hand."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from etgtools.mapping import tuned
from etgtools.mapping.gaze import MappedGaze
from etgtools.mapping.geometry.keyframe import PointPairs
from etgtools.mapping.geometry.rotations import level_axes
from etgtools.mapping.matching.located import LocatedFrame
from etgtools.mapping.matching.matcher import Matcher
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.motion.choosing import TrackedFrame
from etgtools.mapping.motion.flow import LOST_VARIANCE_DEG2
from etgtools.mapping.motion.scan import lean_threads, working_size
from etgtools.mapping.track import Track
from etgtools.recordings.video import Video
from gazemodel.arrays import Array
from gazemodel.scene import normalised

CLICK_SD_RAD = np.radians(0.2)
SEARCH_SPAN_MS, SEARCH_STEP_MS = 3000, 400
PROPOSAL_SPAN_MS = 20_000
MAX_PROPOSAL_ERROR_DEG = 5.0
COLUMNS = ["start_ms", "end_ms", "pano_x", "pano_y", "error_deg"]


def propose_from_anchors(
    mapping: MappedGaze, anchors: pd.DataFrame, video: Video | Path | str, panorama: Path | str
) -> pd.DataFrame:
    """Better positions for the doubtful fixations around `anchors` (`start_ms, end_ms, pano_x, pano_y`).

    Each anchor pins its frame. Frames near it are matched again from there, and the tracked head motion
    carries it to the rest. Returns `start_ms, end_ms, pano_x, pano_y, error_deg`.
    """
    video, track = video if isinstance(video, Video) else Video(video), mapping.track
    samples = mapping.gaze[mapping.gaze["x_deg"].notna()]
    pinned: list[LocatedFrame] = []
    for anchor in anchors.itertuples():
        own = samples[samples["time_ms"].between(anchor.start_ms, anchor.end_ms)]
        if len(own):
            pinned.append(_pinned(track, own, np.array([[anchor.pano_x, anchor.pano_y]], float)))
    if not pinned:
        return pd.DataFrame(columns=COLUMNS, dtype=float)
    with lean_threads():
        matcher = Matcher(_reference(Path(panorama), Path(panorama).stat().st_mtime_ns))
        found = [hit for pin in pinned for hit in _searched_around(pin, track, video, matcher)]
        maps = track.maps | {hit.tracked.frame: new for hit in found if (new := hit.surface_map())}
    matches = track.matches | {hit.tracked.frame: hit.matches for hit in (*found, *pinned)}
    mended = replace(
        track, matches=matches, maps=maps, poses={hit.tracked.frame: hit.keyframe.pose for hit in pinned}
    )

    fixations, pinned_ms = mapping.fixations, np.array([hit.tracked.time_ms for hit in pinned])
    starts_ms, ends_ms = (fixations[name].to_numpy()[:, None] for name in ("start_ms", "end_ms"))
    is_anchor = (starts_ms <= anchors["end_ms"].to_numpy()) & (ends_ms >= anchors["start_ms"].to_numpy())
    near = np.abs(fixations["video_time_ms"].to_numpy()[:, None] - pinned_ms) < PROPOSAL_SPAN_MS
    doubtful = fixations["status"].isin(["not_located", "bridged"])
    fixations = fixations[doubtful & near.any(axis=1) & ~is_anchor.any(axis=1)]
    placed = mended.place(
        fixations["video_time_ms"].to_numpy(), track.camera.to_rays(fixations[["x_px", "y_px"]].to_numpy())
    )
    better = placed.error_deg < np.fmin(0.97 * fixations["error_deg"].to_numpy(), MAX_PROPOSAL_ERROR_DEG)
    # Beside a lost stretch, a guess that the anchor hardly improves is still worth a key press.
    run = (~doubtful).cumsum()
    in_stretch = run[fixations.index].isin(run[is_anchor.any(axis=1)]) & (
        fixations["status"] == "not_located"
    )
    better |= in_stretch.to_numpy() & (placed.error_deg < MAX_PROPOSAL_ERROR_DEG)
    proposals = fixations.assign(
        pano_x=placed.pano_px[:, 0], pano_y=placed.pano_px[:, 1], error_deg=placed.error_deg
    )
    return proposals.loc[better & track.scene.contains(placed.pano_px), COLUMNS].reset_index(drop=True)


@lru_cache(maxsize=2)
def _reference(path: Path, modified_ns: int) -> Reference:
    return Reference(path)


def _tracked(track: Track, frame: int, grey: Array, chroma: Array) -> TrackedFrame:
    head = track.head
    return TrackedFrame(
        frame,
        head.times_ms[frame],
        grey,
        chroma,
        head.orientations[frame],
        head.drifts_deg2[frame],
        head.spins[frame],
    )


def _pinned(track: Track, samples: pd.DataFrame, pano_px: Array) -> LocatedFrame:
    """The frame in the middle of a fixation, turned so that its gaze falls on the given point."""
    head, viewing, times_ms = track.head, track.viewing, samples["video_time_ms"].to_numpy()
    frame = head.nearest_frame(float(np.median(times_ms)))
    stable = head.stabilised(times_ms, track.camera.to_rays(samples[["x_px", "y_px"]].to_numpy()))
    ray = normalised(stable.mean(axis=0) @ head.orientations[frame])
    target = track.scene.to_directions(pano_px[0])
    target = normalised(2 * target - viewing.parallax.from_spot(target, target))
    rough = _upright_pose(track, frame)
    pose = level_axes(target) @ level_axes(normalised(rough @ ray)).T @ rough
    matches = PointPairs(
        track.camera.to_pixels(ray[None]), pano_px, np.array([CLICK_SD_RAD * track.camera.focal_px[0]])
    )
    return LocatedFrame(_tracked(track, frame, np.empty(0), np.empty(0)), viewing, matches, 0, pose=pose)


def _upright_pose(track: Track, frame: int) -> Array:
    """A pose for the frame that has its roll right, which one point cannot tell."""
    head = track.head
    apart_deg2 = np.abs(head.drifts_deg2 - head.drifts_deg2[frame])
    if track.scene.is_flat or apart_deg2[track.located_frames].min() < LOST_VARIANCE_DEG2 / 20:
        return track.pose_at(head.times_ms[[frame]])[0]
    # People keep their eyes level: down is the direction that the camera's right axis avoids.
    around = (apart_deg2 < LOST_VARIANCE_DEG2 / 20) & (
        np.abs(head.times_ms - head.times_ms[frame]) < PROPOSAL_SPAN_MS
    )
    axes = head.orientations[frame].T @ head.orientations[around]
    rights = axes[..., 0]
    down = normalised(
        np.linalg.solve(rights.T @ rights / len(rights) + 0.003 * np.eye(3), axes[..., 1].mean(axis=0))
    )
    right = normalised(np.cross(down, (0, 0, 1)))
    return np.stack([right, down, np.cross(right, down)])


def _searched_around(
    pin: LocatedFrame, track: Track, video: Video, matcher: Matcher
) -> Iterator[LocatedFrame]:
    """Match the unlocated frames on both sides of a pinned one, each from the last that was found."""
    located_ms, time_ms = track.head.times_ms[track.located_frames], pin.tracked.time_ms
    start_ms = located_ms[located_ms <= time_ms].max(initial=time_ms - SEARCH_SPAN_MS) + SEARCH_STEP_MS
    end_ms = located_ms[located_ms > time_ms].min(initial=time_ms + SEARCH_SPAN_MS) - SEARCH_STEP_MS
    size_px, frames = working_size(video.width_px, video.height_px, matcher.reference.looks_flat), []
    for frame in video.frames(start_ms, draft=True) if start_ms < end_ms else ():
        if frame.time_ms > end_ms:
            break
        if frame.time_ms >= start_ms and not frame.damaged:
            frames.append(
                _tracked(
                    track, track.head.nearest_frame(frame.time_ms), frame.grey(size_px), frame.chroma(size_px)
                )
            )
            start_ms = frame.time_ms + SEARCH_STEP_MS
    earlier = [tracked for tracked in frames if tracked.time_ms < time_ms]
    for side in (earlier[::-1], frames[len(earlier) :]):
        guide = pin
        for tracked in side:
            hit = matcher.follow(tracked, guide)
            if hit and hit.evidence >= tuned.FAR_EVIDENCE:
                yield (guide := hit)
