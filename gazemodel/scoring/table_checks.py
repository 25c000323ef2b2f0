"""Match tables of fixations and trials to the one picture that they belong to."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from gazemodel.errors import InputError
from gazemodel.scene import Scene
from gazemodel.scoring.trials import labels

MOST_PAST_A_SEAM = 0.05
MOST_PAST_AN_EDGE = 0.25
FEW_FIXATIONS = 5


def refuse_small_picture(image: Path, scene: Scene, name: Path | str, table: pd.DataFrame) -> None:
    """Catch a picture smaller than the one that the fixations are on, which a seam would hide."""
    points_px = table[["pano_x", "pano_y"]].dropna()
    beyond = int((points_px > [1.02 * scene.width_px, 1.02 * scene.height_px]).any(axis=1).sum())
    allowed = MOST_PAST_A_SEAM if scene.wraps else MOST_PAST_AN_EDGE
    if beyond > max(FEW_FIXATIONS, allowed * len(points_px)):
        raise InputError(
            f"{image}: it is {scene.width_px}x{scene.height_px} px, but {beyond} of the "
            f"{len(points_px)} fixations in {name} lie beyond that; use the size that they were mapped on"
        )


def recordings_apart(paths: Sequence[Path], tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Name recordings after their files where they have no name, or the same name in two files."""
    names = [labels(table, ["recording"])["recording"].set_axis(table.index) for table in tables]
    repeated = pd.concat(name.drop_duplicates() for name in names).duplicated().any()
    return [
        table.assign(recording=name.mask(repeated | (name == ""), (f"{path} " + name).str.strip()))
        for path, table, name in zip(paths, tables, names, strict=True)
    ]


def at_location(name: Path | str, table: pd.DataFrame, location: str | None) -> pd.DataFrame:
    found = table["location"].dropna().unique() if "location" in table else []
    listed = ", ".join(found[:5]) + (", ..." if len(found) > 5 else "")
    if location is not None and len(found):
        if location not in found:
            raise InputError(f'{name}: there is no location "{location}"; use one of {listed}')
        return table[table["location"] == location]
    if len(found) > 1:
        raise InputError(
            f"{name}: there are {len(found)} locations ({listed}) but one picture; choose with `location`"
        )
    return table
