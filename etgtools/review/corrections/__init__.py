"""Store a reviewer's corrections and apply them. Nothing here needs the server."""

from etgtools.review.corrections.audit import AuditSummary, summarise_audit
from etgtools.review.corrections.current import (
    Corrected,
    Corrections,
    load_corrections,
    recording_corrections_folder,
)
from etgtools.review.corrections.drawn import drawn_mask, drawn_regions
from etgtools.review.corrections.entries import Answer, Offset, Shape, fingerprint
from etgtools.review.corrections.mapped import correct_mapping
from etgtools.review.corrections.store import Store
from etgtools.review.corrections.tables import corrections_from_table, read_corrections

__all__ = [
    "Answer",
    "AuditSummary",
    "Corrected",
    "Corrections",
    "Offset",
    "Shape",
    "Store",
    "correct_mapping",
    "corrections_from_table",
    "drawn_mask",
    "drawn_regions",
    "fingerprint",
    "load_corrections",
    "read_corrections",
    "recording_corrections_folder",
    "summarise_audit",
]
