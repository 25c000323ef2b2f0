"""A mapping's error, with exact intervals, from a random sample that a reviewer placed without seeing it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

MIN_AUDITED = 6  # Fewer answers cannot bound a median at 95%.
WRONG_DEG = 2.0


@dataclass(frozen=True)
class AuditSummary:
    """Intervals are exact 95% ones. Figures are None with too few answers, or where they are unbounded.

    `wrong_share` counts errors above 2 degrees. A mapped fixation that the reviewer found to be outside
    the panorama (`outside_count`) ranks as the worst error; one that they could not place
    (`unknown_count`) is not among the `count` measured ones.
    """

    count: int
    outside_count: int
    unknown_count: int
    median_deg: float | None = None
    median_low_deg: float | None = None
    median_high_deg: float | None = None
    wrong_share: float | None = None
    wrong_share_low: float | None = None
    wrong_share_high: float | None = None

    def __str__(self) -> str:
        unknown = f"; {self.unknown_count} more could not be judged" if self.unknown_count else ""
        if self.wrong_share is None:
            return f"{self.count} audited, too few for an estimate ({MIN_AUDITED} at least){unknown}."
        median, low, high = (
            "unbounded" if value is None else f"{value:.2f}°"
            for value in (self.median_deg, self.median_low_deg, self.median_high_deg)
        )
        return (
            f"Median error {median} (95% interval {low} to {high}) in {self.count} randomly drawn "
            f"fixations; {self.wrong_share:.0%} ({self.wrong_share_low:.0%} to {self.wrong_share_high:.0%}) "
            f"are off by more than {WRONG_DEG:g}°{unknown}."
        )


def summarise_audit(audit: pd.DataFrame) -> AuditSummary | None:
    """Pool the audit tables of one or more recordings; None if nothing was audited."""
    if audit.empty:
        return None
    judged = audit[audit["verdict"] != "unknown"]
    errors_deg = judged["error_deg"].fillna(np.inf).to_numpy()
    counts = len(judged), int(np.isinf(errors_deg).sum()), len(audit) - len(judged)
    if len(judged) < MIN_AUDITED:
        return AuditSummary(*counts)
    from scipy import stats

    interval = stats.quantile_test(errors_deg).confidence_interval()
    median, low, high = (float(v) if np.isfinite(v) else None for v in (np.median(errors_deg), *interval))
    wrong = stats.binomtest(int((errors_deg > WRONG_DEG).sum()), len(judged))
    wrong_low, wrong_high = map(float, wrong.proportion_ci())
    return AuditSummary(*counts, median, low, high, float(wrong.statistic), wrong_low, wrong_high)
