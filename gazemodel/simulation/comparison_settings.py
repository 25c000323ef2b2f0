"""Which variants a comparison runs, and how it is cross-validated."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from gazemodel.errors import InputError
from gazemodel.simulation.fitting import FitSettings
from gazemodel.simulation.settings import SimulationSettings, task_named
from gazemodel.simulation.variants import DEFAULT_VARIANTS, Variant

SOURCE_COLUMNS = [
    "source",
    "kind",
    "amplitudes",
    "angles",
    "reward",
    "sight",
    "is_oracle",
    "is_own",
    "is_learned",
    "changes",
]
USUAL_REPEATS, ENOUGH_FIXATIONS = 4, 40_000
QUICK_FIT = FitSettings(saccades=5000, alternatives=23, rounds=5, round_locations=16, round_fixations=4000)


@dataclass(frozen=True)
class ComparisonSettings:
    """`variants` are codes, and `own_variants` come from `Variant.named`.

    `repeats` observers stand in for each person's scanpath. By default they are 4, or as few as make 40,000
    fixations at a location: more would be far more precise than the people that they are compared with.

    People whose own task begins with "free" or "search" are simulated under that, and the rest under `task`.
    """

    variants: tuple[str, ...] = DEFAULT_VARIANTS
    task: str = "search"
    folds: int = 5
    repeats: int | None = None
    seed: int = 0
    simulation: SimulationSettings = field(default_factory=SimulationSettings)
    fit: FitSettings = QUICK_FIT
    own_variants: tuple[Variant, ...] = ()

    def __post_init__(self) -> None:
        task_named(self.task)
        codes = [Variant.from_code(code).code for code in self.variants]
        if "fitted-P" in codes and "fitted-A" not in codes:  # An oracle is never shown alone.
            codes.insert(codes.index("fitted-P"), "fitted-A")
        object.__setattr__(self, "variants", tuple(dict.fromkeys(codes)))
        if self.folds < 2 or (self.repeats is not None and self.repeats < 1):
            raise InputError("a comparison needs at least 2 folds and 1 observer for each person")
        if len({variant.code for variant in self.own_variants}) < len(self.own_variants):
            raise InputError("two variants of your own have the same name; rename one")

    @property
    def all_variants(self) -> list[Variant]:
        return [*map(Variant.from_code, self.variants), *self.own_variants]

    def sources(self, saliency_maps: Iterable[str] = ()) -> pd.DataFrame:
        """What each simulated `source` is, as facts for a reader of the results."""
        own = {variant.code for variant in self.own_variants}
        rows = [
            {
                name: getattr(variant, name)
                for name in ("kind", "amplitudes", "angles", "reward", "sight", "is_oracle")
            }
            | {
                "source": variant.code,
                "is_own": variant.code in own,
                "is_learned": variant.given_model is None,
            }
            | {"changes": (variant.settings or self.simulation).changes()}
            for variant in self.all_variants
        ]
        rows += [
            {"source": name, "kind": "map", "is_oracle": False, "is_own": True, "is_learned": False}
            for name in saliency_maps
        ]
        return pd.DataFrame(rows, columns=SOURCE_COLUMNS)

    def repeats_for(self, fixation_count: int) -> int:
        return self.repeats or min(USUAL_REPEATS, math.ceil(ENOUGH_FIXATIONS / max(fixation_count, 1)))

    def seed_for(self, *names: str) -> list[int]:
        """A seed of its own for each named job, so that the order of the jobs changes nothing."""
        return [self.seed, *(zlib.crc32(name.encode()) for name in names)]
