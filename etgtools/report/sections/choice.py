"""What the sections share: which locations and rows to show, and what to call them."""

from collections.abc import Iterator

import pandas as pd

from etgtools.files.names import file_name
from etgtools.plots.analyses import analysis_figures
from etgtools.report.blocks import Chart
from etgtools.results import StudyResults
from gazemodel.scoring.trials import OVERALL

# A field study's panoramas are all drawn. Of a larger set, the first few stand for the rest.
MAX_LOCATIONS = 12
FEW_LOCATIONS = 3
INTERVALS = "Brackets hold 95% intervals over participants."


def drawn_locations(results: StudyResults) -> list[str]:
    names = [] if results.fixations.empty else list(results.fixations["location"].unique())
    return names if len(names) <= MAX_LOCATIONS else names[:FEW_LOCATIONS]


def analysis_charts(results: StudyResults, *tables: str) -> Iterator[Chart]:
    """The figures of these tables. Where each location has one, all but the first are folded."""
    known = results.analyses | {"scores": results.scores}
    return analysis_figures({name: known[name] for name in tables if name in known}, FEW_LOCATIONS)


def rows_where(table: pd.DataFrame | None, **wanted: object) -> pd.DataFrame:
    """The rows with these values; none if there is no table."""
    if table is None or table.empty:
        return pd.DataFrame()
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]


def figure_name(kind: str, location: str) -> str:
    return f"{kind}_{file_name(location)}"


def location_label(name: str) -> str:
    return "All locations" if name == OVERALL else name
