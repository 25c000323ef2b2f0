"""What the stages of one run share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from etgtools.corrections import Corrections
from etgtools.engine.jobs import Job
from etgtools.engine.runner import Runner, Stage
from etgtools.problems import Problems
from etgtools.study.definition import Study
from etgtools.study.methods.record import MethodsRecord
from etgtools.study.settings import Settings


@dataclass
class Run:
    """`folder` is where the results will be published."""

    study: Study
    settings: Settings
    corrections: Corrections
    runner: Runner
    folder: Path
    problems: Problems = field(default_factory=Problems)
    methods: MethodsRecord = field(default_factory=MethodsRecord)

    def values(self, stage: str, jobs: dict[str, Job], kind: str = "location") -> dict[str, Any]:
        """What each job returns. One that fails is left out, and joins the problems."""
        return self.values_of(self.start(stage, jobs, kind))

    def start(self, stage: str, jobs: dict[str, Job], kind: str = "location") -> Stage:
        return self.runner.start(stage, jobs, kind)

    def values_of(self, stage: Stage) -> dict[str, Any]:
        return {name: result.value for name, result in self.runner.finish(stage).items()}
