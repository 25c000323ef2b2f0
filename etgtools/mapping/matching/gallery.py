"""The pictures that one video may meet."""

from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from etgtools.engine.crew import Crew
from etgtools.mapping.matching.reference import Reference
from etgtools.mapping.matching.shortlist import CHECKED_PICTURES, Shortlist
from etgtools.mapping.settings import MOST_PICTURES, MappingSettings
from gazemodel.errors import InputError

Pictures = Sequence[tuple[Path, MappingSettings]]


class Gallery:
    """`references` and their `settings` are in the order of the pictures."""

    def __init__(self, pictures: Pictures) -> None:
        if not 0 < len(pictures) <= MOST_PICTURES:
            raise InputError(
                f"a recording takes from 1 to {MOST_PICTURES} pictures, not {len(pictures)}; "
                "cut a longer walk into trials"
            )
        self.references = [Reference(path, is_walked=len(pictures) > 1) for path, _ in pictures]
        self.settings = [settings for _, settings in pictures]
        self.is_tracked = self.settings[0].matcher == "tracking"

    def __len__(self) -> int:
        return len(self.references)

    @property
    def has_flat(self) -> bool:
        return any(
            settings.projection == "flat" or reference.looks_flat
            for reference, settings in zip(self.references, self.settings, strict=True)
        )

    def index_with(self, crew: Crew) -> None:
        """Index each picture once, where each of the crew would otherwise do it for itself."""
        if len(self) > 1 and crew.size > 1:
            self.references = crew.map(_indexed, self.references, len(self) <= CHECKED_PICTURES)

    @cached_property
    def shortlist(self) -> Shortlist:
        return Shortlist(self.references)

    def keep_only(self, numbers: Collection[int]) -> None:
        """Free the pixels of the other pictures, unless they are few."""
        for number, reference in enumerate(self.references if len(self) > CHECKED_PICTURES else ()):
            if number not in numbers:
                reference.release()


def _indexed(reference: Reference, is_likely_met: bool) -> Reference:
    reference.index(is_likely_met and reference.needs_fine_index)
    if not is_likely_met:
        reference.release()
    return reference
