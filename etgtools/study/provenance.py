"""Say what was done: a summary, and a record of every setting."""

import json
from dataclasses import asdict, replace
from typing import Any

from etgtools import __version__
from etgtools.engine.code import code_digest, versions
from etgtools.report.tables import counted
from etgtools.results import StudyResults
from etgtools.study.definition import Study
from etgtools.study.methods.recordings import fixation_counts
from etgtools.study.settings import Settings


def provenance(study: Study, settings: Settings, inputs: dict[str, str]) -> dict[str, Any]:
    """Enough to repeat the run. Nothing in it depends on the time, the machine or the study's folder."""
    stated = study.model_dump(exclude={"folder"}, exclude_none=True)
    settings = replace(settings, comparison=replace(settings.comparison, own_variants=()))  # As stated.
    stages = {
        name: asdict(getattr(settings, name)) for name in ("mapping", "events", "exclusion", "comparison")
    }
    return {
        "format_version": 1,
        "versions": {"etgtools": __version__} | versions(),
        "code_sha256": code_digest(),
        "seed": study.seed,
        "study": json.loads(json.dumps(stated, default=study.shown)),
        "settings": stages,
        "inputs_sha256": inputs,
    }


def summary_lines(results: StudyResults) -> list[str]:
    lines, counts = [], fixation_counts(results)
    if len(results.recordings):
        statuses = results.recordings["status"].value_counts(sort=False)
        lines.append("Recordings: " + ", ".join(f"{count} {status}" for status, count in statuses.items()))
    lines.append(
        f"Fixations: {len(results.fixations):,} from "
        f"{counted(results.fixations['participant'].nunique(), 'participant')} at "
        f"{counted(len(results.locations), 'location')}; {counts['fixations']:,} on the picture, "
        f"{counts['outside']:,} outside it, {counts['occluded']:,} occluded, "
        f"{counts['unmapped']:,} not located"
    )
    return lines
