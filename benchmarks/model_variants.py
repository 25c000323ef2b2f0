"""People, the models and chance on a set of flat pictures that were viewed freely, such as OSIE.

python -m benchmarks.model_variants FOLDER [--model PP-OCR.onnx] [--save DIR]

FOLDER holds fixations.csv, images/LOCATION.jpg and text_masks/LOCATION.png. The fitted variant and the
centre bias are scored on pictures left out of their fit (five folds). The thesis's variants need each
picture's own saccades, so they are cross-validated over participants. Intervals are over pictures.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from etgtools.files.fixations import read_fixations
from etgtools.files.images import read_image, read_mask
from etgtools.files.scenes import resolve_scene
from etgtools.files.writing import write_table
from gazemodel.arrays import Array
from gazemodel.learning import learn_from_saccades, learn_model, saccades, thesis_model
from gazemodel.maps import DEFAULT_DETECTOR
from gazemodel.scoring.relaxation import RelaxationMap
from gazemodel.scoring.statistics import summarise
from gazemodel.scoring.text_zones import LEVELS_PCT
from gazemodel.simulation import ViewedScene, fit_preferences, prepare_scene, simulate, variant_label
from gazemodel.simulation.bias import PositionBias, learn_biases
from gazemodel.simulation.comparison import ComparisonSettings, compare
from gazemodel.simulation.density import FixationDensity
from gazemodel.simulation.history import landings

FOLDS, OBSERVERS, FIXATIONS = 5, 60, 10
LEVEL = list(LEVELS_PCT).index(10)
THESIS_VARIANTS = ("S-S-N", "S-S-P", "S-S-A-A", "S-S-P-P", "Itti-Koch")
LATTICE_POINTS = 2500  # Enough for a mean.
Scanpaths = dict[str, dict[str, pd.DataFrame]]  # By source and picture.


def read_locations(folder: Path, width_deg: float, detector: str | Path) -> list[ViewedScene]:
    locations = []
    for name, people in read_fixations(folder / "fixations.csv").groupby("location"):
        path, mask = folder / "images" / f"{name}.jpg", read_mask(folder / "text_masks" / f"{name}.png")
        prepared = prepare_scene(
            read_image(path), resolve_scene(path, "flat", width_deg), mask, detector=detector
        )
        locations.append(ViewedScene(str(name), prepared, people))
    return locations


def on_unseen_pictures(locations: list[ViewedScene]) -> tuple[Scanpaths, dict[tuple[str, str], float]]:
    """Scanpaths, and the mean bits of the fixations after the first, by source and picture."""
    scanpaths: Scanpaths = defaultdict(dict)
    bits = {}
    for fold in range(FOLDS):
        others = [location for number, location in enumerate(locations) if number % FOLDS != fold]
        bias, fits = (
            learn_biases(others)[True],
            {source: fit_preferences(others, source) for source in others[0].prepared.text},
        )
        for location in locations[fold::FOLDS]:
            prepared, later = location.prepared, landings(location.fixations, location.prepared.scene)
            for source, fit in fits.items():
                name, model = f"fitted with the {source}", replace(thesis_model(), fitted={source: fit})
                scanpaths[name][location.name] = simulate(prepared, model, OBSERVERS, FIXATIONS, text=source)
                bits[name, location.name] = (
                    FixationDensity(prepared, source, [fit], LATTICE_POINTS).bits(later).mean()
                )
            scanpaths["centre bias"][location.name] = drawn_from(bias, location)
            bits["centre bias", location.name] = bias.bits(prepared, later.points_px).mean()
    return scanpaths, bits


def drawn_from(bias: PositionBias, location: ViewedScene) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    points_px = rng.random((20_000, 2)) * location.prepared.scene.shape[::-1] - 0.5
    odds = 2 ** bias.bits(location.prepared, points_px)
    x, y = rng.choice(points_px, OBSERVERS * FIXATIONS, p=odds / odds.sum()).T
    return pd.DataFrame({"participant": np.repeat(np.arange(OBSERVERS), FIXATIONS), "pano_x": x, "pano_y": y})


def amplitude_ks(location: ViewedScene, table: pd.DataFrame) -> float:
    ours, theirs = (
        saccades(one, location.prepared.scene)["amplitude_deg"] for one in (table, location.fixations)
    )
    return float(ks_2samp(ours, theirs).statistic)


def scores(
    scanpaths: Scanpaths, bits: dict[tuple[str, str], float], locations: list[ViewedScene], folder: Path
) -> pd.DataFrame:
    """A row for each source and picture."""
    rows = []
    for location in locations:
        relaxation = RelaxationMap(
            read_mask(folder / "text_masks" / f"{location.name}.png"), location.prepared.scene
        )

        def hit_rate(table: pd.DataFrame, relaxation: RelaxationMap = relaxation) -> Array:
            return relaxation.hits(table[["pano_x", "pano_y"]].to_numpy())[:, LEVEL].mean()

        rows.append({"source": "people", "hit rate at 10%": (people := hit_rate(location.fixations))})
        for source, tables in scanpaths.items():
            rate, own = hit_rate(tables[location.name]), bits.get((source, location.name), np.nan)
            rows.append(
                {"source": source, "hit rate at 10%": rate, "less people's": rate - people}
                | {
                    "error per picture": abs(rate - people),
                    "amplitude KS": amplitude_ks(location, tables[location.name]),
                }
                | {"bits": own, "over the bias": own - bits["centre bias", location.name]}
            )
    return pd.DataFrame(rows)


def learned_again(location: ViewedScene) -> dict[str, float]:
    """Learn, simulate with the defaults, and learn from the observers."""
    model = learn_model(location.fixations, location.prepared.scene)
    table, first = simulate(location.prepared, model, text="detector"), model.parameters()
    again = learn_from_saccades(saccades(table, location.prepared.scene), intervals=False).parameters()
    recovered = again["value"].between(first["ci_low"], first["ci_high"]).mean()
    return {"amplitude KS": amplitude_ks(location, table), "parameters within their intervals": recovered}


def with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name in table.columns.drop("source"):
        found = summarise(
            table.assign(picture=table.groupby("source").cumcount()), name, ["source"], "picture"
        )
        found = found.set_index("source").dropna(subset=name)
        columns[name] = found.apply(lambda row: "{:.3f} [{:.3f}, {:.3f}]".format(*row.iloc[:3]), axis=1)
    return pd.DataFrame(columns).reindex(table["source"].unique()).fillna("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--model", type=Path, help="A PP-OCR detection model, in place of the built-in detector."
    )
    parser.add_argument("--width-deg", type=float, default=33)
    parser.add_argument("--save", type=Path, help="A folder for each source's fixations.")
    options = parser.parse_args()

    locations = read_locations(options.folder, options.width_deg, options.model or DEFAULT_DETECTOR)
    scanpaths, bits = on_unseen_pictures(locations)
    comparison = compare(locations, ComparisonSettings(THESIS_VARIANTS, task="free", repeats=3))
    print(*comparison.notes, sep="\n")
    for (code, name), table in comparison.fixations.groupby(["source", "location"], sort=False):
        scanpaths[variant_label(str(code))][str(name)] = table.assign(participant=table["observer"])
    for source, tables in scanpaths.items() if options.save else ():
        table = pd.concat(own.assign(location=name) for name, own in tables.items())
        write_table(
            options.save / f"{source}.csv", table[["location", "participant", "pano_x", "pano_y"]], decimals=2
        )
    print(with_intervals(scores(scanpaths, bits, locations, options.folder)).to_string())
    print(
        with_intervals(
            pd.DataFrame(map(learned_again, locations)).assign(source="learn, then simulate")
        ).to_string()
    )


if __name__ == "__main__":
    main()
