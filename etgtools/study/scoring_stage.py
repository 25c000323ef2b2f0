"""Simulate and score every location. A large one is shared among the workers, one source to a job."""

from typing import Any

import pandas as pd

from etgtools.engine.cache import JobResult
from etgtools.engine.jobs import Job
from etgtools.files.names import location_folder
from etgtools.location import Location
from etgtools.study.context import Run
from etgtools.study.jobs.simulating import Simulation, join_simulated, simulate_and_score
from gazemodel.scoring.evaluation import Evaluation, joined_evaluation
from gazemodel.scoring.trials import PEOPLE

SHARED_FROM_FIXATIONS = 5000  # Below this, each job reading the location costs more than sharing gains.


class ScoringStage:
    """Starts the jobs. Each source has a seed of its own, so sharing a location changes no result."""

    def __init__(
        self,
        run: Run,
        locations: dict[str, Location],
        zones: dict[str, JobResult[Any]],
        simulations: dict[str, Simulation],
    ) -> None:
        self.run, jobs = run, dict[str, Job]()
        self.parts: dict[str, list[str]] = {}
        for name, place in locations.items():
            viewed = place.fixations, place.scene, place.mask_file, zones.get(name)
            simulation = simulations.get(name)
            parts: dict[str, str | None] = {name: None}
            if simulation and len(place.fixations) >= SHARED_FROM_FIXATIONS:
                codes = [variant.code for variant in simulation.settings.all_variants]
                parts = {f"{name} ({source})": source for source in (PEOPLE, *codes, *simulation.map_files)}
            jobs |= {
                part: Job(simulate_and_score, name, viewed, simulation, one) for part, one in parts.items()
            }
            self.parts[name] = list(parts)
        self.stage = run.start("Simulating and scoring", jobs)

    def finish(self) -> tuple[list[Evaluation], pd.DataFrame]:
        """Each location's scores, and the scanpaths to draw. A location with a failed job is left out."""
        runner, evaluations, shown, joins = self.run.runner, [], [pd.DataFrame()], {}
        done = runner.finish(self.stage)
        for name, parts in self.parts.items():
            if not set(parts) <= done.keys():
                continue
            scores, scanpaths, notes = zip(*(done[part].value for part in parts), strict=True)
            evaluations.append(joined_evaluation(scores))
            shown += [table for table in scanpaths if len(table)]
            self.run.problems.add("note", f"location {name}", *notes[-1])
            if len(parts) > 1:
                joins[name] = Job(join_simulated, [done[part] for part in parts])
            else:
                runner.keep(done[name].files, location_folder(name))
        for name, joined in runner.run("Joining simulated fixations", joins, "location").items():
            runner.keep(joined.files, location_folder(name))
        return evaluations, pd.concat(shown, ignore_index=True)
