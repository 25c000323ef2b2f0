"""Find the trials of a long recording between its markers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from gazemodel.errors import InputError

LABELS = ("location", "task", "condition", "target", "trial")
WILDCARD = re.compile(r"(\{\w*\}|\*)")


@dataclass(frozen=True)
class MarkedTrial:
    """`labels` are the parts of the markers' names. `end_ms` is None if no marker ends the trial."""

    start_ms: float
    end_ms: float | None
    marker: str
    labels: dict[str, str]


def marker_pattern(pattern: str) -> re.Pattern[str]:
    """`*` stands for any text. So does `{task}`, say, which also keeps it. Letter case is ignored."""
    pieces = WILDCARD.split(pattern.strip())
    labels = [piece[1:-1] for piece in pieces[1::2] if piece != "*"]
    if not set(labels) <= set(LABELS) or len(set(labels)) < len(labels):
        allowed = ", ".join(f"{{{label}}}" for label in LABELS)
        raise InputError(f"the pattern {pattern!r} may hold * and, once each, {allowed}")
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = (".*?" if piece == "*" else f"(?P<{piece[1:-1]}>.+?)" for piece in pieces[1::2])
    return re.compile("".join(pieces), re.IGNORECASE)


def marked_trials(
    markers: pd.DataFrame | None, start: str, end: str | None = None, skip: Sequence[str] = ()
) -> list[MarkedTrial]:
    """The trials between a recording's markers.

    Args:
        markers: As in `Recording.markers`.
        start: The pattern of the markers that begin a trial.
        end: That of the markers that end one. The first counts whose labels agree with the start's, if it
            comes before the next start. Without it a trial lasts until the next start.
        skip: Patterns of starts that are no trials. They still end the trial before them.

    Returns:
        The trials in order, with times in ms on the gaze clock.

    Example:
        >>> trials = marked_trials(recording.markers, "{task}_start", "{task}_end")
        >>> recording.trimmed(trials[0].start_ms, trials[0].end_ms)
    """
    marks = [] if markers is None else list(zip(markers["time_ms"].tolist(), markers["name"], strict=True))
    starts, ends = _matching(marks, start), _matching(marks, end) if end else []
    trials = []
    for (start_ms, name, labels), later in zip(starts, [*starts[1:], None], strict=False):
        if any(marker_pattern(pattern).fullmatch(name) for pattern in skip):
            continue
        next_ms = later[0] if later else None
        closing = (
            (end_ms, others | labels)
            for end_ms, _, others in ends
            if start_ms < end_ms <= (end_ms if next_ms is None else next_ms)
            and all(others[key].casefold() == labels[key].casefold() for key in others.keys() & labels)
        )
        end_ms, labels = next(closing, (None if end else next_ms, labels))
        trials.append(MarkedTrial(start_ms, end_ms, name, labels))
    return trials


def _matching(marks: Iterable[tuple[float, str]], pattern: str) -> list[tuple[float, str, dict[str, str]]]:
    fits = marker_pattern(pattern).fullmatch
    return [
        (time_ms, name, {label: text.strip() for label, text in found.groupdict().items()})
        for time_ms, name in marks
        if (found := fits(name))
    ]
