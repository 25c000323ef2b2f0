"""What the page is told about a session, ready for JSON."""

import json
from typing import Any

import numpy as np
import pandas as pd

from etgtools.corrections import Answer, Corrections, Shape
from etgtools.corrections.current import unused_sentences
from etgtools.corrections.offsets import offsets_in_force
from etgtools.location import Location
from etgtools.review.conflicts import changed_since
from etgtools.review.pictures import TILE_PX, level_count
from etgtools.review.queues import audit_order, is_doubtful, worst_first
from etgtools.review.session import Session
from gazemodel.fixations import OCCLUDED, OUTSIDE

Json = dict[str, Any]
NOMINAL_WIDTH_DEG = 60  # Only sets the first zoom on a flat picture of unknown width.
FIXATION_COLUMNS = [
    *("start_ms", "end_ms", "status", "reason", "error_deg", "pano_x", "pano_y"),
    *("guess_x", "guess_y", "video_time_ms", "x_px", "y_px"),
]


def overview(session: Session) -> Json:
    """All but the fixations, which the page asks for one recording at a time."""
    sources = session.sources
    with session.lock:
        corrections = session.corrections()
        mappings = [session.mapping(index, corrections) for index in range(len(sources.recordings))]
        everything = changes(session, None)
    tables = [mapping.fixations for mapping in mappings]
    recordings = [
        {
            "name": recording.name,
            "locations": list(session.pictures(index)),
            "frame": {"width": (camera := mappings[index].track.camera).width_px, "height": camera.height_px},
            "px_per_deg": round(float(np.radians(camera.focal_px[0])), 3),
        }
        for index, recording in enumerate(sources.recordings)
    ]
    return {
        "name": sources.name,
        "problems": [*sources.problems, *corrections.strays(*sources.all_names)],
        "recordings": recordings,
        "locations": [
            _location(location, sources.targets.get(location.name, [])) for location in sources.locations
        ],
        "queue": worst_first(tables),
        "offPicture": [
            (index, row)
            for index, table in enumerate(tables)
            for row in np.flatnonzero(table["status"].isin([OCCLUDED, OUTSIDE])).tolist()
        ],
        "auditOrder": audit_order([recording.name for recording in sources.recordings], tables),
        "changes": everything,
    }


def _location(location: Location, targets: list[str]) -> Json:
    scene = location.scene
    return {
        "name": location.name,
        "targets": targets,
        "width_px": scene.width_px,
        "height_px": scene.height_px,
        "wraps": scene.wraps,
        "px_per_deg": scene.width_px / (scene.width_deg or NOMINAL_WIDTH_DEG),
        "tile_px": TILE_PX,
        "levels": level_count(scene),
    }


def details(session: Session, index: int) -> Json:
    """A recording's fixations, and what else its timeline shows. Times are on the gaze clock."""
    mapping, guess = session.mapping(index), ["guess_x", "guess_y"]
    fixations = mapping.fixations[FIXATION_COLUMNS].assign(doubtful=is_doubtful(mapping.fixations))
    fixations["location"] = mapping.fixations.get("location", next(iter(mapping.tracks)))
    for name, track in mapping.tracks.items():
        off_picture = ~track.scene.contains(fixations[guess].to_numpy(float))
        fixations.loc[off_picture & (fixations["location"] == name), guess] = np.nan
    plan, export = mapping.plan, session.exports[mapping.plan.name]
    trials = [
        other
        for other in session.sources.recordings
        if (other.gaze, other.reading) == (plan.gaze, plan.reading)
    ]
    edges = np.flatnonzero(np.diff(mapping.gaze["status"] == OCCLUDED, prepend=False, append=False))
    markers = export.markers if export.markers is not None else pd.DataFrame()
    return {
        "fixations": json.loads(fixations.to_json(orient="records")),
        "frame_count": len(mapping.track.head.times_ms),
        "span_ms": export.samples["time_ms"].iloc[[0, -1]].tolist(),
        "trials": [{"name": one.name, "start_ms": one.start_ms, "end_ms": one.end_ms} for one in trials],
        "markers": json.loads(markers.to_json(orient="records")),
        "occluded": mapping.gaze["time_ms"].to_numpy()[edges.reshape(-1, 2) - (0, 1)].tolist(),
    }


def changes(session: Session, seen: str | None) -> Json:
    """The corrections of each recording and location that changed after the action `seen`, or of all."""
    with session.lock:
        actions = session.store.actions()
        corrections, entries = session.corrections(), list(changed_since(actions, seen or ""))
        recordings = {entry.recording for entry in entries if not isinstance(entry, Shape)}
        locations = {entry.location for entry in entries if isinstance(entry, Shape)}
        return {
            "seen": actions[-1].id if actions else "",
            "labels": list(
                dict.fromkeys(e.label for e in corrections.entries if isinstance(e, Answer) and e.label)
            ),
            "recordings": {
                index: _answers(session, index, corrections.of_recording(recording.name))
                for index, recording in enumerate(session.sources.recordings)
                if seen is None or recording.name in recordings
            },
            "locations": {
                index: _shapes(location, corrections)
                for index, location in enumerate(session.sources.locations)
                if seen is None or location.name in locations
            },
        }


def _answers(session: Session, index: int, corrections: Corrections) -> Json:
    name, pictures = session.sources.recordings[index].name, session.pictures(index)
    fixations = session.mapping(index, corrections).fixations
    answers, audits = (corrections.matches(kind, fixations, name, pictures) for kind in ("fixation", "audit"))
    return {
        "mapping": corrections.digest("offset"),
        "offsets": [vars(o) | {"size_deg": o.size_deg} for o in offsets_in_force(corrections.offsets(name))],
        "answers": {row: vars(answer) for row, answer in answers.by_row.items()},
        "audits": {row: vars(answer) for row, answer in audits.by_row.items()},
        "problems": unused_sentences(answers, audits),
    }


def _shapes(location: Location, corrections: Corrections) -> Json:
    shapes, problems = corrections.shapes(location.name, location.picture)
    return {"shapes": [vars(shape) for shape in shapes], "problems": problems}
