"""Take in corrections that were made elsewhere: in a table, or on an earlier copy of a panorama."""

from dataclasses import replace
from pathlib import Path

from etgtools.corrections import Answer, Shape, fingerprint, read_corrections
from etgtools.review.session import Session
from gazemodel.errors import InputError


def import_corrections(session: Session, table: Path) -> int:
    """Store every row as one action and return their number; if any row fits no fixation, store none."""
    recordings = session.sources.recordings
    corrections = read_corrections(table, recordings[0].name if len(recordings) == 1 else None)
    try:
        for name in corrections.recording_names():
            index = session.index_of(name)
            fixations, pictures = session.mapping(index).fixations, session.pictures(index)
            for answer in corrections.answers("fixation", name) if len(pictures) > 1 else ():
                if answer.pano_x is not None and answer.location not in pictures:
                    raise InputError(
                        f'{name} needs a "location" for each position: one of {", ".join(pictures)}'
                    )
            for answer, cause in corrections.matches("fixation", fixations, name, pictures).unused[:1]:
                raise InputError(f"the correction of {name} at {answer.start_ms:g} ms does not fit: {cause}")
    except InputError as error:
        raise InputError(
            f"{table}: {error}; nothing was stored, so correct the table and import it again"
        ) from error
    session.save(corrections.entries)
    return len(corrections.entries)


def carry_over(session: Session) -> int:
    """Declare that nothing has moved in the changed panoramas; return how many entries that frees."""
    places = {place.name: fingerprint(place.picture) for place in session.sources.locations}
    only = {
        plan.name: next(iter(plan.pictures)) for plan in session.sources.recordings if not plan.has_several
    }
    entries = [entry for entry in session.corrections().entries if isinstance(entry, Answer | Shape)]
    stamps = [
        places.get(e.location if isinstance(e, Shape) else only.get(e.recording, e.location or ""))
        for e in entries
    ]
    pairs = [(entry, stamp) for entry, stamp in zip(entries, stamps, strict=True) if stamp]
    renewed = [replace(entry, panorama=stamp) for entry, stamp in pairs]
    freed = set(renewed) - set(entries)
    if freed:  # All are stored again, in order, so that no old answer comes to replace a newer one.
        session.store.add(renewed)
    return len(freed)
