"""How much of a recording was mapped and how well, and what was found out on the way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from etgtools.corrections import AuditSummary
from etgtools.mapping import Track
from etgtools.mapping.track import main_track
from etgtools.processing.plan import RecordingPlan
from etgtools.recordings import Recording
from gazemodel.fixations import NOT_LOCATED, OCCLUDED, OUTSIDE
from gazemodel.scene import angle_between_deg

LOW_SHARE = 0.8
CUT_OFF_MS = 1000
FAR_OFFSET_M = 1.0
SURPRISING_ZOOM, VAGUE_WIDTH_SHARE = 0.12, 0.03


@dataclass(frozen=True)
class Findings:
    """What no table of a mapping holds. The first two tell whether its pictures and video have changed.

    Shares are of the samples in which the tracker saw the eye, before any fixation was corrected.
    """

    fingerprints: dict[str, str]
    video_bytes: int
    warnings: list[str]
    notes: tuple[str, ...] = ()
    mapped_share: float | None = None
    outside_share: float | None = None
    occluded_share: float | None = None
    median_error_deg: float | None = None
    gaze_offsets: int = 0
    audit: AuditSummary | None = None


def video_warnings(plan: RecordingPlan, tracks: dict[str, Track]) -> list[str]:
    track = main_track(tracks)
    notes, filmed_ms, warnings = track.notes, track.head.times_ms[-1], []
    if notes.stated_duration_ms - filmed_ms > CUT_OFF_MS:
        warnings.append(
            f"{plan.video.name}: the file is cut off: it stops after {filmed_ms / 1000:.1f} of its "
            f"{notes.stated_duration_ms / 1000:.1f} s, and the rest is unmapped; copy it again"
        )
    if notes.damaged_frames:
        warnings.append(f"{plan.video.name}: {notes.damaged_frames} frames are damaged and were not matched")
    for name, (_, settings) in zip(plan.pictures, plan.locating, strict=True):
        if name in tracks:
            found = _picture_warnings(tracks[name], settings.width_deg, plan.has_several)
            warnings += [f"{name}: " * plan.has_several + warning for warning in found]
    return warnings


def _picture_warnings(track: Track, stated_width_deg: float | None, is_walk: bool) -> list[str]:
    notes, warnings = track.notes, []
    if (offset_m := np.linalg.norm(track.viewing.parallax.offset_m)) > FAR_OFFSET_M and not is_walk:
        warnings.append(
            f"the wearer stood about {offset_m:.1f} m from where the panorama was taken; check the gaze on "
            "nearby objects by eye"
        )
    if stated_width_deg and abs(np.log(notes.lens_zoom)) > SURPRISING_ZOOM:
        size = "wider" if notes.lens_zoom > 1 else "narrower"
        warnings.append(f"the video shows the picture to be {size} than stated; check `width_deg`")
    if notes.width_sd_deg > VAGUE_WIDTH_SHARE * (track.scene.width_deg or 0):
        warnings.append("the video shows too little of the panorama to measure its width; give `width_deg`")
    return warnings


def gaze_findings(of_video: Findings, recording: Recording, gaze: pd.DataFrame) -> Findings:
    seen = gaze[gaze["x_deg"].notna()]
    shares = {
        "mapped_share": seen["pano_x"].notna().mean(),
        "outside_share": (seen["status"] == OUTSIDE).mean(),
        "occluded_share": (seen["status"] == OCCLUDED).mean(),
        "median_error_deg": seen["error_deg"][seen["pano_x"].notna()].median(),
    }
    known: dict[str, Any] = {name: float(value) for name, value in shares.items() if not np.isnan(value)}
    return replace(
        of_video, warnings=[*of_video.warnings, *loss_warnings(gaze)], notes=recording.notes, **known
    )


def loss_warnings(gaze: pd.DataFrame) -> list[str]:
    seen = gaze[gaze["x_deg"].notna()]
    lost = seen["reason"][seen["status"] == NOT_LOCATED]
    if len(lost) > (1 - LOW_SHARE) * len(seen):
        share = len(lost) / len(seen)
        return [f'{share:.0%} of the gaze could not be located, mostly with the reason "{lost.mode()[0]}"']
    return ["the tracker never saw the eye, so there is nothing to map"] * seen.empty


def video_facts(track: Track) -> dict[str, Any]:
    """For `summary.json`."""
    camera = track.camera
    edges_px = np.array([[-0.5, camera.centre_px[1]], [camera.width_px - 0.5, camera.centre_px[1]]])
    return {
        "frames": len(track.head.times_ms),
        "matched_frames": len(track.matches),
        "damaged_frames": track.notes.damaged_frames,
        "lens": {
            "source": camera.source,
            "width_deg": float(angle_between_deg(*camera.to_rays(edges_px))),
            "focal_px": camera.focal_px[0],
            "k1": (*camera.distortion, 0.0)[0],
            "readout_ms": track.viewing.readout_ms,
        },
        "offset_m": float(np.linalg.norm(track.viewing.parallax.offset_m)),
        "width_sd_deg": track.notes.width_sd_deg,
    }
