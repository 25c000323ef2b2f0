"""Cut trials to equal numbers of fixations, for measures that change with the amount of data.

Shares and densities from few fixations are noisy, so they look unlike each other and unlike any map.
The first fixations are kept, not a random few: neighbours in time resemble each other, and trials begin
differently than they go on, so only equal stretches from the start are alike when nothing differs.
"""

import numpy as np
import pandas as pd

from gazemodel.arrays import Array

SHORTEST_SHARE = 0.5


def matched_fixations(trials: Array, people: Array, levels: Array, within_people: bool) -> Array:
    """Which fixations to keep, given each one's trial, participant and level (a task, say) as numbers.

    Everybody keeps as many trials at each level, and as many fixations of their first, second and later
    trials. With `within_people`, those who did several levels are matched only with themselves. Among the
    rest, a trial under half the median length of the shortest level is left out, lest it cut all others.
    """
    table = pd.DataFrame({"trial": trials, "person": people, "level": levels})
    sizes = table.groupby(["trial", "person", "level"], sort=False).size().reset_index(name="count")
    several = sizes.groupby("person")["level"].transform("nunique") > 1
    sizes["block"] = sizes["person"].where(several & within_people, -1)
    among_others = sizes["block"] < 0
    shortest = SHORTEST_SHARE * sizes[among_others].groupby("level")["count"].median().min()
    sizes = sizes[~(among_others & (sizes["count"] < shortest))]
    sizes["nth"] = sizes.groupby(["person", "level"]).cumcount()
    alike = sizes.groupby(["block", "nth"])["count"]
    made_by_all = alike.transform("size") == alike.transform("size").groupby(sizes["block"]).transform("max")
    kept = (alike.transform("min") * made_by_all).set_axis(sizes["trial"])
    return table.groupby("trial").cumcount().to_numpy() < np.nan_to_num(kept.reindex(trials).to_numpy(float))
