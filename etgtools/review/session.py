"""A sitting at the review page: the mappings under review, and the corrections made to them."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from etgtools.corrections import Answer, AuditSummary, Corrections, Offset, Shape, Store
from etgtools.corrections.audit import audit_table, summarise_audit
from etgtools.corrections.entries import Entry, GazeSignature, fingerprint
from etgtools.corrections.matching import Pictures, anchor_at
from etgtools.corrections.offsets import offset_deg_at, offset_px_at
from etgtools.corrections.signature import gaze_signature, has_signature
from etgtools.corrections.store import in_force
from etgtools.mapping.track import main_track
from etgtools.processing import Mapping, RecordingPlan, map_export
from etgtools.recordings import Recording
from etgtools.review.conflicts import changed_since, collide
from etgtools.review.queues import is_doubtful
from etgtools.review.sources import Sources
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.scoring.regions import NO_REGION

MAX_OFFSET_DEG = 20


class ConflictError(InputError):
    """The page must look again before it may save this."""


class Session:
    """Safe to call from several threads. The folder of corrections is its only lasting state."""

    def __init__(self, sources: Sources) -> None:
        self.store = Store(sources.corrections_folder)
        self.lock = threading.RLock()
        self._mappings: dict[str, tuple[list[Offset], Mapping]] = {}
        self.exports: dict[str, Recording] = {}
        self._is_same_gaze = cache(self._has_signature)
        self._fingerprints = {place.name: fingerprint(place.picture) for place in sources.locations}
        self.sources = replace(sources, recordings=[], problems=list(sources.problems))
        for plan in sources.recordings:
            try:
                self._open(plan)
            except InputError as error:
                self.sources.problems.append(str(error))

    def _open(self, plan: RecordingPlan) -> None:
        export = self.exports[plan.name] = plan.read_export(
            main_track(self.sources.tracks[plan.name]).camera.size_px
        )
        corrections, swapped = Corrections.from_actions(self.store.actions()).on_gaze(export)
        if self._mapping(plan, corrections).fixations.empty:
            raise InputError(f"{plan.name}: it has no fixations to review")
        self.sources.problems += swapped
        self.sources.recordings.append(plan)

    def corrections(self) -> Corrections:
        """Those in force, without any that were made on other gaze."""
        with self.lock:
            return Corrections.from_actions(self.store.actions()).where_gaze(self._is_same_gaze)[0]

    def _has_signature(self, name: str, signature: GazeSignature | None) -> bool:
        return name not in self.exports or has_signature(self.exports[name].samples, signature)

    def pictures(self, index: int) -> Pictures:
        """The scene and the fingerprint of each picture that a recording meets."""
        met = self.sources.tracks[self.sources.recordings[index].name]
        return {
            one.name: (one.scene, self._fingerprints[one.name])
            for one in self.sources.locations
            if one.name in met
        }

    def mapping(self, index: int, corrections: Corrections | None = None) -> Mapping:
        """With the gaze offsets now in force, and no other corrections."""
        with self.lock:
            return self._mapping(self.sources.recordings[index], corrections or self.corrections())

    def _mapping(self, plan: RecordingPlan, corrections: Corrections) -> Mapping:
        name, offsets = plan.name, corrections.offsets(plan.name)
        if name not in self._mappings or self._mappings[name][0] != offsets:
            mapping = map_export(plan, self.sources.tracks[name], self.exports[name], corrections)
            self._mappings[name] = offsets, mapping
        return self._mappings[name][1]

    def save(self, entries: Sequence[Entry], seen: str | None = None) -> str:
        """Store one action and return its id. `seen` is the last action that its author knew of."""
        with self.lock:
            actions = self.store.actions()
            unseen = [] if seen is None else list(changed_since(actions, seen))
            if any(collide(new, other) for other in unseen for new in entries):
                raise ConflictError("Another tab has just changed this. It is shown as it now stands.")
            corrections = self.corrections()
            entries = [self._stamped(entry, corrections) for entry in entries]
            self._try_offsets(entries, corrections)
            return self.store.add(entries).id

    def _try_offsets(self, entries: Sequence[Entry], corrections: Corrections) -> None:
        """An offset with which its recording cannot be mapped is never stored."""
        for offset in (entry for entry in entries if isinstance(entry, Offset)):
            _refuse_far(offset.size_deg)
            last_ms = self.exports[offset.recording].samples["time_ms"].iloc[-1]
            if (offset.start_ms or 0) >= last_ms:
                raise InputError(
                    f"The span starts after the recording, which ends at {last_ms / 1000:.2f} s."
                )
            tried = corrections + Corrections(tuple(entries))
            if self.mapping(self.index_of(offset.recording), tried).fixations.empty:
                raise InputError("With this offset the recording would have no fixations.")

    def set_standing(self, action_id: str, stands: bool) -> None:
        """Withdraw a stored step, or restore it."""
        with self.lock:
            actions = self.store.actions()
            if not any(action.id == action_id for action in actions):
                raise InputError(f"{self.store.folder}: that step is no longer there")
            undoings = [action.id for action in in_force(actions) if action.undoes == action_id]
            for undone in undoings if stands else [action_id] * (not undoings):
                self.store.add(undoes=undone)

    def _stamped(self, entry: Entry, corrections: Corrections) -> Entry:
        """Note the picture, the gaze and the gaze offset that the entry rests on."""
        name = entry.name if isinstance(entry, Shape) and entry.points_px else getattr(entry, "label", None)
        if name and name.strip().casefold() == NO_REGION:
            raise InputError(f'The tables use "{NO_REGION}" for gaze in no region, so choose another name.')
        if isinstance(entry, Shape):
            return replace(entry, panorama=self._fingerprint(entry.location))
        index = self.index_of(entry.recording)
        entry = replace(entry, gaze=gaze_signature(self.exports[entry.recording].samples))
        if not isinstance(entry, Answer):
            return entry
        if entry.anchor:
            entry = replace(
                entry, anchor=anchor_at(corrections.answers("fixation", entry.recording), entry.anchor[0])
            )
        middle_ms = np.array([(entry.start_ms + entry.end_ms) / 2])
        right_deg, up_deg = (
            offset_deg_at(corrections.offsets(entry.recording), middle_ms)[0].round(3).tolist()
        )
        x, y = (None if px is None else round(px, 2) for px in (entry.pano_x, entry.pano_y))
        location = self._location_of(entry, index)
        stamps: dict[str, Any] = {"location": location, "panorama": self._fingerprint(location)}
        return replace(entry, pano_x=x, pano_y=y, offset_deg=(right_deg, up_deg), **stamps)

    def _location_of(self, answer: Answer, index: int) -> str:
        """The picture that the answer names, or else the one that its fixation is on."""
        met = list(self.pictures(index))
        if len(met) == 1:
            return met[0]
        if answer.location and answer.location not in met:
            raise InputError(
                f'"{answer.location}" was not found in the video of {answer.recording}; use one of '
                f"{', '.join(met)}"
            )
        return answer.location or _fixation_at(self.mapping(index), answer.start_ms)["location"]

    def _fingerprint(self, name: str) -> str:
        location = next((place for place in self.sources.locations if place.name == name), None)
        if location is None:
            raise InputError(f"there is no location {name!r} in {self.sources.name}")
        if fingerprint(location.picture) != self._fingerprints[name]:
            raise InputError(f"{location.picture}: it has changed during the review; map and review again")
        return self._fingerprints[name]

    def index_of(self, name: str) -> int:
        names = [recording.name for recording in self.sources.recordings]
        if name not in names:
            raise InputError(f"there is no mapped recording {name!r}; use one of {', '.join(names[:10])}")
        return names.index(name)

    def audit(self) -> AuditSummary | None:
        corrections, tables = self.corrections(), []
        for index, recording in enumerate(self.sources.recordings):
            fixations, pictures = self.mapping(index, corrections).fixations, self.pictures(index)
            matches = corrections.matches("audit", fixations, recording.name, pictures)
            tables += [audit_table(fixations, matches.by_row, pictures)] if matches.by_row else []
        return summarise_audit(pd.concat(tables)) if tables else None

    def proposals(self, index: int, location: str, anchor: dict[str, float]) -> pd.DataFrame:
        """Places for the doubtful fixations around a click, indexed by their row numbers."""
        from etgtools.mapping import propose_from_anchors

        mapping = self.mapping(index).on(location)
        proposed = propose_from_anchors(mapping, pd.DataFrame([anchor]), mapping.plan.video, mapping.picture)
        rows = mapping.fixations["start_ms"].searchsorted(proposed["start_ms"])
        return proposed.set_axis(rows).loc[
            is_doubtful(mapping.fixations)[rows], ["pano_x", "pano_y", "error_deg"]
        ]

    def offset_to(
        self, index: int, start_ms: float, point_px: Array, location: str | None
    ) -> tuple[Array, Array]:
        """The offset from the exported gaze that puts a fixation on a point, and the point on the frame.

        The point is given on the picture of a `location`, or with None on the frame.
        """
        mapping = self.mapping(index)
        fixation = _fixation_at(mapping, start_ms)
        if location is not None:
            point_px = mapping.tracks[location].to_frame(
                np.array([fixation["video_time_ms"]]), point_px[None]
            )[0]
        offsets = self.corrections().offsets(self.sources.recordings[index].name)
        in_force_px = offset_px_at(offsets, np.array([(fixation["start_ms"] + fixation["end_ms"]) / 2]))[0]
        offset_px = in_force_px + point_px - fixation[["x_px", "y_px"]].to_numpy(float)
        if not np.isfinite(offset_px).all():
            raise InputError(
                "That place cannot be found on this frame; click the target on the frame instead."
            )
        _refuse_far(float(np.degrees(np.hypot(*offset_px) / mapping.track.camera.focal_px[0])))
        return offset_px, point_px


def _fixation_at(mapping: Mapping, start_ms: float) -> pd.Series:
    return mapping.fixations.iloc[np.abs(mapping.fixations["start_ms"] - start_ms).argmin()]


def _refuse_far(offset_deg: float) -> None:
    if offset_deg > MAX_OFFSET_DEG:
        raise InputError(
            f"That would shift the gaze by {offset_deg:.0f}°, and glasses do not slip by more than "
            f"{MAX_OFFSET_DEG}°. Click the target that the ring should be on."
        )
