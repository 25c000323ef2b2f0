"""What the sections share: which locations and rows to show, and what to call them."""

from collections.abc import Callable, Iterator

import pandas as pd

from etgtools.files.names import file_name
from etgtools.location import Location
from etgtools.plots.analyses import analysis_figures
from etgtools.report.blocks import Chart
from etgtools.results import StudyResults
from gazemodel.scoring.trials import OVERALL

# A field study's panoramas are all drawn. Of a larger set, the first few stand for the rest.
MAX_LOCATIONS = 12
FEW_LOCATIONS = 3
INTERVALS = "Brackets hold 95% intervals over participants."


def drawn_locations(
    results: StudyResults, has: Callable[[Location], object] = bool
) -> list[tuple[str, Location]]:
    """Those that get a figure of their own, among the locations that have what it needs."""
    found = [(name, location) for name, location in results.locations.items() if has(location)]
    return found if len(found) <= MAX_LOCATIONS else found[:FEW_LOCATIONS]


def analysis_charts(results: StudyResults, *tables: str) -> Iterator[Chart]:
    """The figures of these tables. Where each location has one, all but the first are folded."""
    known = results.analyses | {"scores": results.scores}
    most = MAX_LOCATIONS if len(results.locations) <= MAX_LOCATIONS else FEW_LOCATIONS
    return analysis_figures({name: known[name] for name in tables if name in known}, most)


def rows_where(table: pd.DataFrame | None, **wanted: object) -> pd.DataFrame:
    """The rows with these values; none if there is no table."""
    if table is None or table.empty:
        return pd.DataFrame()
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]


def positions(fixations: pd.DataFrame, *more: str) -> pd.DataFrame:
    """The numbers behind a figure of fixations."""
    return fixations.filter(
        dict.fromkeys([*more, "location", "participant", "task", "pano_x", "pano_y", "duration_ms"])
    )


def figure_name(kind: str, location: str) -> str:
    return f"{kind}_{file_name(location)}"


def location_label(name: str) -> str:
    return "All locations" if name == OVERALL else name


def measure_rows(summary: pd.DataFrame, measure: str) -> pd.DataFrame:
    """One measure of a summary, numbered from 0 so that it lines up with the others."""
    return rows_where(summary, measure=measure).reset_index(drop=True)
