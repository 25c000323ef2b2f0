"""Write the tables and figures of a command that analyses fixations."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from etgtools.files.kinds import is_drawing, refuse_replacing, table_with
from etgtools.files.writing import write_table
from gazemodel.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gazemodel.scoring.trials import Tables

FIGURE_SUFFIXES = (".png", ".pdf")


def check_figure_name(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".jpg", ".pdf", ".svg"):
        raise InputError(f"{path}: a figure's name must end in .png, .jpg, .pdf or .svg")


def write_results(
    folder: Path,
    tables: "Tables",
    with_figures: bool,
    overwrite: bool,
    inputs: Sequence[Path | None],
    more_figures: Mapping[str, Callable[[], "Figure"]] | None = None,
) -> None:
    if folder.suffix.lower() == ".csv" or folder.is_file():
        raise InputError(f"{folder}: this command writes several files; name a folder for them")
    figures: dict[str, Callable[[], Figure]] = {}
    if with_figures:
        from etgtools.plots.analyses import analysis_figures
        from etgtools.plots.style import save_for_print

        figures = {one.name: one.draw for one in analysis_figures(tables)} | dict(more_figures or {})
    for name, table in tables.items():
        refuse_replacing(folder / f"{name}.csv", table_with(*table.columns, share=0.5), overwrite, inputs)
    for name in (name + suffix for name in figures for suffix in FIGURE_SUFFIXES):
        refuse_replacing(folder / name, is_drawing, overwrite, inputs)
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    for name, draw in figures.items():
        save_for_print(draw(), folder, name)
    typer.echo(
        f"{folder}: {', '.join(f'{name}.csv' for name in tables)}"
        + f" and {len(figures)} figures" * with_figures
    )
