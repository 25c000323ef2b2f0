"""How well each method agrees with human coders.

    python -m benchmarks.event_agreement FOLDER... [--head-fixed]

Each folder holds trials as CSV: time_ms, x_deg, y_deg and label_* columns, of which the first is used.
Its trials are pooled. Kappa is over the labelled samples, as fixation or not. In the event F1 a hit is a
detected and a labelled fixation whose intersection is at least half of their union.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from etgtools.events import EventSettings, detect_events
from etgtools.events.detection import METHODS
from etgtools.events.trace import spans_of


def numbered_samples(trial: pd.DataFrame, settings: EventSettings) -> pd.DataFrame:
    """For each sample, the number of its labelled and of its detected fixation, or 0."""
    labels = trial.filter(like="label_").iloc[:, 0]
    fixated = labels == "fixation"
    detected = np.zeros(len(trial), int)
    events = detect_events(trial, settings)
    for number, (first, last) in enumerate(spans_of(events[events.kind == "fixation"], trial.time_ms), 1):
        detected[first : last + 1] = number
    labelled = (fixated & ~fixated.shift(fill_value=False)).cumsum() * fixated
    return pd.DataFrame({"labelled": labelled, "detected": detected, "known": labels.notna()})


def hits_and_fixations(samples: pd.DataFrame) -> tuple[int, int]:
    labelled = samples[samples.labelled > 0].groupby("labelled").size()
    detected = (
        samples[samples.detected > 0].groupby("detected").known.agg(["size", "mean"]).query("mean >= 0.5")
    )
    both = samples[(samples.labelled > 0) & samples.detected.isin(detected.index)]
    pairs = both.groupby(["labelled", "detected"]).size().reset_index(name="shared")
    union = pairs.labelled.map(labelled) + pairs.detected.map(detected["size"]) - pairs.shared
    return int(pairs[2 * pairs.shared >= union].iloc[:, :2].nunique().min()), len(labelled) + len(detected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--head-fixed", action="store_true", help="the gaze moves with the head")
    arguments = parser.parse_args()
    print("kappa / event F1", *METHODS, sep="\t")
    for folder in arguments.folders:
        trials, cells = [pd.read_csv(path) for path in sorted(folder.glob("*.csv"))], []
        for method in METHODS:
            settings = EventSettings(method, pursuit=not arguments.head_fixed)
            numbered = [numbered_samples(trial, settings) for trial in trials]
            hits, fixations = np.sum([hits_and_fixations(samples) for samples in numbered], axis=0)
            known = pd.concat(numbered).query("known")
            kappa = cohen_kappa_score(known.labelled > 0, known.detected > 0)
            cells.append(f"{kappa:.3f} / {2 * hits / fixations:.3f}")
        print("/".join(folder.parts[-2:]), *cells, sep="\t")


if __name__ == "__main__":
    main()
