"""Store the corrections of a table, as if they had been made on the page."""

from pathlib import Path

from etgtools.review.corrections import read_corrections
from etgtools.review.session import Session
from gazemodel.errors import InputError


def import_corrections(session: Session, table: Path) -> int:
    """Store every row as one action and return their number; if any row fits no fixation, store none."""
    recordings = session.sources.recordings
    corrections = read_corrections(table, recordings[0].name if len(recordings) == 1 else None)
    try:
        for name in corrections.recording_names():
            index = session.index_of(name)
            fixations, scene = session.mapping(index).fixations, session.location_of(index).scene
            for answer, cause in corrections.matches("fixation", fixations, name, scene, None).unused[:1]:
                raise InputError(f"the correction of {name} at {answer.start_ms:g} ms does not fit: {cause}")
    except InputError as error:
        raise InputError(
            f"{table}: {error}; nothing was stored, so mend the table and import it again"
        ) from error
    session.save(corrections.entries)
    return len(corrections.entries)
