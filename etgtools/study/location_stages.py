"""From fixations on pictures to models, scores and analyses: per location, then pooled."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from etgtools.corrections import drawn_regions
from etgtools.corrections.entries import MASK_LAYERS
from etgtools.engine.jobs import Job
from etgtools.engine.runner import Stage
from etgtools.files.kinds import is_drafted_mask
from etgtools.files.names import location_folder
from etgtools.files.scenes import seen_scene
from etgtools.location import Location
from etgtools.results import StudyResults
from etgtools.study.context import Run
from etgtools.study.jobs import simulating
from etgtools.study.jobs.detecting import DETECTIONS_FILE, detect
from etgtools.study.jobs.maps import score_maps
from etgtools.study.jobs.masks import MASK_FILE, draw_mask
from etgtools.study.jobs.measuring import measure_location
from etgtools.study.jobs.zones import find_zones
from etgtools.study.methods import analyses, models, recordings
from etgtools.study.scoring_stage import ScoringStage
from gazemodel.learning import saccades
from gazemodel.learning.learn import with_intervals
from gazemodel.learning.shifts import saccades_between_locations
from gazemodel.scene import Scene
from gazemodel.scoring.evaluation import pool_evaluations
from gazemodel.scoring.map_metrics import MetricSettings
from gazemodel.scoring.map_study import control_points
from gazemodel.scoring.map_study_pooling import pool_locations
from gazemodel.scoring.regions import analyse_regions, given_labels
from gazemodel.scoring.search import SearchSettings, analyse_search, search_trials
from gazemodel.scoring.tasks import analyse_tasks
from gazemodel.scoring.trials import OVERALL, trial_numbers
from gazemodel.scoring.visits import analyse_visits, pool_regions
from gazemodel.simulation.folds import fold_count
from gazemodel.simulation.held_out import model_transfer, pool_bits

PREVIEWED_LOCATIONS = 4


class LocationStages:
    """Fills `results`, which hold the fixations. A part that fails is reported, and the others go on."""

    def __init__(self, run: Run, results: StudyResults, scenes: dict[str, Scene]) -> None:
        self.run, self.study, self.results, self.locations = run, run.study, results, results.locations
        self.detections: dict[str, Path] = {}
        self.pooling: dict[str, Job] = {}
        self.searches: dict[str, int] = {}
        asked = run.study.analysis
        self.search_settings = SearchSettings(asked.region_margin_deg, asked.max_reaction_ms)
        self.walks = {entry.name: entry.locations for entry in run.study.recordings if entry.is_walk}
        self.fold_count = self.untimed_searches = 0
        self._open_locations(scenes)
        self.sized = {name: location for name, location in self.locations.items() if location.scene.width_deg}
        self.saccades = {name: saccades(place.fixations, place.scene) for name, place in self.sized.items()}
        self.own_maps = {name: self.study.locations[name].saliency_maps or {} for name in self.sized}
        self.simulates = bool(run.settings.comparison.all_variants or any(self.own_maps.values()))

    def analyse(self) -> Stage:
        """The stages that others wait for start first, and the rest fill the gaps that they leave.

        Returns the measuring of trials, for `compare_groups` to finish.
        """
        detecting, zoning = self._start_detecting(), self._start_zones()
        counting, timing = self._start_regions(), self._start_searches()
        self._learn()
        self.detections = {
            name: result.files / DETECTIONS_FILE for name, result in self.run.runner.finish(detecting).items()
        }
        preparing, scoring_maps = self._start_preparing(), self._start_scoring_maps()
        self.zones = self.run.runner.finish(zoning)
        measuring = self.run.start(
            "Measuring trials",
            {
                name: Job(measure_location, place.fixations, place.scene, self.zones.get(name))
                for name, place in self.locations.items()
            },
        )
        self._simulate_and_score(preparing)
        self._take_map_scores(scoring_maps)
        self._take_regions(counting)
        self._count_visits()
        self._take_searches(timing)
        for name, pooled in self.run.values("Pooling", self.pooling, "pooled").items():
            if name == "maps":
                self.results.pictures = pooled.discrimination
            self.results.analyses |= pooled.tables if name == "maps" else pooled
        self.results.scores = self.results.analyses.pop("scores", self.results.scores)
        self._record_methods()
        return measuring

    def _record_methods(self) -> None:
        """Last, since only the pooled tables tell which parts gave a result."""
        methods, results, asked = self.run.methods, self.results, self.study.analysis
        methods.add([*recordings.positions(self.study, results), *models.learning(results)])
        if text_model := self.study.simulation.text_model:
            methods.withheld[f"PP-OCR model {text_model.name}"] = "PP-OCR model"
        if len(results.simulated):
            methods.add(models.simulations(self.study, self.run.settings, results, self.fold_count))
        methods.add([*models.hit_rates(results), *analyses.regions(results.analyses, asked)])
        methods.add(analyses.walks(results.analyses))
        methods.add(analyses.search(results.analyses, self.untimed_searches))
        methods.add(analyses.maps(results.analyses, asked))

    def _open_locations(self, scenes: dict[str, Scene]) -> None:
        """Each location that has fixations, with what was drawn on it in review."""
        jobs, say = {}, self.run.problems.add
        for name, fixations in self.results.fixations.groupby("location", sort=False):
            files = self.study.locations[name]
            shapes, unapplied = self.run.corrections.shapes(name, files.panorama)
            say("warning", f"location {name}", *unapplied)
            drawn = drawn_regions(shapes)
            scene = seen_scene(files.panorama, scenes[name])
            location = Location(name, files.panorama, scene, files.mask, files.regions, drawn)
            drafted = any(shape.drafted for shape in shapes) or bool(
                files.mask and is_drafted_mask(files.mask)
            )
            self.locations[name] = replace(location, fixations=fixations, mask_is_drafted=drafted)
            if text := [shape for shape in shapes if shape.layer in MASK_LAYERS]:
                jobs[name] = Job(draw_mask, text, scenes[name], files.mask)
        for name, mask in self.run.runner.run("Drawing masks", jobs, "location").items():
            if (mask.files / MASK_FILE).is_file():
                self.locations[name] = replace(self.locations[name], mask_file=mask.files / MASK_FILE)
                self.run.runner.keep(mask.files, location_folder(name))
        for name, location in self.locations.items():
            if location.mask_file is None:
                advice = "draw one in `etg review`, or draft one with `etg detect-text`"
                say("note", f"location {name}", f"without a text mask it has no hit rates; {advice}")
            if location.scene.width_deg is None:
                lacking = "no saccades, models or map scores; set width_deg in study.toml"
                say("warning", f"location {name}", f"without its width in degrees it has {lacking}")

    def _learn(self) -> None:
        if not (shifts := self.saccades):
            return
        in_whole_table = []
        for name, table in shifts.items():
            rows = self.sized[name].fixations.index
            in_whole_table.append(
                table.assign(from_row=rows[table["from_row"]], to_row=rows[table["to_row"]])
            )
        between = saccades_between_locations(self.results.fixations) if self.walks else pd.DataFrame()
        self.results.saccades = pd.concat([*in_whole_table, between], ignore_index=True)
        learned = self.run.values("Learning", {OVERALL: Job(simulating.learn, shifts, between)}, "model")
        tables, jobs = {OVERALL: self.results.saccades} | shifts, {}
        for name, model in learned.get(OVERALL, {}).items():
            if isinstance(model, str):
                self.run.problems.add("note", f"model {name}", model)
            else:
                jobs[name] = Job(with_intervals, model, tables[name])
        self.results.models |= self.run.values("Estimating intervals", jobs, "model")

    def _start_detecting(self) -> Stage:
        maps, text_model = self.study.analysis.feature_maps, self.study.simulation.text_model
        is_needed = self.simulates or maps is None or {"text", "faces"} & set(maps)
        jobs = {
            name: Job(detect, place.picture, place.scene, text_model, portable=True)
            for name, place in self.sized.items()
            if is_needed
        }
        return self.run.start("Finding text, faces and saliency", jobs)

    def _start_zones(self) -> Stage:
        jobs = {
            name: Job(find_zones, place.mask_file, place.scene)
            for name, place in self.locations.items()
            if place.mask_file
        }
        return self.run.start("Finding the zones around text", jobs)

    def _start_preparing(self) -> Stage:
        jobs = {}
        for name, place in self.locations.items():
            if excess := self.run.settings.too_many_simulated(len(place.fixations)):
                self.run.problems.add("error", f"location {name}", excess)
            elif name in self.detections and self.simulates:
                jobs[name] = Job(
                    simulating.prepare, place.picture, place.scene, place.mask_file, self.detections[name]
                )
        return self.run.start("Preparing scenes", jobs)

    def _cross_validation(self, preparing: Stage) -> dict[str, simulating.Simulation]:
        """For each location that can be simulated, what that needs."""
        settings = self.run.settings.comparison
        viewed = [
            simulating.PreparedLocation(name, prepared, self.locations[name].fixations)
            for name, prepared in self.run.runner.finish(preparing).items()
        ]
        self.fold_count = count = fold_count(viewed, settings) if viewed else 0
        jobs = {str(fold + 1): Job(simulating.learn_without, viewed, fold, settings) for fold in range(count)}
        folds = list(self.run.values("Cross-validating", jobs, "fold").values())
        if len(folds) < count:
            return {}
        return {
            one.name: simulating.Simulation(one, folds, settings, self.own_maps[one.name]) for one in viewed
        }

    def _simulate_and_score(self, preparing: Stage) -> None:
        simulations, settings = self._cross_validation(preparing), self.run.settings.comparison
        scoring = ScoringStage(self.run, self.locations, self.zones, simulations)
        if simulations:
            folds = next(iter(simulations.values())).folds
            jobs = {
                name: Job(simulating.predict, one.location, folds, settings)
                for name, one in simulations.items()
            }
            bits = list(self.run.values("Predicting", jobs).values())
            self.pooling["likelihood"] = Job(pool_bits, bits, len(folds))
            self.pooling["transfer"] = Job(model_transfer, {n: self.saccades[n] for n in simulations}, folds)
            names = dict.fromkeys(name for files in self.own_maps.values() for name in files)
            self.results.analyses["sources"] = settings.sources(names)
        evaluations, self.results.simulated = scoring.finish()
        self.pooling["scores"] = Job(pool_evaluations, evaluations)

    def _start_scoring_maps(self) -> Stage:
        asked, jobs = self.study.analysis, {}
        settings = MetricSettings(radius_deg=asked.patch_radius_deg, by_duration=asked.weight_by_duration)
        places = self.sized if asked.feature_maps != () or any(self.own_maps.values()) else {}
        scenes = {name: place.scene for name, place in places.items()}
        controls = control_points({name: place.fixations for name, place in places.items()}, scenes)
        for number, (name, place) in enumerate(places.items()):
            files, viewed = self.study.locations[name], (place.picture, place.scene, place.fixations)
            given = (*viewed, controls[name]), (files.target_picture, files.target_icon)
            options = (
                self.detections.get(name),
                asked.feature_maps,
                settings,
                self.study.simulation.text_model,
            )
            jobs[name] = Job(score_maps, *given, *options, self.own_maps[name], number < PREVIEWED_LOCATIONS)
        return self.run.start("Scoring maps", jobs)

    def _take_map_scores(self, stage: Stage) -> None:
        if not stage.queue:
            return
        parts = self.run.values_of(stage)
        self.results.feature_maps = {name: part.previews for name, part in parts.items() if part.previews}
        self.pooling["maps"] = Job(pool_locations, {n: replace(p, previews={}) for n, p in parts.items()})

    def _start_regions(self) -> Stage:
        margin_deg = self.study.analysis.region_margin_deg
        jobs = {
            name: Job(analyse_regions, place.fixations, place.regions, place.scene, margin_deg)
            for name, place in self.locations.items()
            if place.regions or given_labels(place.fixations).any()
        }
        return self.run.start("Counting regions", jobs)

    def _take_regions(self, stage: Stage) -> None:
        results, parts = self.results, self.run.values_of(stage)
        for key in next(iter(parts.values()), ()):
            results.analyses[key] = pd.concat([part[key] for part in parts.values()], ignore_index=True)
        if parts or ("task" in results.fixations and results.fixations["task"].nunique() > 1):
            arguments = results.fixations, results.analyses.get("region_metrics"), self.study.seed
            self.pooling["tasks"] = Job(analyse_tasks, *arguments)
        if parts:
            rows = [row for name in parts for row in self.locations[name].fixations.index]
            names = results.analyses["region_fixations"]["region"].set_axis(rows)
            results.fixations = results.fixations.assign(region=names)

    def _count_visits(self) -> None:
        fixations, metrics = self.results.fixations, self.results.analyses.get("region_metrics")
        if not self.walks or not (walked := fixations["recording"].isin(self.walks)).any():
            return
        self.pooling["visits"] = Job(analyse_visits, fixations[walked], self.walks)
        if metrics is not None and (walked := metrics["recording"].isin(self.walks)).any():
            self.pooling["regions"] = Job(pool_regions, metrics[walked])

    def _start_searches(self) -> Stage:
        jobs, settings = {}, self.search_settings
        for name, place in self.locations.items():
            if "target" not in place.fixations or place.fixations["target"].isna().all():
                continue
            self.searches[name] = trial_numbers(place.fixations.dropna(subset="target")).max() + 1
            if place.regions:
                jobs[name] = Job(search_trials, place.fixations, None, place.regions, place.scene, settings)
            else:
                lacking = "it has search targets but no regions, so no search times"
                self.run.problems.add("warning", f"location {name}", lacking)
        return self.run.start("Timing searches", jobs)

    def _take_searches(self, stage: Stage) -> None:
        trials, settings = self.run.values_of(stage), self.search_settings
        self.untimed_searches = sum(count for name, count in self.searches.items() if name not in trials)
        if trials:
            self.pooling["search"] = Job(
                analyse_search, pd.concat(trials.values(), ignore_index=True), settings
            )
