"""Which variants a comparison runs, and how it is cross-validated."""

import zlib
from dataclasses import dataclass, field

from gazemodel.errors import InputError
from gazemodel.simulation.fitting import FitSettings
from gazemodel.simulation.settings import SimulationSettings, task_named
from gazemodel.simulation.variants import DEFAULT_VARIANTS, Variant

QUICK_FIT = FitSettings(saccades=5000, alternatives=23, rounds=6, round_locations=16, round_fixations=4000)


@dataclass(frozen=True)
class ComparisonSettings:
    """`repeats` observers stand in for each person's scanpath.

    People whose own task begins with "free" or "search" are simulated under that, and the rest under `task`.
    """

    variants: tuple[str, ...] = DEFAULT_VARIANTS
    task: str = "search"
    folds: int = 5
    repeats: int = 4
    seed: int = 0
    simulation: SimulationSettings = field(default_factory=SimulationSettings)
    fit: FitSettings = QUICK_FIT

    def __post_init__(self) -> None:
        task_named(self.task)
        codes = [Variant.from_code(code).code for code in self.variants]
        if "fitted-P" in codes and "fitted-A" not in codes:  # An oracle is never shown alone.
            codes.insert(codes.index("fitted-P"), "fitted-A")
        object.__setattr__(self, "variants", tuple(dict.fromkeys(codes)))
        if self.folds < 2 or self.repeats < 1:
            raise InputError("a comparison needs at least 2 folds and 1 observer for each person")

    def seed_for(self, *names: str) -> list[int]:
        """A seed of its own for each named job, so that the order of the jobs changes nothing."""
        return [self.seed, *(zlib.crc32(name.encode()) for name in names)]
