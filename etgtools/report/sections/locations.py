"""Where people looked at each location."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from etgtools.plots import gaze
from etgtools.plots.series import series_styles
from etgtools.report.blocks import Block, Chart, Heading, Section
from etgtools.report.sections.choice import drawn_locations, figure_name, positions, rows_where
from etgtools.report.sources import source_meanings
from etgtools.report.tables import counted
from etgtools.results import StudyResults
from gazemodel.scoring.trials import labels, on_picture
from gazemodel.simulation import variant_label

MAX_TASK_PANELS = 3
SHEET_SIZE, MAX_SHEETS = 42, 4
# The best of each family that is no oracle; failing those, the first that were simulated.
PREFERRED_SOURCES = ("fitted-A", "S-S-A")


def locations_section(results: StudyResults) -> Section:
    blocks: list[Block] = []
    if not results.fixations.empty:
        drawn = drawn_locations(results)
        groups = {str(name): rows for name, rows in results.fixations.groupby("location", sort=False)}
        if len(drawn) < len(groups):
            blocks += _contact_sheets(results, groups)
            blocks.append(f"The first {len(drawn)} of the {len(groups)} locations follow in detail.")
        for name, _ in drawn:
            blocks += _location(results, name, groups[name])
    return Section("locations", "Where people looked", blocks)


def _contact_sheets(results: StudyResults, groups: dict[str, pd.DataFrame]) -> Iterator[Chart]:
    places = [(name, (place.picture, place.scene, groups[name])) for name, place in results.locations.items()]
    for start in range(0, min(len(places), SHEET_SIZE * MAX_SHEETS), SHEET_SIZE):
        sheet = dict(places[start : start + SHEET_SIZE])
        flat = all(scene.is_flat for _, scene, _ in sheet.values())
        yield Chart(
            f"heat_maps_{start // SHEET_SIZE + 1}",
            f"Heat maps of locations {start + 1} to {start + len(sheet)}, of {len(places)}",
            "Darker is denser, on each picture's own scale. Every participant counts equally.",
            partial(gaze.contact_sheet_figure, sheet, 6 if flat else 4),
            positions(pd.concat(groups[name] for name in sheet)),
            folded=start > 0,
        )


def _location(results: StudyResults, name: str, fixations: pd.DataFrame) -> Iterator[Block]:
    location = results.locations[name]
    scene, who = location.scene, labels(fixations)
    placed = on_picture(fixations, scene)
    span = f", {scene.width_deg:.0f}° wide" if scene.width_deg else ""
    size = f"{scene.width_px} \N{MULTIPLICATION SIGN} {scene.height_px} px"
    people = counted(who["participant"].nunique(), "participant")
    missing = "" if placed.all() else f", {(~placed).sum():,} of them off the picture or not located"
    yield Heading(name)
    yield (
        f"{scene.projection.capitalize()}, {size}{span}. "
        f"{counted(len(fixations), 'fixation')} by {people}{missing}."
    )
    if not placed.any():
        return
    tasks = {f"Task: {task or 'not given'}": rows for task, rows in fixations.groupby(who["task"].to_numpy())}
    panels = tasks if 1 < len(tasks) <= MAX_TASK_PANELS else {"People": fixations}
    blur = (
        f"{gaze.heat_blur_deg(scene):g}°"
        if scene.width_deg
        else f"{gaze.with_degrees(scene).px_per_deg:.0f} px"
    )
    yield Chart(
        figure_name("heat_map", name),
        f"Heat map of {name}",
        f"Fixations blurred by a Gaussian of {blur}. Every participant counts equally.",
        partial(gaze.heat_map_figure, location.picture, scene, panels),
        positions(fixations),
    )
    scanpaths = {title: gaze.first_scanpaths(rows, "participant") for title, rows in panels.items()}
    if models := _simulated(rows_where(results.simulated, location=name)):
        scanpaths["Simulated observers"] = models
    meanings = source_meanings(results) if models else {}
    yield Chart(
        figure_name("scanpaths", name),
        f"Scanpaths at {name}",
        f"Up to {gaze.MAX_FIXATIONS} fixations of up to {gaze.MAX_SCANPATHS} scanpaths a panel. A marker's "
        "area follows the duration, a ring marks the start, and no line is drawn across a blink or a gap."
        + "".join(f" {label}: {meanings[rows['source'].iloc[0]]}" for label, rows in models.items()),
        partial(gaze.scanpath_figure, location.picture, scene, scanpaths, _model_styles(results)),
        positions(pd.concat(path for paths in scanpaths.values() for path in paths.values()), "source"),
    )


def _model_styles(results: StudyResults) -> dict[str, tuple[str, str]]:
    """Each model's colour and marker in the figures of the scores."""
    styles = series_styles(results.scores.get("source", []))
    return {variant_label(source): (style["color"], style["marker"]) for source, style in styles.items()}


def _simulated(simulated: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if simulated.empty:
        return {}
    preferred = simulated[simulated["source"].isin(PREFERRED_SOURCES)]
    scanpaths = gaze.first_scanpaths(preferred if len(preferred) else simulated, "source")
    return {variant_label(source): rows for source, rows in scanpaths.items()}
