"""Setting sources (people, models, chance) side by side: who is paired, and on which locations."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning.shifts import mapped_points_px, scanpath_numbers
from gazemodel.scoring.statistics import compare_means
from gazemodel.scoring.trials import OVERALL, PEOPLE, labels

ONE_PATH = "every observer follows one path, so there is no interval"
MOST_NAMED = 5


def is_paired(fixations: pd.DataFrame) -> bool:
    """Whether a table's participants can be taken for the people of the same names.

    Bare numbers cannot, since simulators and separate groups all count from 1. The exception is a study's
    simulated table, which has the column `observer` and names the person whom each observer stands in for.
    """
    names = pd.Series(labels(fixations, ["participant"])["participant"].unique())
    return {"source", "observer"} <= set(fixations) or not names.str.fullmatch(r"[\d.]*").all()


def named_apart(sources: Mapping[str, pd.DataFrame], paired: bool | None) -> dict[str, pd.DataFrame]:
    """The tables, where only participants who stand for the same person have the same name."""

    def renamed(name: str, table: pd.DataFrame) -> pd.DataFrame:
        if name == PEOPLE or (is_paired(table) if paired is None else paired):
            return table
        return table.assign(participant=(f"{name} " + labels(table, ["participant"])["participant"]).array)

    return {name: renamed(name, table) for name, table in sources.items()}


def follows_one_path(fixations: pd.DataFrame) -> bool:
    """Whether several scanpaths are all the same one, perhaps cut to different lengths."""
    paths, points_px = scanpath_numbers(fixations), mapped_points_px(fixations)
    if not paths.any():
        return False
    steps = pd.Series(paths).groupby(paths).cumcount().to_numpy()
    return np.array_equal(points_px, points_px[np.unique(steps, return_index=True)[1]][steps], equal_nan=True)


def common_ground(table: pd.DataFrame, value: str, by: str = "source") -> tuple[Array, str]:
    """Which rows lie at the locations where every `by` has a value, and a note if that is not all of them.

    If there is no such location, the rows are of those that have a value everywhere.
    """
    known = table[value].notna().groupby([table["location"], table[by]], sort=False, observed=True).any()
    known = known[known].unstack(fill_value=False, sort=False) if known.any() else pd.DataFrame()
    shared = known.index[known.all(axis=1)]
    if known.empty:
        return np.ones(len(table), bool), ""
    if shared.empty:
        rows = table["location"].isin(known.index) & table[by].isin(known.columns[known.all()])
        return rows.to_numpy(), f"no location has every {by}, so some have no overall value"
    named = ", ".join(map(str, shared[:MOST_NAMED])) + (" and others" if len(shared) > MOST_NAMED else "")
    note = f"over the {len(shared)} of {len(known)} locations that every {by} has: {named}"
    return table["location"].isin(shared).to_numpy(), note if len(shared) < len(known) else ""


def with_overall(table: pd.DataFrame, value: str, optional: str = "") -> tuple[pd.DataFrame, str]:
    """The table, then its common ground again as the location "overall", and the note on that ground.

    `stratum` keeps the true location. The `optional` source narrows no one's ground: where it would, it is
    left out of "overall".
    """
    if (table["location"] == OVERALL).any():
        raise InputError(f'a location is called "{OVERALL}", which names all locations together; rename it')
    table = table.assign(stratum=table["location"])
    shared, note = common_ground(table, value)
    if note and (needed := (table["source"] != optional).to_numpy()).any():
        wider = needed.copy()
        wider[needed], wider_note = common_ground(table[needed], value)
        if wider_note != note:
            shared, note = wider, wider_note
    return pd.concat([table, table[shared].assign(location=OVERALL)], ignore_index=True), note


def gaps_to_people(table: pd.DataFrame, value: str, by: Sequence[str]) -> pd.DataFrame:
    """Each source minus people, for each group of `by` in order. `table` comes from `with_overall`."""
    is_people, shared = table["source"] == PEOPLE, [name for name in by if name != "source"]
    groups = table[list(by)].drop_duplicates()
    people = table.loc[is_people, [*shared, "stratum", "participant", value]]
    theirs = people.merge(groups[groups["source"] != PEOPLE], on=shared)
    gaps = compare_means(table[~is_people], theirs, value, by, strata="stratum", equal_strata=True)
    return groups.merge(gaps, how="left").fillna({"note": "", "test": ""})
