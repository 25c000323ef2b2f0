"""Tell from their paths which files belong together."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

A = TypeVar("A", bound=Hashable)
B = TypeVar("B", bound=Hashable)
Likeness = tuple[float, ...] | None

ROLES = {
    "mask": ("mask", "masks", "textmask", "text"),
    "regions": ("region", "regions", "aoi", "aois", "roi", "rois", "labels"),
    "target_picture": ("target", "targets"),
    "target_icon": ("icon", "icons"),
}
PANORAMA_WORDS = ("panorama", "panoramas", "pano", "panos")
# These say what a file is, not whose or from where.
COMMON = {
    *PANORAMA_WORDS,
    *(word for words in ROLES.values() for word in words),
    *re.findall(
        r"\w+",
        "video videos scene scenes scenevideo world camera worldcamera fullstream recording recordings "
        "gaze gazedata livedata json positions export exports raw data samples fixations segments "
        "image images picture pictures photo photos reference referenceimage stimuli location locations",
    ),
}


def all_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text))


@cache
def words(path: Path) -> list[str]:
    """The words of a relative path that tell it from others, in lower case."""
    return [word for word in all_words(str(path.with_suffix("")).casefold()) if word not in COMMON]


def role(path: Path) -> str | None:
    """What a picture's name, or else its folder's, says that it is."""
    for part in (path.stem, path.parent.name):
        said = set(all_words(part.casefold()))
        if found := next((key for key in reversed(ROLES) if said & set(ROLES[key])), None):
            return found
    return None


def within(part: Sequence[str], whole: Sequence[str]) -> bool:
    return Counter(part) <= Counter(whole)


def likeness(a: Path, b: Path) -> Likeness:
    """Larger for a better pair; None where the paths contradict each other, as P01/a and P02/a do."""
    ours, theirs = sorted((words(a), words(b)), key=len)
    if ours and set(ours).isdisjoint(theirs):
        return None
    same_name = bool(words(Path(a.name))) and words(Path(a.name)) == words(Path(b.name))
    numbered = sorted(([word for word in side if not word.isalpha()] for side in (ours, theirs)), key=len)
    if not (within(ours, theirs) or (same_name and within(*numbered))):
        return None
    shared = (Counter(ours) & Counter(theirs)).total()
    return ours == theirs, shared / max(len(theirs), 1), a.parent == b.parent


def clear_best(options: Sequence[B], score: Callable[[B], Likeness]) -> B | None:
    """The option with the highest score, unless another is as good."""
    scores = {option: value for option in options if (value := score(option)) is not None}
    top = max(scores.values(), default=None)
    best = [option for option, value in scores.items() if value == top]
    return best[0] if len(best) == 1 else None


def pair_up(left: Sequence[A], right: Sequence[B], score: Callable[[A, B], Likeness]) -> dict[A, B]:
    """The pairs in which each is the other's clear best."""
    choices = {one: clear_best(right, partial(score, one)) for one in left}

    def choice_of(other: B) -> A | None:
        return clear_best(left, lambda one: score(one, other))

    return {one: other for one, other in choices.items() if other is not None and choice_of(other) == one}
