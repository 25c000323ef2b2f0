"""Find the fixations that answers are about, by time alone, whatever detected them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from etgtools.corrections.entries import PLACED, Answer, Offset
from etgtools.corrections.offsets import offset_deg_at
from gazemodel.scene import Scene
from gazemodel.scoring.trials import labels

# The scene and the fingerprint of each picture that a recording meets, by its location's name.
Pictures = Mapping[str, tuple[Scene, str | None]]


@dataclass(frozen=True)
class MatchedAnswers:
    """The answer that holds for each row number, and a cause for each answer that holds for none."""

    by_row: dict[int, Answer]
    unused: list[tuple[Answer, str]]


def match_answers(
    answers: Sequence[Answer],
    fixations: pd.DataFrame,
    pictures: Pictures,
    offsets: Sequence[Offset] = (),
) -> MatchedAnswers:
    """An answer fits a fixation if they share over half of the shorter one's time. The latest wins.

    Each answer that is returned names its `location`.
    """
    start_ms, end_ms = (fixations[column].to_numpy(float) for column in ("start_ms", "end_ms"))
    order = np.argsort(start_ms, kind="stable")
    starts_ms, latest_ends_ms = start_ms[order], np.maximum.accumulate(end_ms[order])
    mapped_onto = labels(fixations, ["location"])["location"].to_numpy()
    by_row: dict[int, Answer] = {}
    unused = []
    spans_seen = set()
    for answer in _with_their_anchors(answers)[::-1]:
        if (answer.start_ms, answer.end_ms) in spans_seen:
            continue
        first, last = (
            latest_ends_ms.searchsorted(answer.start_ms),
            starts_ms.searchsorted(answer.end_ms, "right"),
        )
        rows = [row for row in order[first:last].tolist() if _fits(answer, start_ms[row], end_ms[row])]
        free = [row for row in rows if row not in by_row]
        if rows and not free and any(_fits(answer, by_row[r].start_ms, by_row[r].end_ms) for r in rows):
            continue  # The reviewer has answered again since.
        if answer.verdict == "withdrawn":
            spans_seen.add((answer.start_ms, answer.end_ms))
            by_row.update(dict.fromkeys(free, answer))
            continue
        location = _location_of(answer, mapped_onto[rows[:1]], pictures)
        if location is None:
            unused.append((answer, "the panorama has changed since"))
            continue
        spans_seen.add((answer.start_ms, answer.end_ms))
        scene = pictures[location][0]
        answer = _moved_with_offsets(replace(answer, location=location), offsets, scene)
        if not rows:
            unused.append((answer, "no fixation lies at that time"))
        elif not free:
            unused.append((answer, "its fixation is now part of one with a later answer"))
        elif answer.verdict in PLACED and not _on_picture(answer, scene):
            unused.append((answer, "its position lies off the panorama"))
        else:
            by_row.update(dict.fromkeys(free, answer))
    standing = {row: answer for row, answer in by_row.items() if answer.verdict != "withdrawn"}
    return MatchedAnswers(standing, unused[::-1])


def _location_of(answer: Answer, mapped_onto: Iterable[str], pictures: Pictures) -> str | None:
    """The picture's content counts before its name, so a location may be renamed. None if it has changed."""
    fitting = [name for name, (_, known) in pictures.items() if not known or answer.panorama in (None, known)]
    if answer.location and not answer.panorama and len(pictures) > 1:
        return answer.location if answer.location in pictures else None
    return next((name for name in (answer.location, *mapped_onto, *fitting) if name in fitting), None)


def anchor_at(answers: Sequence[Answer], time_ms: float) -> tuple[float, float, float] | None:
    """The click that stands at a time, as a proposal names it."""
    latest = next((a for a in reversed(answers) if a.start_ms <= time_ms <= a.end_ms), None)
    return (time_ms, latest.pano_x or 0, latest.pano_y or 0) if latest and latest.verdict == "moved" else None


def _with_their_anchors(answers: Sequence[Answer]) -> list[Answer]:
    """Without the proposals whose click has since been moved or withdrawn."""
    anchors = {answer.anchor for answer in answers if answer.anchor}
    fallen = {anchor for anchor in anchors if anchor_at(answers, anchor[0]) != anchor}
    return [answer for answer in answers if answer.anchor not in fallen]


def _fits(answer: Answer, start_ms: float, end_ms: float) -> bool:
    shared_ms = min(answer.end_ms, end_ms) - max(answer.start_ms, start_ms)
    shorter_ms = min(answer.end_ms - answer.start_ms, end_ms - start_ms)
    return shared_ms > shorter_ms / 2 or shared_ms == shorter_ms == 0


def _on_picture(answer: Answer, scene: Scene) -> bool:
    x, y = answer.pano_x or 0, answer.pano_y or 0
    return -0.5 <= x <= scene.width_px - 0.5 and -0.5 <= y <= scene.height_px - 0.5


def _moved_with_offsets(answer: Answer, offsets: Sequence[Offset], scene: Scene) -> Answer:
    """A reviewer copies the gaze mark on the frame, so an offset that moves the mark moves the answer."""
    if answer.offset_deg is None or answer.verdict not in PLACED:
        return answer
    now_deg = offset_deg_at(offsets, np.array([(answer.start_ms + answer.end_ms) / 2]))[0]
    if abs(change := complex(*now_deg) - complex(*answer.offset_deg)) <= 0.01:
        return answer
    x, y = scene.shifted(np.array([answer.pano_x, answer.pano_y]), np.abs(change), np.array(np.angle(change)))
    return replace(answer, pano_x=float(x), pano_y=float(y))
