"""The corrections in force, and what they do to recordings, fixations and locations."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from etgtools.corrections.audit import audit_table
from etgtools.corrections.entries import Answer, Entry, GazeSignature, Offset, Shape, fingerprint
from etgtools.corrections.fixations import corrected_fixations
from etgtools.corrections.matching import MatchedAnswers, Pictures, match_answers
from etgtools.corrections.offsets import offset_px_at, offsets_in_force
from etgtools.corrections.signature import has_signature
from etgtools.corrections.store import Action, Store, in_force
from gazemodel.scene import Scene

if TYPE_CHECKING:
    from etgtools.recordings import Recording


@dataclass(frozen=True)
class Corrected:
    """`audit` is for `summarise_audit`. `problems` has a sentence for each answer kept but not applied."""

    fixations: pd.DataFrame
    audit: pd.DataFrame
    problems: list[str]
    offset_count: int


@dataclass(frozen=True, repr=False)
class Corrections:
    """Entries, oldest first. Two sets may be joined with `+`; the second one then wins."""

    entries: tuple[Entry, ...] = ()

    @classmethod
    def from_actions(cls, actions: list[Action]) -> "Corrections":
        return cls(tuple(entry for action in in_force(actions) for entry in action.entries))

    def __repr__(self) -> str:
        return f"<Corrections: {len(self.entries)} entries>"

    def __add__(self, later: "Corrections") -> "Corrections":
        return Corrections(self.entries + later.entries)

    def of_recording(self, name: str) -> "Corrections":
        return Corrections(tuple(e for e in self.entries if not isinstance(e, Shape) and e.recording == name))

    def of_location(self, name: str) -> "Corrections":
        return Corrections(tuple(e for e in self.entries if isinstance(e, Shape) and e.location == name))

    def recording_names(self) -> list[str]:
        return list(dict.fromkeys(entry.recording for entry in self.entries if not isinstance(entry, Shape)))

    def offsets(self, name: str) -> list[Offset]:
        return [entry for entry in self.entries if isinstance(entry, Offset) and entry.recording == name]

    def answers(self, kind: str, name: str) -> list[Answer]:
        return [e for e in self.entries if isinstance(e, Answer) and (e.kind, e.recording) == (kind, name)]

    def digest(self, *kinds: str) -> str:
        """A cache key for all entries, or for those of some kinds: fixation, audit, offset, shape."""
        entries = [entry for entry in self.entries if not kinds or entry.kind in kinds]
        return hashlib.sha256(ascii(entries).encode()).hexdigest()[:16]

    def on_gaze(self, recording: "Recording", name: str | None = None) -> tuple["Corrections", list[str]]:
        """Without those made on other gaze than this untrimmed export's, and a sentence if there are any."""
        own = name or recording.name
        return self.where_gaze(
            cache(lambda of, signature: of != own or has_signature(recording.samples, signature))
        )

    def where_gaze(
        self, is_same: Callable[[str, GazeSignature | None], bool]
    ) -> tuple["Corrections", list[str]]:
        """`on_gaze` for many recordings: `is_same` judges a recording's name and an entry's signature."""
        kept: list[Entry] = []
        left_out: Counter[str] = Counter()
        for entry in self.entries:
            if isinstance(entry, Shape) or is_same(entry.recording, entry.gaze):
                kept.append(entry)
            else:
                left_out[entry.recording] += 1
        return Corrections(tuple(kept)), [
            f"{name}: {count} of its corrections are kept but not applied: they were made on other gaze "
            "data than its export now holds; restore the earlier export, or review the recording again"
            for name, count in left_out.items()
        ]

    def shift_gaze(self, recording: "Recording", name: str | None = None) -> "Recording":
        """The recording with its gaze offsets added. Call it before trimming or mapping the gaze."""
        offsets = self.on_gaze(recording, name)[0].offsets(name or recording.name)
        if not offsets:
            return recording
        samples = recording.samples.copy()
        samples[["x_px", "y_px"]] += offset_px_at(offsets, samples["time_ms"].to_numpy())
        return replace(recording, samples=samples)

    def matches(self, kind: str, fixations: pd.DataFrame, name: str, pictures: Pictures) -> MatchedAnswers:
        """Pair one recording's `fixation` or `audit` answers with the rows of its table."""
        if not (answers := self.answers(kind, name)):
            return MatchedAnswers({}, [])
        return match_answers(answers, fixations, pictures, self.offsets(name))

    def apply(
        self, fixations: pd.DataFrame, name: str, scene: Scene, panorama: Path | str | None
    ) -> Corrected:
        """Correct the fixations of the recording `name`, as they came from its mapping onto one picture."""
        return self.apply_on(fixations, name, {"": (scene, fingerprint(panorama) if panorama else None)})

    def apply_on(self, fixations: pd.DataFrame, name: str, pictures: Pictures) -> Corrected:
        """`apply` for any number of pictures."""
        answers, audited = (self.matches(kind, fixations, name, pictures) for kind in ("fixation", "audit"))
        return Corrected(
            corrected_fixations(fixations, answers.by_row, pictures),
            audit_table(fixations, audited.by_row, pictures),
            unused_sentences(answers, audited),
            len(offsets_in_force(self.offsets(name))),
        )

    def shapes(self, location: str, panorama: Path | str) -> tuple[list[Shape], list[str]]:
        """The shapes drawn on this very picture, and a sentence if others are kept but not applied."""
        latest = {e.id: e for e in self.of_location(location).entries if isinstance(e, Shape)}
        drawn = [shape for shape in latest.values() if shape.points_px]
        valid = [shape for shape in drawn if shape.panorama in (None, fingerprint(panorama))]
        if len(valid) == len(drawn):
            return valid, []
        count = len(drawn) - len(valid)
        return valid, [f"{location}: {count} drawn shapes are kept but not applied: the panorama has changed"]

    def strays(self, recordings: Collection[str], locations: Collection[str]) -> list[str]:
        """A sentence for each recording or location that has corrections but is not among these."""
        owners: Iterable[tuple[str, str]] = dict.fromkeys(
            ("location", e.location) if isinstance(e, Shape) else ("recording", e.recording)
            for e in self.entries
        )
        return [
            f"{name}: its corrections are kept but not applied: there is no {kind} of that name"
            for kind, name in owners
            if name not in (locations if kind == "location" else recordings)
        ]


def unused_sentences(*matches: MatchedAnswers) -> list[str]:
    return [
        f"{answer.recording}: the {'audit answer' if answer.kind == 'audit' else 'correction'} at "
        f"{answer.start_ms / 1000:.2f} s is kept but not applied: {cause}"
        for found in matches
        for answer, cause in found.unused
    ]


def load_corrections(folder: Path | str) -> Corrections:
    """Read a folder of corrections; one that does not exist holds none.

    >>> load_corrections("my_study/corrections").recording_names()
    """
    return Corrections.from_actions(Store(folder).actions())


def recording_corrections_folder(gaze: Path | str) -> Path:
    """Where the corrections of a recording outside any study live: beside its gaze export."""
    gaze = Path(gaze).resolve()
    return gaze.with_name(f"{gaze.name}.corrections")
