"""Match tables of fixations and trials to the one picture that they belong to."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gazemodel.errors import InputError
from gazemodel.fixations import POSITION_COLUMNS, SIZE_COLUMNS
from gazemodel.scene import Scene
from gazemodel.scoring.trials import labels

MOST_PAST_A_SEAM = 0.05
MOST_PAST_AN_EDGE = 0.25
FEW_FIXATIONS = 5
FEWEST_TO_JUDGE = 20


def scaled_to(scene: Scene, name: Path | str, table: pd.DataFrame, size_px: tuple[int, int]) -> pd.DataFrame:
    """Move fixations from a copy of the picture that has `size_px` onto the picture itself."""
    own_px = np.array([scene.width_px, scene.height_px])
    if abs(size_px[1] * own_px[0] / size_px[0] - own_px[1]) > max(2, 0.01 * own_px[1]):
        raise InputError(
            f"{name}: {size_px[0]}x{size_px[1]} px is a different shape from {own_px[0]}x{own_px[1]}; "
            "correct `fixations_size_px`, or use the picture that the fixations were mapped on"
        )
    moved_px = table[POSITION_COLUMNS].to_numpy(float) * own_px / size_px
    return table.assign(**dict(zip(POSITION_COLUMNS + SIZE_COLUMNS, [*moved_px.T, *own_px], strict=True)))


def refuse_other_size(image: Path, scene: Scene, name: Path | str, table: pd.DataFrame) -> None:
    """Catch a picture of another size than the one that the fixations are on."""
    stated_px = table.reindex(columns=SIZE_COLUMNS)
    advice = "use the picture that they are on or, if this is a scaled copy, give `fixations_size_px`"
    for width_px, height_px in stated_px.dropna().drop_duplicates().to_numpy():
        if (width_px, height_px) != (scene.width_px, scene.height_px):
            raise InputError(
                f"{image}: it is {scene.width_px}x{scene.height_px} px, but the fixations in {name} are on a "
                f"picture of {width_px:.0f}x{height_px:.0f} px; {advice}"
            )
    _refuse_small_picture(image, scene, name, table)
    if _crowd_top_left(table.loc[stated_px.isna().any(axis=1), POSITION_COLUMNS].dropna(), scene):
        raise InputError(
            f"{image}: the fixations in {name} all lie in its top left, so they may be from a smaller copy; "
            f"give that copy's size as `fixations_size_px`, or {scene.width_px}x{scene.height_px} if this "
            "picture is right"
        )


def _crowd_top_left(points_px: pd.DataFrame, scene: Scene) -> bool:
    """People look round the middle of a picture, and round the horizon of a panorama."""
    if len(points_px) < FEWEST_TO_JUDGE:
        return False
    x, y = points_px.to_numpy().T / [[scene.width_px], [scene.height_px + 2 * scene.horizon_offset_px]]
    if scene.is_flat:
        return bool(max(x.max(), y.max()) < 0.7 and max(np.median(x), np.median(y)) < 0.38)
    return bool(x.max() < 0.8 and np.quantile(y, 0.98) < 0.5 and np.median(y) < 0.4)


def _refuse_small_picture(image: Path, scene: Scene, name: Path | str, table: pd.DataFrame) -> None:
    """A seam would hide this."""
    points_px = table[["pano_x", "pano_y"]].dropna()
    beyond = int((points_px > [1.02 * scene.width_px, 1.02 * scene.height_px]).any(axis=1).sum())
    allowed = MOST_PAST_A_SEAM if scene.wraps else MOST_PAST_AN_EDGE
    if beyond > max(FEW_FIXATIONS, allowed * len(points_px)):
        raise InputError(
            f"{image}: it is {scene.width_px}x{scene.height_px} px, but {beyond} of the "
            f"{len(points_px)} fixations in {name} lie beyond that; use the size that they were mapped "
            "on, or give it as `fixations_size_px`"
        )


def refuse_repeats(path: Path, table: pd.DataFrame, seen: dict[bytes, Path]) -> None:
    """Stop if a scanpath was `seen` in an earlier table: it would count as two people who agree perfectly."""
    placed = table.dropna(subset="pano_x").reset_index(drop=True)
    groups = labels(placed, ["recording", "participant"]).groupby(["recording", "participant"]).indices
    points_px = placed[POSITION_COLUMNS].to_numpy(float).round(1)
    scanpaths = [points_px[rows] for rows in groups.values() if len(rows) > FEW_FIXATIONS]
    own = dict.fromkeys((one.tobytes() for one in [points_px, *scanpaths] if len(one)), path)
    if repeated := own.keys() & seen:
        raise InputError(
            f"{path}: it repeats fixations of {seen[min(repeated)]}, which would count twice; leave one out"
        )
    seen.update(own)


def recordings_apart(paths: Sequence[Path], tables: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """Name recordings after their files where they have no name, or the same name in two files."""
    seen: dict[bytes, Path] = {}
    for path, table in zip(paths, tables, strict=True):
        refuse_repeats(path, table, seen)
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
