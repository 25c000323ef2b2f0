"""Write a study's tables, models and report."""

from pathlib import Path
from typing import Any

import pandas as pd

from etgtools import report
from etgtools.exports import write_bids_description
from etgtools.files.models import write_model
from etgtools.files.scenes import SCENE_FILE, write_scene
from etgtools.files.writing import write_json, write_table, write_text
from etgtools.study.definition import OVERALL
from etgtools.study.names import file_name
from etgtools.study.results import StudyResults
from gazemodel.scene import Scene

FIGURE_PARTS = 4
SCORE_COLUMNS = ["location", "source", "level_pct", "area_pct", "hit_rate", "ci_low", "ci_high"]


def write_tables(
    folder: Path, results: StudyResults, scenes: dict[str, Scene], folders: dict[str, str]
) -> None:
    """Each location's scene goes beside its own fixations, where the single commands look for it."""
    write_table(folder / "fixations.csv", results.fixations, decimals=4)
    write_table(
        folder / "scores.csv", results.scores if len(results.scores) else pd.DataFrame(columns=SCORE_COLUMNS)
    )
    write_table(
        folder / "problems.csv", pd.DataFrame(results.problems, columns=["severity", "subject", "message"])
    )
    for name, table in {"recordings": results.recordings, "saccades": results.saccades}.items():
        if len(table):
            write_table(folder / f"{name}.csv", table)
    for name, table in results.analyses.items():
        write_table(folder / "analyses" / f"{name}.csv", table)
    pictures = {name: (location.panorama, location.scene) for name, location in results.locations.items()}
    for name, model in results.models.items():
        learned_on = dict(pictures.values() if name == OVERALL else [pictures[name]])
        write_model(folder / "models" / f"{file_name(name)}.json", model, learned_on)
    for name, scene in scenes.items():
        write_scene(folder / folders[name] / SCENE_FILE, scene)
        if len(scenes) == 1:
            write_scene(folder / SCENE_FILE, scene)
    for name, table in results.fixations.groupby("location", sort=False):
        write_table(folder / folders[name] / "fixations.csv", table, decimals=4)
    if "bids_stem" in results.recordings:
        exported = results.recordings.dropna(subset="bids_stem")
        write_bids_description(
            folder / "exports" / "bids", results.name, exported["participant"], exported["bids_stem"]
        )
    write_json(folder / "provenance.json", results.provenance)
    write_text(folder / "methods.txt", results.methods + "\n")


def draw(folder: Path, results: StudyResults, part: int) -> dict[str, Any]:
    return report.draw_figures(results, folder, part, FIGURE_PARTS)


def write_page(folder: Path, results: StudyResults, drawn: dict[str, Any] | None) -> None:
    report.write_report(results, folder, drawn)
