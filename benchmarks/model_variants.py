"""People, every model and chance on a set of flat pictures that were viewed freely, such as OSIE.

python -m benchmarks.model_variants FOLDER [--model PP-OCR.onnx] [--save DIR]

FOLDER holds fixations.csv, images/LOCATION.jpg and text_masks/LOCATION.png. The fitted variant is scored on
pictures left out of its fit (five folds), with 100 scanpaths of 10 fixations each. The thesis's variants
need each picture's own saccades, so they are cross-validated over participants.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp

from etgtools.files.fixations import read_fixations
from etgtools.files.images import read_image, read_mask
from etgtools.files.scenes import resolve_scene
from etgtools.files.writing import write_table
from gazemodel.learning import DIRECTION_BINS, TextSource, saccades, thesis_model
from gazemodel.maps import DEFAULT_DETECTOR
from gazemodel.scene.rasters import fixation_density
from gazemodel.scoring.map_metrics import MetricSettings, score_maps
from gazemodel.scoring.relaxation import RelaxationMap
from gazemodel.simulation import ViewedScene, fit_preferences, prepare_scene, simulate, variant_label
from gazemodel.simulation.comparison import DEFAULT_VARIANTS, ComparisonSettings, compare

FOLDS, OBSERVERS, FIXATIONS = 5, 100, 10
SHOWN_LEVELS = {"hits at 1%": 0, "at 10%": 3, "at 30%": 7}


def read_locations(folder: Path, width_deg: float, detector: str | Path) -> list[ViewedScene]:
    locations = []
    for name, people in read_fixations(folder / "fixations.csv").groupby("location"):
        path, mask = folder / "images" / f"{name}.jpg", read_mask(folder / "text_masks" / f"{name}.png")
        prepared = prepare_scene(
            read_image(path), resolve_scene(path, "flat", width_deg), mask, detector=detector
        )
        locations.append(ViewedScene(str(name), prepared, people))
    return locations


def on_unseen_pictures(locations: list[ViewedScene], source: TextSource) -> pd.DataFrame:
    tables = []
    for fold in range(FOLDS):
        others = [location for number, location in enumerate(locations) if number % FOLDS != fold]
        model = replace(thesis_model(), fitted={source: fit_preferences(others, source)})
        for location in locations[fold::FOLDS]:
            table = simulate(location.prepared, model, OBSERVERS, FIXATIONS, text=source)
            tables.append(table.assign(location=location.name))
    return pd.concat(tables)


def uniform_points(locations: list[ViewedScene]) -> pd.DataFrame:
    rng, tables = np.random.default_rng(0), []
    for location in locations:
        y, x = (
            rng.uniform(-0.5, side - 0.5, OBSERVERS * FIXATIONS) for side in location.prepared.scene.shape
        )
        observers = np.repeat(np.arange(OBSERVERS), FIXATIONS)
        tables.append(
            pd.DataFrame({"location": location.name, "participant": observers, "pano_x": x, "pano_y": y})
        )
    return pd.concat(tables)


def auc(location: ViewedScene, predicting: pd.DataFrame, predicted: pd.DataFrame) -> float:
    scene = location.prepared.scene
    density = fixation_density(
        predicting[["pano_x", "pano_y"]], scene, 1.0, onto=scene.resized(scene.width_px // 2)
    )
    return score_maps({"": density}, scene, predicted, MetricSettings(radius_deg=0), metrics=["auc"])[
        "value"
    ].item()


def scores(sources: dict[str, pd.DataFrame], locations: list[ViewedScene], folder: Path) -> pd.DataFrame:
    """Curves and areas are means over pictures; saccades are pooled. People are predicted by the others."""
    curves, areas, shifts = ({name: [] for name in sources} for _ in range(3))
    by_location = {name: table.groupby("location") for name, table in sources.items()}
    for location in locations:
        scene, people = location.prepared.scene, location.fixations
        relaxation = RelaxationMap(read_mask(folder / "text_masks" / f"{location.name}.png"), scene)
        for name, groups in by_location.items():
            table = groups.get_group(location.name)
            curves[name].append(relaxation.hits(table[["pano_x", "pano_y"]].to_numpy()).mean(axis=0))
            shifts[name].append(saccades(table, scene))
            if name == "people":
                areas[name] += [
                    auc(location, people.drop(own.index), own) for _, own in people.groupby("participant")
                ]
            else:
                areas[name].append(auc(location, table, people))
    curve = {name: np.mean(pieces, axis=0) for name, pieces in curves.items()}
    pooled = {name: pd.concat(pieces) for name, pieces in shifts.items()}
    directions = {
        name: np.bincount(table["direction_bin"], minlength=DIRECTION_BINS) / len(table)
        for name, table in pooled.items()
    }
    rows = {
        name: {column: curve[name][level] for column, level in SHOWN_LEVELS.items()}
        | {
            "curve gap": np.abs(curve[name] - curve["people"]).max(),
            "amplitude KS": ks_2samp(
                pooled[name]["amplitude_deg"], pooled["people"]["amplitude_deg"]
            ).statistic,
            "direction TV": np.abs(directions[name] - directions["people"]).sum() / 2,
            "AUC": np.mean(areas[name]),
        }
        for name in sources
    }
    return pd.DataFrame(rows).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path, help="A PP-OCR detection model, to compare as well.")
    parser.add_argument("--width-deg", type=float, default=33)
    parser.add_argument("--save", type=Path, help="A folder for each source's fixations.")
    options = parser.parse_args()

    locations = read_locations(options.folder, options.width_deg, DEFAULT_DETECTOR)
    sources = {
        "people": pd.concat([location.fixations for location in locations]),
        "fitted with the mask (oracle)": on_unseen_pictures(locations, "mask"),
    }
    if options.model:
        sources["fitted with PP-OCR"] = on_unseen_pictures(
            read_locations(options.folder, options.width_deg, options.model), "detector"
        )
    sources["fitted with the built-in detector"] = on_unseen_pictures(locations, "detector")
    variants = tuple(code for code in DEFAULT_VARIANTS if not code.startswith("fitted"))
    comparison = compare(locations, ComparisonSettings(variants, task="free", repeats=7))
    print(*comparison.notes, sep="\n")
    for code, table in comparison.fixations.groupby("source", sort=False):
        sources[variant_label(str(code))] = table.assign(participant=table["observer"])
    sources["uniform chance"] = uniform_points(locations)
    for name, table in sources.items() if options.save else ():
        write_table(
            options.save / f"{name}.csv", table[["location", "participant", "pano_x", "pano_y"]], decimals=2
        )
    print(scores(sources, locations, options.folder).round(3).to_string())


if __name__ == "__main__":
    main()
