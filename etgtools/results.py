"""Everything that a run has found out, as plain tables: in memory, and as a folder."""

import json
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from etgtools.engine.publishing import MARKER_FILE
from etgtools.exports import write_bids_description
from etgtools.files.folders import restore_interrupted
from etgtools.files.models import read_model, write_model
from etgtools.files.names import file_name, location_folder, recording_folder, relative_path
from etgtools.files.scenes import SCENE_FILE, read_scene, write_scene
from etgtools.files.writing import read_back, write_json, write_table, write_text
from etgtools.location import HitRates, Location
from etgtools.problems import Problem
from etgtools.processing import Mapping, load_mapping
from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.learning import GazeModel
from gazemodel.scene import Scene
from gazemodel.scene.polygons import Region
from gazemodel.scoring.trials import OVERALL

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INDEX_FILE = "results.json"
SCORE_COLUMNS = ["location", "source", "level_pct", "area_pct", "hit_rate", "ci_low", "ci_high"]


@dataclass(repr=False)
class StudyResults:
    """The results of a study. What could not be worked out is empty, and `problems` says why.

    `recordings` has a row for each recording, whatever became of it: `recording, participant, location,
    task, status` (`included`, `excluded` or `failed`), `reason`, its mapping coverage and its data quality.
    `fixations` holds every fixation of the included recordings, corrected, with or without a position.
    `trials` has a row for each trial and location, with the participants sheet's columns and every measure.
    `models` has a model for each location with enough saccades, and one under `overall`.
    `simulated` holds simulated scanpaths for each `location` and `source`.
    `scores` holds the relaxation curves of people, models and chance, per location and `overall`.
    `analyses` holds the other tables, each under the name of its CSV file. `provenance` records the
    settings, seeds and versions. `pictures` (the discrimination images) and `feature_maps` (previews for a
    few locations) are only there for the report, and are not loaded again.
    """

    name: str
    locations: dict[str, Location] = field(default_factory=dict)
    recordings: pd.DataFrame = field(default_factory=pd.DataFrame)
    fixations: pd.DataFrame = field(default_factory=pd.DataFrame)
    saccades: pd.DataFrame = field(default_factory=pd.DataFrame)
    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    models: dict[str, GazeModel] = field(default_factory=dict)
    simulated: pd.DataFrame = field(default_factory=pd.DataFrame)
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    analyses: dict[str, pd.DataFrame] = field(default_factory=dict)
    pictures: dict[str, Array] = field(default_factory=dict)
    feature_maps: dict[str, dict[str, Array]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    methods: str = ""
    anonymous_methods: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)
    folder: str = ""

    def mapping(self, recording: str) -> Mapping:
        """The samples, events and frames of the recording with this name."""
        return load_mapping(Path(self.folder, recording_folder(recording)))

    def plot(self) -> "Figure":
        """The hit rates of people, models and chance, over all locations."""
        if self.scores.empty:
            raise InputError(f"{self.name}: there are no hit rates, since no location has a text mask")
        return HitRates(self.scores[self.scores["location"] == OVERALL]).plot()

    def __repr__(self) -> str:
        counts = (
            f"{len(getattr(self, n)):,} {n}" for n in ("locations", "recordings", "fixations", "problems")
        )
        return f"<StudyResults {self.name}: {', '.join(counts)}>"

    def _repr_html_(self) -> str:
        people = self.fixations.groupby("location")["participant"]
        return people.agg(participants="nunique", fixations="size").rename_axis(columns=self.name).to_html()


