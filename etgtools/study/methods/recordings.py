"""What was done with the recordings, and what became of their fixations."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from etgtools.corrections import summarise_audit
from etgtools.mapping import MappingSettings
from etgtools.report.tables import counted, in_words
from etgtools.results import StudyResults
from etgtools.study.definition import Study
from gazemodel.fixations import CORRECTED, OCCLUDED
from gazemodel.scoring.trials import count_fixations


def fixation_counts(results: StudyResults) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, table in results.fixations.groupby("location"):
        counts.update(count_fixations(table, results.locations[name].scene).sum().to_dict())
    counts["occluded"] = int(np.sum(results.fixations.get("status", "") == OCCLUDED))
    counts["outside"] = counts.pop("off_picture", 0) - counts["occluded"]
    return counts


def inclusion(study: Study, table: pd.DataFrame) -> Iterator[str]:
    rule = f"over {study.quality.max_loss_pct:g}% of the gaze lost, blinks included"
    if checked := table["accuracy_deg"].count() if "accuracy_deg" in table else 0:
        rule += (
            f", or over {study.quality.max_error_deg:g}° of error in a calibration check, which {checked} had"
        )
    by_hand = Counter(entry.exclude for entry in study.recordings if entry.exclude)
    causes = {f"by the researcher ({reason})": count for reason, count in by_hand.items()}
    causes[f"for poor data ({rule}; Lipps, 2004)"] = (table["status"] == "excluded").sum() - by_hand.total()
    causes["because they could not be processed"] = (table["status"] == "failed").sum()
    included = table[table["status"] == "included"]
    left_out = [f"{count} {cause}" for cause, count in causes.items() if count]
    yield f"Of {counted(len(table), 'recording')}, " + (
        f"we left out {in_words(left_out)}, which leaves {len(included)}."
        if left_out
        else "none was left out."
    )
    if flagged := (included["reason"] != "").sum():
        yield f"We kept {counted(flagged, 'recording')} with poor data ({rule})."


def mapping(
    included: pd.DataFrame, settings: MappingSettings, detections: Iterable[str], audit: pd.DataFrame
) -> Iterator[str]:
    """`detections` are the event detector's own accounts of what it did."""
    tracking = " and head tracking" if settings.matcher == "tracking" else ""
    yield (
        f"Each scene video was located on the photographs of its place by image matching{tracking}; "
        f"positions with an estimated error above {settings.max_error_deg:g}° were withheld."
    )
    if shifted := included["sync"].isin(["applied", "given"]).sum():
        yield f"An offset between the gaze and video clocks was corrected in {counted(shifted, 'recording')}."
    yield from dict.fromkeys(detections)
    if (pursuit := included["pursuit_share"].mean()) > 0:
        yield f"Smooth pursuit ({pursuit:.1%} of the time) and the shifts next to it were left out."
    if offset := included["gaze_offsets"].gt(0).sum():
        yield f"A constant gaze offset was corrected by hand in {counted(offset, 'recording')}."
    if summary := summarise_audit(audit):
        yield f"A manual audit of the mapping gave this result: {summary}"


def positions(study: Study, results: StudyResults) -> Iterator[str]:
    fixations, counts = results.fixations, fixation_counts(results)
    if study.fixation_tables:
        yield f"Mapped fixations were read from {counted(len(study.fixation_tables), 'table')}."
    corrected = (fixations["status"] == CORRECTED).sum() if "status" in fixations else 0
    causes = {"outside it": counts["outside"], "on something that hid it": counts["occluded"]}
    causes["that could not be located"] = counts["unmapped"]
    left_out = [f"{count:,} {cause}" for cause, count in causes.items() if count]
    placed = f"{counts['fixations']:,}" if left_out else "all"
    yield (
        f"Of {counted(len(fixations), 'fixation')}, {placed} lay on the picture"
        + (f" ({corrected:,} after manual correction)" if corrected else "")
        + (f"; the spatial analyses leave out {in_words(left_out)}." if left_out else ".")
    )
