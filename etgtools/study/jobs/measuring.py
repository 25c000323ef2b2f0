"""Measure a location's trials, and tell which of its fixations are on text."""

import numpy as np
import pandas as pd

from etgtools.engine.cache import JobResult
from gazemodel.learning.shifts import mapped_points_px
from gazemodel.scene import Scene
from gazemodel.scoring.text_zones import HEADLINE_LEVEL_PCT, LEVELS_PCT, RelaxationMap
from gazemodel.scoring.trial_measures import measure_trials
from gazemodel.scoring.trials import on_picture


def measure_location(
    fixations: pd.DataFrame, scene: Scene, stored_zones: JobResult[RelaxationMap] | None
) -> tuple[pd.DataFrame, pd.Series]:
    """Its trials, and for each fixation 1 on text, 0 elsewhere on the picture, or NaN if neither is known."""
    zones = stored_zones.value if stored_zones else None
    on_text = pd.Series(np.nan, fixations.index)
    if zones and not zones.is_empty:
        hits = zones.hits(mapped_points_px(fixations))[:, LEVELS_PCT.index(HEADLINE_LEVEL_PCT)]
        on_text[:] = np.where(on_picture(fixations, scene), hits, np.nan)
    return measure_trials(fixations, scene, zones), on_text
