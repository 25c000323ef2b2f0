"""People against models: hit rates, amplitudes, text covered and similarity. Each run is a location."""

import numpy as np
import pandas as pd

from benchmarks.nulls import Outcome, crossed, difference, interval, trait
from gazemodel.scene import Scene
from gazemodel.scoring.amplitudes import amplitude_tests
from gazemodel.scoring.comparison import compare_location, summarise_comparison
from gazemodel.scoring.relaxation import RelaxationMap, score_location, score_tables

SCENE = Scene(80, 60, "flat", 40)
MASK = np.zeros(SCENE.shape, bool)
MASK[15:19, 10:22] = MASK[38:42, 50:62] = True


def _scanpaths(names, lengths, pull, random):
    """Round the centre, each person with a spread of their own; `pull` is the share drawn to the text."""
    who = np.repeat(np.arange(len(names)), lengths)
    spread = np.exp(random.normal(-1, 0.15, len(names)))[who, None]
    points = SCENE.centre_px + random.normal(size=(len(who), 2)) * spread * (40, 30)
    drawn = random.random(len(who)) < pull
    points[drawn] = random.uniform((10, 15), (21, 18), (drawn.sum(), 2))
    table = pd.DataFrame(points, columns=["pano_x", "pano_y"])
    return table.assign(participant=np.array(names)[who], duration_ms=random.gamma(4, 60, len(who)))


def _sources(effect, random):
    """Eight people, stand-ins for all but one, and 12 observers of their own, with longer scanpaths."""
    people = list("abcdefgh")
    return {
        "people": _scanpaths(people, random.integers(14, 50, 8), 0, random),
        "stand-ins": _scanpaths(people[1:], random.integers(14, 50, 7), 0.6 * effect, random),
        "observers": _scanpaths(range(12), np.full(12, 60), 0.25 * effect, random),
    }


def hit_rates(runs, effect, random):
    relaxation = RelaxationMap(MASK, SCENE, (3, 20))
    curves = pd.concat(score_location(relaxation, _sources(effect, random), str(run)) for run in range(runs))
    # Runs stand where levels do, so that each has its own variant test.
    for level, rows in curves.groupby("level_pct"):
        tables = score_tables(rows.assign(level_pct=rows["location"], location="here"))
        scores = dict(iter(tables["scores"].query("location == 'overall'").groupby("source")))
        for source in ("people", "horizon chance", "centre chance"):
            yield interval(f"scores at {level}%: {source}", scores[source], "hit_rate")
        for source in ("stand-ins", "observers"):
            yield difference(f"scores at {level}%: gap of {source}", scores[source], "gap_to_people", "gap_")
        centre = difference(
            f"scores at {level}%: gap of centre chance", scores["centre chance"], "gap_to_people", "gap_"
        )
        yield Outcome(centre.name, centre.estimate, centre.low, centre.high, truth=0.0)
        yield difference(f"variant_tests at {level}%", tables["variant_tests"])


def amplitudes(runs, effect, random):
    table = crossed(location=runs, source=["people", "stand-ins", "observers"], participant=12)
    free = table.source == "observers"
    table = table[free | ((table.participant < 8) & (random.random(len(table)) > 0.15))]
    table["participant"] += 100 * free
    table["scale"] = 0.25 * trait(table, ["location", "source", "participant"], random)
    table["scale"] += effect * (table.source != "people")
    counts = random.integers(10, 60, len(table)) * np.where(table.source == "people", 1, 4)
    table = table.loc[table.index.repeat(counts)].reset_index(drop=True)
    tests = amplitude_tests(table.assign(amplitude_deg=random.lognormal(1.3 + table.scale, 0.8)))
    for source in ("stand-ins", "observers"):
        rows = tests[(tests.source == source) & (tests.location != "overall")]
        yield difference(f"amplitude_tests: median of {source}", rows, "median_gap_deg")
        for column in ("ks_p", "mann_whitney_p"):
            yield Outcome(f"amplitude_tests: {column} of {source}", p_value=rows[column])


def scanpaths(runs, effect, random):
    pieces = [compare_location(_sources(effect, random), SCENE, MASK, str(run)) for run in range(runs)]
    tables = {
        name: table.query("location != 'overall'") for name, table in summarise_comparison(pieces).items()
    }
    found = dict(iter(tables["discriminability"].groupby("source")))
    for name in ("tpr", "fpr", "d_prime"):
        yield interval(f"discriminability: {name}", found["people"], name, f"{name}_")
    for source in ("stand-ins", "observers"):
        yield difference(f"discriminability: gap of {source}", found[source], "tpr_gap", "tpr_gap_")
        yield Outcome(f"discriminability: error_p of {source}", p_value=found[source]["error_p"])
    for (source, measure), rows in tables["scanpath_similarity"].groupby(["source", "measure"]):
        yield interval(f"scanpath_similarity: {measure} of {source}", rows, "mean")


SIMULATIONS = [hit_rates, amplitudes, scanpaths]
