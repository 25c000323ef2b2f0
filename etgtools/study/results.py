"""Everything that a run has found out, as plain tables: what the report shows."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from etgtools.study.problems import Problem
from gazemodel.arrays import Array
from gazemodel.scene import Scene


@dataclass
class LocationResults:
    """A location's files and geometry. `feature_maps` are small 8-bit previews, kept for a few locations."""

    panorama: Path
    scene: Scene
    mask: Path | None = None
    regions: Any = None
    feature_maps: dict[str, Array] = field(default_factory=dict)


@dataclass
class StudyResults:
    """The results of a study. What could not be worked out is empty, and `problems` says why.

    `recordings` has a row for each recording, whatever became of it: `recording, participant, location,
    task, status` (`included`, `excluded` or `failed`), `reason`, its mapping coverage and its data quality.
    `fixations` holds every fixation of the included recordings, corrected, with or without a position.
    `models` has a model for each location with enough saccades, and one under `overall`.
    `simulated` holds a few simulated scanpaths for each `location` and `source`, to draw.
    `scores` holds the relaxation curves of people, models and chance, per location and `overall`.
    `analyses` holds the other tables, each under the name of its CSV file, and `pictures` the
    discrimination images. `provenance` records the settings, seeds and versions.
    """

    name: str
    locations: dict[str, LocationResults] = field(default_factory=dict)
    recordings: pd.DataFrame = field(default_factory=pd.DataFrame)
    fixations: pd.DataFrame = field(default_factory=pd.DataFrame)
    saccades: pd.DataFrame = field(default_factory=pd.DataFrame)
    models: dict[str, Any] = field(default_factory=dict)
    simulated: pd.DataFrame = field(default_factory=pd.DataFrame)
    scores: pd.DataFrame = field(default_factory=pd.DataFrame)
    analyses: dict[str, pd.DataFrame] = field(default_factory=dict)
    pictures: dict[str, Array] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    methods: str = ""
    provenance: dict[str, Any] = field(default_factory=dict)
