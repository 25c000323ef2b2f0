"""Find the fixations that answers are about, by time alone, whatever detected them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from etgtools.corrections.entries import PLACED, Answer, Offset
from etgtools.corrections.offsets import offset_deg_at
from gazemodel.scene import Scene


@dataclass(frozen=True)
class MatchedAnswers:
    """The answer that holds for each row number, and a cause for each answer that holds for none."""

    by_row: dict[int, Answer]
    unused: list[tuple[Answer, str]]


def match_answers(
    answers: Sequence[Answer],
    fixations: pd.DataFrame,
    scene: Scene,
    panorama: str | None,
    offsets: Sequence[Offset] = (),
) -> MatchedAnswers:
    """An answer fits a fixation if they share over half of the shorter one's time. The latest wins."""
    start_ms, end_ms = (fixations[column].to_numpy(float) for column in ("start_ms", "end_ms"))
    order = np.argsort(start_ms, kind="stable")
    starts_ms, latest_ends_ms = start_ms[order], np.maximum.accumulate(end_ms[order])
    by_row: dict[int, Answer] = {}
    unused = []
    spans_seen = set()
    for answer in _moved_with_offsets(_with_their_anchors(answers), offsets, scene)[::-1]:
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
        if panorama and answer.panorama not in (None, panorama):
            unused.append((answer, "the panorama has changed since"))
            continue
        spans_seen.add((answer.start_ms, answer.end_ms))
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


def _moved_with_offsets(answers: Sequence[Answer], offsets: Sequence[Offset], scene: Scene) -> list[Answer]:
    """A reviewer copies the gaze mark on the frame, so an offset that moves the mark moves the answer."""
    now_deg = offset_deg_at(offsets, np.array([(a.start_ms + a.end_ms) / 2 for a in answers])).tolist()
    moved = []
    for answer, (right_deg, up_deg) in zip(answers, now_deg, strict=True):
        if answer.offset_deg is not None and answer.verdict in PLACED:
            change = complex(right_deg, up_deg) - complex(*answer.offset_deg)
            if abs(change) > 0.01:
                x, y = scene.shifted(
                    np.array([answer.pano_x, answer.pano_y]), np.abs(change), np.array(np.angle(change))
                )
                answer = replace(answer, pano_x=float(x), pano_y=float(y))
        moved.append(answer)
    return moved
