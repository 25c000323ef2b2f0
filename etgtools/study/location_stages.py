"""From fixations on pictures to models, scores and analyses: per location, then pooled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from etgtools.review.corrections import Corrections, Shape
from etgtools.study import location_jobs
from etgtools.study.definition import OVERALL, Location, Study
from etgtools.study.jobs import Job
from etgtools.study.location_jobs import DETECTIONS_FILE, MASK_FILE, Evaluation
from etgtools.study.problems import Problem
from etgtools.study.results import LocationResults, StudyResults
from etgtools.study.runner import Runner
from etgtools.study.settings import Settings
from gazemodel.learning import saccades
from gazemodel.scene import Scene
from gazemodel.scoring.comparison import summarise_comparison
from gazemodel.scoring.map_metrics import MetricSettings
from gazemodel.scoring.map_study import control_points
from gazemodel.scoring.map_study_pooling import pool_locations
from gazemodel.scoring.relaxation import summarise_scores
from gazemodel.scoring.search import SearchSettings, analyse_search
from gazemodel.scoring.tasks import analyse_tasks
from gazemodel.scoring.trials import Tables
from gazemodel.simulation import comparison
from gazemodel.simulation.simulator import MOST_FIXATIONS

PREVIEWED_LOCATIONS = 4


@dataclass
class Place:
    """A location that has fixations. `files` lacks those that cannot be read."""

    files: Location
    scene: Scene
    fixations: pd.DataFrame
    shapes: list[Shape]
    detections: Path | None = None


class Analysis:
    """Fills `results`, which hold the fixations. A part that fails is reported, and the others go on."""

    def __init__(self, study: Study, settings: Settings, results: StudyResults, runner: Runner) -> None:
        self.study, self.settings, self.results, self.runner = study, settings, results, runner
        self.places: dict[str, Place] = {}
        self.pooling: dict[str, Job] = {}

    def run(self, scenes: dict[str, Scene], corrections: Corrections) -> None:
        for name, fixations in self.results.fixations.groupby("location", sort=False):
            files = self.study.locations[name]
            shapes, unapplied = corrections.shapes(name, files.panorama)
            self._say("warning", f"location {name}", *unapplied)
            self.places[name] = Place(files, scenes[name], fixations, shapes)
        self._draw_masks()
        self.results.locations = {
            name: LocationResults(place.files.panorama, place.scene, place.files.mask)
            for name, place in self.places.items()
        }
        self._learn()
        self._detect()
        self._simulate_and_score()
        self._score_maps()
        self._count_regions()
        self._pool()

    def _each(self, stage: str, job_for: Callable[[str, Place], Job | None]) -> dict[str, Any]:
        jobs = {name: job for name, place in self.places.items() if (job := job_for(name, place))}
        return self.runner.run(stage, jobs, "location")

    def _say(self, severity: Any, subject: str, *messages: str) -> None:
        self.runner.problems += [Problem(severity, subject, message) for message in messages]

    def _draw_masks(self) -> None:
        def job_for(name: str, place: Place) -> Job | None:
            shapes = [shape for shape in place.shapes if shape.layer != "region"]
            return (
                Job(location_jobs.draw_mask, (shapes, place.scene, place.files.mask), True)
                if shapes
                else None
            )

        for name, done in self._each("Drawing masks", job_for).items():
            if (done.files / MASK_FILE).is_file():
                self.places[name].files = self.places[name].files.model_copy(
                    update={"mask": done.files / MASK_FILE}
                )
                self.runner.keep(done.files, self.study.location_folder(name, Path()))
        for name, place in self.places.items():
            if place.files.mask is None:
                advice = "draw one in `etg review`, or draft one with `etg detect-text`"
                self._say("note", f"location {name}", f"without a text mask it has no hit rates; {advice}")
            if place.scene.width_deg is None:
                lacking = "no saccades, models or map scores; set width_deg in study.toml"
                self._say("warning", f"location {name}", f"without its width in degrees it has {lacking}")

    def _learn(self) -> None:
        shifts = {
            name: saccades(place.fixations, place.scene)
            for name, place in self.places.items()
            if place.scene.width_deg
        }
        if not shifts:
            return
        self.results.saccades = pd.concat(
            [
                table.assign(
                    **{row: self.places[name].fixations.index[table[row]] for row in ("from_row", "to_row")}
                )
                for name, table in shifts.items()
            ],
            ignore_index=True,
        )
        shifts = {OVERALL: pd.concat(shifts.values(), ignore_index=True)} | shifts
        jobs = {name: Job(location_jobs.learn, (table,)) for name, table in shifts.items()}
        for name, done in self.runner.run("Learning", jobs, "model").items():
            if isinstance(done.value, str):
                self._say("note", f"model {name}", done.value)
            else:
                self.results.models[name] = done.value

    def _detect(self) -> None:
        maps, text_model = self.study.analysis.feature_maps, self.study.simulation.text_model
        needed = self.settings.comparison.variants or maps is None or {"text", "faces"} & set(maps)

        def job_for(name: str, place: Place) -> Job | None:
            arguments = place.files.panorama, place.scene, text_model
            return (
                Job(location_jobs.detect, arguments, True, True) if needed and place.scene.width_deg else None
            )

        for name, done in self._each("Detecting text and faces", job_for).items():
            self.places[name].detections = done.files / DETECTIONS_FILE

    def _cross_validation(self) -> dict[str, tuple[Any, ...]]:
        """For each location that can be simulated, the arguments of `simulate_location`."""
        settings = self.settings.comparison

        def job_for(name: str, place: Place) -> Job | None:
            if (count := len(place.fixations) * settings.repeats * len(settings.variants)) > MOST_FIXATIONS:
                limit = f"{count:,} simulated fixations are past the limit of {MOST_FIXATIONS:,}"
                self._say("error", f"location {name}", f"{limit}; ask for fewer repeats or variants")
                return None
            arguments = place.files.panorama, place.scene, place.files.mask, place.detections
            return Job(location_jobs.prepare, arguments) if place.detections and settings.variants else None

        locations = [
            comparison.ViewedScene(name, done.value, self.places[name].fixations)
            for name, done in self._each("Preparing scenes", job_for).items()
        ]
        if not locations:
            return {}
        count = comparison.fold_count(locations, settings)
        jobs = {
            str(fold + 1): Job(comparison.learn_fold, (locations, fold, settings)) for fold in range(count)
        }
        folds = [done.value for done in self.runner.run("Cross-validating", jobs, "fold").values()]
        return {place.name: (place, folds, settings) for place in locations if len(folds) == count}

    def _simulate_and_score(self) -> None:
        simulations = self._cross_validation()

        def job_for(name: str, place: Place) -> Job:
            arguments = name, place.fixations, place.scene, place.files.mask, simulations.get(name)
            return Job(location_jobs.evaluate, arguments, writes=True)

        parts: list[Evaluation] = []
        for name, done in self._each("Simulating and scoring", job_for).items():
            self.runner.keep(done.files, self.study.location_folder(name, Path()))
            self._say(
                "note", f"location {name}", *(note.removeprefix(f"{name}: ") for note in done.value.notes)
            )
            parts.append(done.value)
        self.results.simulated = pd.concat(
            [pd.DataFrame(), *(part.shown for part in parts)], ignore_index=True
        )
        if scored := [part for part in parts if len(part.curves)]:
            curves = pd.concat([part.curves for part in scored], ignore_index=True)
            self.pooling["scores"] = Job(_pool_scores, (curves, [part.curves_by_task for part in scored]))
        self.pooling["comparison"] = Job(summarise_comparison, ([part.comparison for part in parts],))

    def _score_maps(self) -> None:
        asked = self.study.analysis
        settings = MetricSettings(radius_deg=asked.patch_radius_deg, by_duration=asked.weight_by_duration)
        sized = {name: place for name, place in self.places.items() if place.scene.width_deg}
        if asked.feature_maps == () or not sized:
            return
        controls = control_points(
            {name: place.fixations for name, place in sized.items()},
            {name: place.scene for name, place in sized.items()},
        )
        jobs = {
            name: Job(
                location_jobs.score_maps,
                (
                    place.files.panorama,
                    place.scene,
                    place.fixations,
                    controls[name],
                    (place.files.target_picture, place.files.target_icon),
                    place.detections,
                    asked.feature_maps,
                    settings,
                    self.study.simulation.text_model,
                    number < PREVIEWED_LOCATIONS,
                ),
            )
            for number, (name, place) in enumerate(sized.items())
        }
        parts = {name: done.value for name, done in self.runner.run("Scoring maps", jobs, "location").items()}
        for name, part in parts.items():
            self.results.locations[name].feature_maps = part.previews
        self.pooling["maps"] = Job(
            pool_locations, ({n: replace(part, previews={}) for n, part in parts.items()},)
        )

    def _count_regions(self) -> None:
        results, margin_deg = self.results, self.study.analysis.region_margin_deg

        def job_for(name: str, place: Place) -> Job | None:
            shapes, files = [shape for shape in place.shapes if shape.layer == "region"], place.files
            arguments = place.fixations, place.scene, files.regions, files.panorama.name, shapes, margin_deg
            return Job(location_jobs.count_regions, arguments) if files.regions or shapes else None

        parts, columns = [], []
        for name, done in self._each("Counting regions", job_for).items():
            results.locations[name].regions, tables = done.value
            parts.append(tables)
            columns.append(tables["region_fixations"]["region"].set_axis(self.places[name].fixations.index))
        if parts:
            results.analyses |= {
                key: pd.concat([p[key] for p in parts], ignore_index=True) for key in parts[0]
            }
        if parts or ("task" in results.fixations and results.fixations["task"].nunique() > 1):
            arguments = results.fixations, results.analyses.get("region_metrics"), self.study.seed
            self.pooling["tasks"] = Job(analyse_tasks, arguments)
        if columns:
            results.fixations = results.fixations.assign(region=pd.concat(columns))
        self._time_search()

    def _time_search(self) -> None:
        settings = SearchSettings(self.study.analysis.region_margin_deg, self.study.analysis.max_reaction_ms)

        def job_for(name: str, place: Place) -> Job | None:
            if "target" not in place.fixations or place.fixations["target"].isna().all():
                return None
            if regions := self.results.locations[name].regions:
                return Job(location_jobs.time_search, (place.fixations, place.scene, regions, settings))
            self._say(
                "warning", f"location {name}", "it has search targets but no regions, so no search times"
            )
            return None

        if trials := [done.value for done in self._each("Timing searches", job_for).values()]:
            self.pooling["search"] = Job(analyse_search, (pd.concat(trials, ignore_index=True), settings))

    def _pool(self) -> None:
        results = self.results
        for name, done in self.runner.run("Pooling", self.pooling, "pooled").items():
            if name == "maps":
                results.pictures = done.value.discrimination
            results.analyses |= done.value.tables if name == "maps" else done.value
        results.scores = results.analyses.pop("scores", results.scores)


def _pool_scores(curves: pd.DataFrame, by_task: list[dict[str, pd.DataFrame]]) -> Tables:
    tables = {"scores": summarise_scores(curves), "scores_by_participant": curves}
    tasks = list(dict.fromkeys(task for location in by_task for task in location))
    if len(tasks) > 1:
        scores = {
            task: summarise_scores(pd.concat(part[task] for part in by_task if task in part))
            for task in tasks
        }
        tables["scores_by_task"] = (
            pd.concat(scores, names=["task"]).reset_index("task").reset_index(drop=True)
        )
    return tables
