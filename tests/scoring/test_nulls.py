"""Quick runs of the simulations in `benchmarks.nulls`. The limits allow for their few runs."""

import pytest
from scipy.stats import binom

from benchmarks.nulls import designs, groups, models, rates, viewing

RUNS = {
    designs.differences: 200,
    designs.means: 100,
    models.hit_rates: 12,
    models.amplitudes: 60,
    models.scanpaths: 10,
    viewing.regions_and_tasks: 8,
    viewing.search: 12,
    viewing.maps: 10,
    viewing.audit: 30,
    groups.contrasts: 8,
    groups.time_courses: 10,
}


@pytest.mark.parametrize("simulation", RUNS, ids=lambda simulation: simulation.__name__)
def test_tests_keep_their_level_and_intervals_cover(simulation):
    runs = RUNS[simulation]
    table, most = rates(simulation, runs), binom.isf(0.001, runs, 0.06) / runs
    assert not (table["wrong"] > most).any()
    assert not (table["covers"] < 1 - most - 1e-9).any()
    assert not (table["finds"] < 0.3).any()