def load_results(folder: Path | str) -> StudyResults:
    """Load what `etg run` or `run_study` wrote. `folder` is the results folder, or the study's own.

    >>> results = load_results("sample_data/results")
    >>> results.fixations.groupby("task")["duration_ms"].median()
    """
    folder = Path(folder, "results") if Path(folder, "results", INDEX_FILE).is_file() else Path(folder)
    restore_interrupted(folder)
    if not (folder / INDEX_FILE).is_file():
        raise InputError(f"{folder}: there are no results of this version here; run the study with `etg run`")
    if (folder / MARKER_FILE).exists():
        warnings.warn(f"{folder}: these results are out of date; run the study again", stacklevel=2)
    index = json.loads((folder / INDEX_FILE).read_bytes())
    results = StudyResults(
        index["name"],
        models={name: read_model(folder / _model_file(name)) for name in index["models"]},
        analyses={file.stem: read_back(file) for file in sorted(folder.glob("analyses/*.csv"))},
        simulated=pd.concat(
            [pd.DataFrame(), *map(read_back, sorted(folder.glob("locations/*/simulated.csv")))]
        ),
        problems=[Problem(*row) for row in read_back(folder / "problems.csv").to_numpy()],
        methods=(folder / "methods.txt").read_text(encoding="utf-8").strip(),
        anonymous_methods=index["anonymous_methods"],
        provenance=json.loads((folder / "provenance.json").read_bytes()),
        folder=str(folder.resolve()),
    )
    for name in ("recordings", "fixations", "saccades", "trials", "scores"):
        with suppress(FileNotFoundError):
            setattr(results, name, read_back(folder / f"{name}.csv"))
    files = location_files(folder)
    for name, stored in index["locations"].items():
        picture, mask, regions = files[name]
        drawn = tuple(Region(region, tuple(map(np.array, polygons))) for region, polygons in stored["drawn"])
        scene, own = (
            read_scene(folder / location_folder(name) / SCENE_FILE),
            results.fixations["location"] == name,
        )
        results.locations[name] = Location(
            name,
            picture,
            scene,
            mask,
            regions,
            drawn,
            results.fixations[own],
            results.models.get(name),
            stored["mask_is_drafted"],
        )
    return results


def location_files(folder: Path) -> dict[str, list[Any]]:
    """Each location's picture, mask and regions. Empty unless the folder holds a study's results."""
    index = json.loads((folder / INDEX_FILE).read_bytes()) if (folder / INDEX_FILE).is_file() else {}
    return {
        name: [file and (folder / file).resolve() for file in stored["files"]]
        for name, stored in index.get("locations", {}).items()
    }


def write_results(
    folder: Path, results: StudyResults, scenes: dict[str, Scene], published: str, masks: dict[str, str]
) -> None:
    """Write the tables and models. `published` is where the folder will lie, and paths start from there.

    `masks` are those that the folder itself will hold, by location.
    """
    tables = {
        "scores": results.scores if len(results.scores) else pd.DataFrame(columns=SCORE_COLUMNS),
        "problems": pd.DataFrame(results.problems, columns=["severity", "subject", "message"]),
        **{
            name: table
            for name in ("recordings", "saccades", "trials")
            if len(table := getattr(results, name))
        },
        **{f"analyses/{name}": table for name, table in results.analyses.items()},
    }
    write_table(folder / "fixations.csv", results.fixations, decimals=4)
    index: dict[str, Any] = {"name": results.name, "models": list(results.models), "locations": {}}
    for name, location in results.locations.items():
        own = results.fixations[results.fixations["location"] == name]
        write_table(folder / location_folder(name) / "fixations.csv", own, decimals=4)
        files = (
            location.picture,
            Path(published, masks[name]) if name in masks else location.mask_file,
            location.regions_file,
        )
        index["locations"][name] = {
            "files": [file and relative_path(file, Path(published)) for file in files],
            "mask_is_drafted": location.mask_is_drafted,
            "drawn": [(r.name, [polygon.tolist() for polygon in r.polygons]) for r in location.drawn_regions],
        }
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    for name, model in results.models.items():
        learned_on = (place for place in results.locations.values() if name in (OVERALL, place.name))
        write_model(folder / _model_file(name), model, {place.picture: place.scene for place in learned_on})
    for name, scene in scenes.items():  # Beside its own fixations, where the single commands look for it.
        for place in [location_folder(name), *[""] * (len(scenes) == 1)]:
            write_scene(folder / place / SCENE_FILE, scene)
    if "bids_stem" in results.recordings:
        rows = results.recordings.dropna(subset="bids_stem")
        write_bids_description(folder / "exports/bids", results.name, rows["participant"], rows["bids_stem"])
    write_json(folder / INDEX_FILE, index | {"anonymous_methods": results.anonymous_methods})
    write_json(folder / "provenance.json", results.provenance)
    write_text(folder / "methods.txt", results.methods + "\n")


def _model_file(name: str) -> str:
    return f"models/{file_name(name)}.json"
