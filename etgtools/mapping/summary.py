"""How much of a recording was mapped and how well, and what was found out on the way."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from etgtools.events import EventSettings
from etgtools.mapping.result import Mapping
from etgtools.mapping.settings import MappingSettings
from etgtools.mapping.sync.estimate import Sync
from etgtools.mapping.track import Track
from etgtools.recordings.recording import Recording
from gazemodel.scene import angle_between_deg

LOW_SHARE = 0.8
CUT_OFF_MS = 1000
FAR_OFFSET_M = 1.0
SURPRISING_ZOOM, VAGUE_WIDTH_SHARE = 0.12, 0.03


def summarise_video(track: Track, settings: MappingSettings) -> dict[str, Any]:
    camera, times_ms, notes = track.camera, track.head.times_ms, track.notes
    edges = camera.to_rays(
        np.array([[-0.5, camera.centre_px[1]], [camera.width_px - 0.5, camera.centre_px[1]]])
    )
    offset_m = float(np.linalg.norm(track.viewing.parallax.offset_m))
    warnings = []
    if notes.stated_duration_ms - times_ms[-1] > CUT_OFF_MS:
        warnings.append(
            f"{notes.video}: the file is cut off: it stops after {times_ms[-1] / 1000:.1f} of its "
            f"{notes.stated_duration_ms / 1000:.1f} s, and the rest is unmapped; copy it again"
        )
    if notes.damaged_frames:
        warnings.append(f"{notes.video}: {notes.damaged_frames} frames are damaged and were not matched")
    if offset_m > FAR_OFFSET_M:
        warnings.append(
            f"the wearer stood about {offset_m:.1f} m from the panorama's spot; check near things by eye"
        )
    if settings.width_deg and abs(np.log(notes.lens_zoom)) > SURPRISING_ZOOM:
        size = "wider" if notes.lens_zoom > 1 else "narrower"
        warnings.append(f"the video shows the picture to be {size} than stated; check `width_deg`")
    if notes.width_sd_deg > VAGUE_WIDTH_SHARE * (track.scene.width_deg or 0):
        warnings.append(
            "the video shows too little of the panorama to measure its width well; give `width_deg`"
        )
    return {
        "etgtools": version("etgtools"),
        "video": notes.video,
        "panorama": notes.panorama,
        "settings": {name: value for name, value in asdict(settings).items() if name != "threads"},
        "frames": len(times_ms),
        "matched_frames": len(track.matches),
        "damaged_frames": notes.damaged_frames,
        "lens": {
            "source": camera.source,
            "width_deg": float(angle_between_deg(*edges)),
            "focal_px": camera.focal_px[0],
            "k1": (*camera.distortion, 0.0)[0],
            "readout_ms": track.viewing.readout_ms,
        },
        "offset_m": offset_m,
        "width_sd_deg": notes.width_sd_deg,
        "warnings": warnings,
    }


def summarise(
    track: Track,
    settings: MappingSettings,
    recording: Recording,
    sync: Sync,
    gaze: pd.DataFrame,
    fixations: pd.DataFrame,
    events: EventSettings,
) -> dict[str, Any]:
    """Shares are of the samples in which the tracker saw the eye."""
    summary, seen = summarise_video(track, settings), gaze[gaze["x_deg"].notna()]
    shares = {
        "mapped_share": seen["pano_x"].notna().mean(),
        "outside_share": (seen["status"] == "outside").mean(),
        "median_error_deg": seen["error_deg"][seen["pano_x"].notna()].median(),
    }
    lost = seen["reason"][seen["status"] == "not_located"]
    if len(lost) > (1 - LOW_SHARE) * len(seen):
        summary["warnings"].append(
            f"{recording.path}: {len(lost) / len(seen):.0%} of the gaze could not be located, mostly "
            f'with the reason "{lost.mode()[0]}"'
        )
    if seen.empty:
        summary["warnings"].append(
            f"{recording.path}: the tracker never saw the eye, so there is nothing to map"
        )
    return summary | {
        "gaze": str(recording.path.absolute()),
        "recording": recording.name,
        "notes": list(recording.notes),
        "event_settings": asdict(events),
        "samples": len(gaze),
        "span_ms": gaze["time_ms"].iloc[[0, -1]].tolist(),
        **{name: None if np.isnan(value) else float(value) for name, value in shares.items()},
        "fixations": {
            str(status): int(count) for status, count in fixations["status"].value_counts().items()
        },
        "sync": asdict(sync),
    }


def describe(mapping: Mapping) -> str:
    """The summary in a few lines."""
    summary, scene = mapping.summary, mapping.scene
    located = (mapping.frames["status"] != "not_located").mean()
    lines = [f"{located:.1%} of {summary['frames']} frames located"]
    if summary.get("mapped_share") is not None:
        error = (
            ""
            if summary["median_error_deg"] is None
            else f", to about {summary['median_error_deg']:.2f} degrees"
        )
        counts = mapping.fixations["status"].value_counts()
        lines += [
            f"gaze: {summary['mapped_share']:.1%} mapped{error}; {summary['outside_share']:.1%} outside",
            "fixations: " + (", ".join(f"{count} {status}" for status, count in counts.items()) or "none"),
            f"sync: {Sync(**summary['sync'])}",
        ]
    if scene.is_flat and summary["lens"]["source"] == "guess":
        lines.append("lens: unknown, so degrees are rough; give its width as `field_deg`")
    doubt = f" (give or take {summary['width_sd_deg']:.0f})" if summary["width_sd_deg"] else ""
    lines.append(f"picture: {scene.projection}, {scene.width_deg:.0f} degrees wide{doubt}")
    return "\n  ".join([*lines, *summary.get("notes", ())])
