"""Compare a reviewer's audit answers with the mapping."""

import numpy as np
import pandas as pd

from etgtools.corrections.entries import Answer
from etgtools.corrections.fixations import distances_deg
from etgtools.corrections.matching import Pictures
from gazemodel.fixations import MAPPED_STATUSES
from gazemodel.scoring.audit import AuditSummary, summarise_audit

__all__ = ["AuditSummary", "audit_table", "summarise_audit"]


def audit_table(fixations: pd.DataFrame, by_row: dict[int, Answer], pictures: Pictures) -> pd.DataFrame:
    """One row for each answer about an automatically mapped fixation, with the distance between the two."""
    mapped = (
        fixations["status"].isin(MAPPED_STATUSES).to_numpy()
        if "status" in fixations
        else np.ones(len(fixations))
    )
    rows_by_answer = {answer: row for row, answer in sorted(by_row.items()) if mapped[row]}
    answers, audited = list(rows_by_answer), fixations.iloc[list(rows_by_answer.values())]
    errors_deg = distances_deg(fixations, {row: answer for answer, row in rows_by_answer.items()}, pictures)
    return pd.DataFrame(
        {
            "recording": pd.Series([answer.recording for answer in answers], dtype="str"),
            "start_ms": audited["start_ms"].to_numpy(float),
            "end_ms": audited["end_ms"].to_numpy(float),
            "verdict": pd.Series([answer.verdict for answer in answers], dtype="str"),
            "error_deg": errors_deg,
        }
    )
