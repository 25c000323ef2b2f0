"""Every stored step in words, for the list from which any of them can be withdrawn."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from etgtools.corrections.entries import Answer, Entry, Offset
from etgtools.corrections.store import Action, in_force

VERDICTS = {
    "accepted": "accepted",
    "moved": "placed by a click",
    "proposal": "placed as proposed",
    "outside": "marked as not in the picture",
    "occluded": "marked as occluded",
    "unknown": "marked as impossible to tell",
    "withdrawn": "returned to the automatic mapping",
}
LAYERS = {"region": "region", "text": "text shape", "not_text": "eraser", "blur": "blurred part"}


def listed_steps(actions: Sequence[Action]) -> list[dict[str, Any]]:
    """Newest first. Undoing is no step of its own: it shows as the other step being withdrawn."""
    standing = {action.id for action in in_force(list(actions))}
    return [
        {
            "id": action.id,
            "made": action.made,
            "text": _described(action.entries),
            "stands": action.id in standing,
        }
        for action in reversed(actions)
        if action.entries
    ]


def _described(entries: Sequence[Entry]) -> str:
    text = _in_words(entries[0])
    kinds = Counter(type(entry) for entry in entries)
    more = f", and {len(entries) - 1} more" + (" like it" if len(kinds) == 1 else "")
    return text + more * (len(entries) > 1)


def _in_words(entry: Entry) -> str:
    if isinstance(entry, Answer):
        what = "audit answer" if entry.kind == "audit" else "fixation"
        done = f'labelled "{entry.label}"' if entry.label else VERDICTS[entry.verdict]
        return f"{entry.recording}: {what} at {entry.start_ms / 1000:.2f} s {done}"
    if isinstance(entry, Offset):
        start = "the start" if entry.start_ms is None else f"{entry.start_ms / 1000:.2f} s"
        end = "the end" if entry.end_ms is None else f"{entry.end_ms / 1000:.2f} s"
        size = f"a gaze offset of {entry.size_deg:.1f}°" if entry.size_deg else "no gaze offset"
        return f"{entry.recording}: {size} from {start} to {end}"
    name = f' "{entry.name}"' if entry.name else ""
    return f"{entry.location}: {LAYERS[entry.layer]}{name} {'saved' if entry.points_px else 'deleted'}"
