"""Propose the patterns that cut recordings into trials, from the names of their markers."""

import re
from collections.abc import Collection, Iterable

from etgtools.files.headers import name_key

ENDS = {"start": ("end", "stop"), "begin": ("end",), "onset": ("offset",), "on": ("off",)}
# The word stands first or last, apart from the rest or as in `IntervalStart`.
EDGE = re.compile(
    rf"(?i:^({'|'.join(ENDS)})(?![a-z]))|(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:({'|'.join(ENDS)}))$"
)
NO_TRIAL = ("recording", "calibrat", "validat", "practice")
PIECES = re.compile(r"([\W_]+|(?<=[^\W\d])(?=\d))")


def proposed_rules(names: Iterable[str], locations: Collection[str]) -> dict[str, object]:
    """The keys of `[trials]` for the commonest pair of start and end markers; empty if there is none."""
    known = {name.casefold(): name for name in names}
    families: dict[tuple[str, str, str], list[str]] = {}
    for name in known.values():
        if found := EDGE.search(name):
            rest, word = name[: found.start()] + name[found.end() :], found[0].casefold()
            form = "{1}{0}" if found[1] else "{0}{1}"
            for end in (end for end in ENDS[word] if form.format(rest, end).casefold() in known):
                families.setdefault((form, word, end), []).append(rest)
    wanted = {
        key: kept
        for key, rests in families.items()
        if (kept := [rest for rest in rests if not any(word in rest.casefold() for word in NO_TRIAL)])
    }
    if not wanted:
        return {}
    form, start, end = key = max(wanted, key=lambda key: len(wanted[key]))
    middle = _shared_pattern(wanted[key], {name_key(name) for name in locations})
    skipped = [form.format(rest, start) for rest in families[key] if rest not in wanted[key]]
    return {"start": form.format(middle, start), "end": form.format(middle, end), "skip": skipped or None}


def _shared_pattern(texts: list[str], locations: set[str]) -> str:
    """What the texts share, with a label in place of each part in which they differ."""
    for location in sorted(locations, key=len, reverse=True):
        spelt = re.compile(rf"(?<![^\W_]){'[ _]?'.join(map(re.escape, location))}(?![^\W_])", re.IGNORECASE)
        texts = [spelt.sub("LOCATION", text, count=1) for text in texts]
    split = [PIECES.split(text) for text in texts]
    if len({len(pieces) for pieces in split}) > 1:
        edges = [re.fullmatch(r"([\W_]*).*?([\W_]*)", text) for text in texts[:1]]
        return "".join(f"{edge[1]}{{task}}{edge[2]}" for edge in edges if edge)
    words, numbers, pattern = ["{task}", "{condition}"], ["{trial}"], ""
    for pieces in zip(*split, strict=True):
        if set(pieces) == {"LOCATION"}:
            pattern += "{location}"
        elif len({piece.casefold() for piece in pieces}) == 1:
            pattern += pieces[0]
        else:
            unused = numbers if all(map(str.isdecimal, pieces)) else words
            pattern += unused.pop(0) if unused and all(map(str.isalnum, pieces)) else "*"
    return pattern
