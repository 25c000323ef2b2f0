"""The study in a few numbers, and how it was analysed."""

import pandas as pd

from etgtools.report.blocks import Block, Section
from etgtools.report.sections.choice import rows_where
from etgtools.report.tables import number, table
from etgtools.results import StudyResults
from gazemodel.scoring.trials import labels, on_picture

PER_FILE = ("inputs_sha256", "study.locations", "study.recordings", "study.fixation_tables")


def headlines(results: StudyResults) -> dict[str, str]:
    """Labels and values for the top of the page."""
    fixations, recordings = results.fixations, results.recordings
    values = {"participants": f"{labels(fixations)['participant'].nunique():,}"}
    values["locations"] = f"{len(results.locations):,}"
    if len(recordings):
        included = len(rows_where(recordings, status="included"))
        values["recordings included"] = f"{included:,} of {len(recordings):,}"
    values["fixations"] = f"{len(fixations):,}"
    if len(fixations):
        groups = fixations[["pano_x", "pano_y"]].groupby(fixations["location"])
        placed = sum(on_picture(rows, results.locations[str(name)].scene).sum() for name, rows in groups)
        values["of them on a picture"] = number(placed / len(fixations), ".1%")
    return values


def methods_section(results: StudyResults) -> Section:
    blocks: list[Block] = [results.methods] if results.methods else []
    if results.provenance:
        settings = pd.json_normalize(results.provenance).iloc[0]
        settings = settings[~settings.index.str.startswith(PER_FILE)].map(_setting)
        columns = {"Setting": settings.index.to_series(), "Value": settings}
        caption = "provenance.json also lists every input, with its checksum."
        blocks.append(table("Settings, seeds and versions", caption, columns, {}, folded=True))
    return Section("methods", "Methods", blocks)


def _setting(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "not set" if value is None else str(value)
