"""The recordings: which were left out, how well the others were mapped, and what was corrected."""

from functools import partial

import pandas as pd

from etgtools.corrections import summarise_audit
from etgtools.plots.recordings import STATUS_COLOURS, coverage_figure
from etgtools.report.blocks import Block, Chart, Section, Table
from etgtools.report.sections.choice import rows_where
from etgtools.report.tables import counted, numbers, table
from etgtools.results import StudyResults
from gazemodel.fixations import NOT_LOCATED, STATUSES

MAX_BARS = 42
SYNC_VERDICTS = {
    "applied": "corrected",
    "in_step": "in step",
    "unclear": "could not tell",
    "unrelated": "does not follow the video",
    "given": "given",
}
CLOCK_FAULTS = (("Drift (ms/min)", "sync_drift_ms_per_min", "+.1f"), ("Jumps", "sync_jumps", ".0f"))
CORRECTIONS = {
    "accepted": "Accepted as mapped",
    "moved": "Moved",
    "proposal": "Proposal accepted",
    "outside": "Not in the picture",
    "occluded": "Occluded",
    "unknown": "Could not tell",
}


def left_out_section(results: StudyResults) -> Section:
    recordings, blocks = results.recordings, []
    if len(recordings) and len(rows := recordings[recordings["status"] != "included"]):
        columns = {"Recording": rows["recording"], "Status": rows["status"], "Reason": rows["reason"]}
        title = f"{len(rows):,} of {counted(len(recordings), 'recording')}"
        blocks.append(table(title, "They are in none of the analyses.", columns, {}))
    return Section("left-out", "Left out", blocks)


def worst_first(recordings: pd.DataFrame) -> pd.DataFrame:
    """Ranked by `usable_share`: the time in which the eye was seen and its fixations were located."""
    counts = recordings.reindex(columns=STATUSES).astype(float)
    located = 1 - counts[NOT_LOCATED].fillna(0) / counts.sum(axis=1)
    ranked = recordings.assign(usable_share=(1 - recordings["lost_share"]) * located.fillna(0))
    return ranked.sort_values(
        ["usable_share", "mapped_share", "median_error_deg"], ascending=[True, True, False]
    )


def recordings_section(results: StudyResults) -> Section:
    blocks: list[Block] = []
    if "mapped_share" in results.recordings and len(
        rows := results.recordings.dropna(subset=["mapped_share"])
    ):
        rows = rows.reindex(columns=rows.columns.union([*STATUS_COLOURS, "median_error_deg"]))
        rows = worst_first(rows)
        some = f" The {MAX_BARS} worst of {len(rows):,} recordings." if len(rows) > MAX_BARS else ""
        blocks = [
            Chart(
                "mapping_coverage",
                "Mapping coverage",
                "The worst come first. The time in which the tracker saw the eye is divided as its fixations "
                "are. A matched one was located by its own frames, and a bridged one by the head's tracked "
                "motion. Those outside, occluded or not located have no position. The error is the "
                f"mapping's own estimate, and leaves out the eye tracker's.{some}",
                partial(coverage_figure, rows.head(MAX_BARS)),
                rows[["recording", "lost_share", *STATUS_COLOURS, "median_error_deg"]],
            ),
            _quality(rows),
        ]
    return Section("recordings", "Recordings", blocks)


def _quality(rows: pd.DataFrame) -> Table:
    rows = rows.assign(duration_s=rows["duration_ms"] / 1000)
    specs = {
        "Length (s)": ("duration_s", ",.1f"),
        "Rate (Hz)": ("rate_hz", ".0f"),
        "Lost": ("lost_share", ".1%"),
        "Pursuit": ("pursuit_share", ".1%"),
        "Precision (°)": ("precision_deg", ".2f"),
        "Accuracy (°)": ("accuracy_deg", ".2f"),
        "Mapped": ("mapped_share", ".1%"),
        "Estimated error (°)": ("median_error_deg", ".2f"),
    }
    values = {heading: numbers(rows, *spec) for heading, spec in specs.items()}
    verdicts = rows["sync"].map(SYNC_VERDICTS)
    shifted = rows["sync"].isin(["applied", "given"])
    values["Sync"] = verdicts.mask(shifted, numbers(rows, "sync_offset_ms", "+.0f") + " ms, " + verdicts)
    for heading, column, spec in CLOCK_FAULTS:
        if column in rows and rows[column].fillna(0).any():
            values[heading] = numbers(rows, column, spec)
    caption = (
        "Lost is the time without gaze, blinks included. Precision is the RMS step between samples in a "
        "fixation; accuracy is the error in the calibration check. Mapped is the share of the remaining gaze "
        "that has a position. Sync is how late the gaze was against the video at the start; drift is how "
        "that grew, and jumps are sudden changes in it, where there were any."
    )
    notes = (rows["status"] + "; " + rows["reason"]).where(rows["reason"] != "")
    return table("Data quality and sync", caption, {"Recording": rows["recording"]}, values, notes)


def corrections_section(results: StudyResults) -> Section:
    if rows_where(results.recordings, status="included").empty or results.fixations.empty:
        return Section("corrections", "Corrections and audit", [])
    fixations = results.fixations.reindex(columns=["recording", "correction"])
    reviewed = fixations[fixations["correction"].isin(list(CORRECTIONS))]
    audit = summarise_audit(results.analyses.get("audit", pd.DataFrame()))
    blocks: list[Block] = [
        f"Audit: {audit}"
        if audit
        else "No audit has been made, so the mapping's error is estimated, not measured. "
        "To measure it on a random sample of fixations, use the audit mode of etg review.",
        f"Fixations reviewed: {len(reviewed):,} of {len(fixations):,}.",
    ]
    if "gaze_offsets" in results.recordings:
        shifted = results.recordings.loc[results.recordings["gaze_offsets"].fillna(0) > 0, "recording"]
        blocks += [f"A gaze offset was set in: {', '.join(shifted)}."] if len(shifted) else []
    if len(reviewed):
        counts = pd.crosstab(reviewed["recording"], reviewed["correction"])
        values = {label: numbers(counts, kind, ",.0f") for kind, label in CORRECTIONS.items()}
        caption = "The column correction of fixations.csv marks each of them."
        blocks.append(table("Reviewed fixations", caption, {"Recording": counts.index.to_series()}, values))
    return Section("corrections", "Corrections and audit", blocks)
