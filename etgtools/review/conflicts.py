"""Notice when a page is about to replace something that it has not seen."""

from collections.abc import Iterator, Sequence

from etgtools.corrections.entries import Answer, Entry, Offset, Shape
from etgtools.corrections.store import Action


def changed_since(actions: Sequence[Action], seen: str) -> Iterator[Entry]:
    """The entries that came or went after the action `seen`."""
    by_id = {action.id: action for action in actions}
    ids = list(by_id)
    for action in actions[ids.index(seen) + 1 if seen in by_id else 0 :]:
        while action.undoes in by_id and action.undoes < action.id:
            action = by_id[action.undoes]
        yield from action.entries


def collide(new: Entry, unseen: Entry) -> bool:
    if isinstance(new, Shape) or isinstance(unseen, Shape):
        return isinstance(new, Shape) and isinstance(unseen, Shape) and new.id == unseen.id
    if new.recording != unseen.recording:
        return False
    if isinstance(new, Answer) and isinstance(unseen, Answer):
        return new.kind == unseen.kind and new.start_ms <= unseen.end_ms and unseen.start_ms <= new.end_ms
    return isinstance(unseen, Offset)  # It moved the gaze mark that this answer or offset was based on.
