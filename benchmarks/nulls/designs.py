"""The means and differences behind every table that pools locations, in the designs that labs run."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.nulls import crossed, difference, interval, trait
from gazemodel.scoring.statistics import compare_means, summarise

# Participants, locations, and which of the rows of participant, location and level were recorded.
DESIGNS = {
    "within, 4 people": (4, 2, lambda t: t.level >= 0),
    "within, 10 people": (10, 3, lambda t: t.level >= 0),
    "between, 4 and 4": (8, 2, lambda t: t.level == t.participant % 2),
    "between, 3 and 12": (15, 3, lambda t: t.level == (t.participant >= 3)),
    "two of 14 in both": (14, 2, lambda t: (t.level == t.participant % 2) | (t.participant < 2)),
    "counterbalanced": (8, 4, lambda t: t.level == (t.participant + t.location) % 2),
    "one location has 3 of 12": (12, 2, lambda t: (t.location == 0) | (t.participant < 3)),
    "each at 2 of 12 locations": (16, 12, lambda t: (t.location - t.participant) % 12 == t.level),
}


def _trials(runs, design, effect, random):
    """One to four trials a cell, of which a fifth is lost. Level 0 varies more than level 1."""
    people, places, recorded = design
    table = crossed(run=runs, participant=people, location=places, level=2)
    table = table[recorded(table) & (random.random(len(table)) > 0.2)]
    table = table.loc[table.index.repeat(random.integers(1, 5, len(table)))].reset_index(drop=True)
    noise = random.normal(size=len(table)) * np.where(table.level, 0.7, 1.2)
    own = trait(table, ["run", "participant"], random) + 0.5 * trait(
        table, ["run", "participant", "level"], random
    )
    return table.assign(
        value=own + noise + 4 * effect * table.level, ease=np.linspace(-1, 1, places)[table.location]
    )


def differences(runs, effect, random):
    for name, design in DESIGNS.items():
        table = _trials(runs, design, effect, random)
        table["value"] += 3 * table.ease
        a, b = (table[table.level == level] for level in (0, 1))
        for equal in (False, True):
            tests = compare_means(a, b, "value", ["run"], strata="location", equal_strata=equal)
            shared = tests[tests["locations"] > 0]
            yield difference(f"{name}{', locations equal' if equal else ''}", shared)


def means(runs, effect, random):
    for name, design in DESIGNS.items():
        table = _trials(runs, design, 0, random)
        counts = random.integers(5, 60, len(table))
        kinds = {
            "normal": (table.value + 3 * table.ease, (-np.inf, np.inf)),
            "time": (random.exponential(np.exp(0.4 * table.value + table.ease / 2)), (0, np.inf)),
            "rare share": (
                random.binomial(counts, expit(table.value / 2 + table.ease / 2 - 3)) / counts,
                (0, 1),
            ),
        }
        yield from (
            interval(
                f"{name}: {kind}",
                summarise(
                    table.assign(value=pd.Series(values)), "value", ["run"], strata="location", bounds=bounds
                ),
                "value",
            )
            for kind, (values, bounds) in kinds.items()
        )


SIMULATIONS = [differences, means]
