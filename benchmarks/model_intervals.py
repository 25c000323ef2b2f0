"""How often the intervals of a learned model hold the truth, and how often it sees two kinds of saccade.

    python -m benchmarks.model_intervals [--runs 1000]

Synthetic people make unequal numbers of saccades. Each has amplitudes of their own scale, and their own
share of short and of horizontal saccades. The truth is the model of 2,000 such people.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd

from gazemodel.arrays import Array
from gazemodel.learning import DIRECTION_BINS, TooFewSaccades, learn_from_saccades

Amplitudes = Callable[[np.random.Generator, Array], Array]  # From whether each saccade is short.
LAWS: dict[str, Amplitudes] = {
    "two kinds": lambda rng, short: np.where(
        short, rng.gamma(9, 0.3, len(short)), rng.gamma(9, 1.7, len(short))
    ),
    "overlapping": lambda rng, short: np.where(
        short, rng.gamma(5, 0.4, len(short)), rng.gamma(7, 1.2, len(short))
    ),
    "one kind": lambda rng, short: rng.lognormal(1.3, 0.7, len(short)),
}
STUDIES = ((5, 50), (15, 10), (14, 120))  # People, and each one's mean number of saccades.


def synthetic_saccades(law: Amplitudes, people: int, each: int, rng: np.random.Generator) -> pd.DataFrame:
    person = np.repeat(np.arange(people), rng.integers(each // 3, 5 * each // 3 + 1, people))
    scale, short_share, horizontal = (
        values[person] for values in (rng.lognormal(0, 0.12, people), *rng.beta([[18], [9]], 12, (2, people)))
    )
    count = len(person)
    bins = np.where(
        rng.random(count) < horizontal, rng.choice([0, 8], count), rng.integers(DIRECTION_BINS, size=count)
    )
    return pd.DataFrame(
        {
            "participant": person,
            "amplitude_deg": scale * law(rng, rng.random(count) < short_share),
            "direction_bin": bins,
            "previous_bin": np.where(np.diff(person, prepend=-1), -1, np.roll(bins, 1)),
        }
    )


def coverage(law: Amplitudes, people: int, each: int, runs: int, seed: int = 0) -> pd.Series:
    """For each parameter the share of its intervals that hold the truth, and the share of `two_kinds`."""
    rng, rows = np.random.default_rng(seed), []
    truth = learn_from_saccades(synthetic_saccades(law, 2000, 100, rng), intervals=False)
    values = truth.parameters().set_index(["state", "parameter"])["value"]
    while len(rows) < runs:
        try:
            model = learn_from_saccades(synthetic_saccades(law, people, each, rng))
        except TooFewSaccades:
            continue
        found = model.parameters().set_index(["state", "parameter"])
        held = values.between(found["ci_low"], found["ci_high"]).astype(float).where(found["ci_low"].notna())
        low, high = model.long.intervals["transitions"]
        held["long", "transitions"] = np.mean(
            (low <= truth.long.transitions) & (truth.long.transitions <= high)
        )
        held["both", "two_kinds"] = float(bool(model.two_kinds))
        rows.append(held)
    return pd.DataFrame(rows).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    results = {
        (name, f"{people}x{each}"): coverage(law, people, each, runs)
        for name, law in LAWS.items()
        for people, each in STUDIES
    }
    print(pd.DataFrame(results).round(3).to_string())


if __name__ == "__main__":
    main()
