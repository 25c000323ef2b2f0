"""Store a reviewer's corrections and apply them. Nothing here needs the server."""

from etgtools.review.corrections.audit import AuditSummary, summarise_audit
from etgtools.review.corrections.current import (
    Corrected,
    Corrections,
    load_corrections,
    recording_corrections_folder,
    study_corrections_folder,
)
from etgtools.review.corrections.entries import Answer, Offset, Shape, fingerprint
from etgtools.review.corrections.store import Store

__all__ = [
    "Answer",
    "AuditSummary",
    "Corrected",
    "Corrections",
    "Offset",
    "Shape",
    "Store",
    "fingerprint",
    "load_corrections",
    "recording_corrections_folder",
    "study_corrections_folder",
    "summarise_audit",
]
