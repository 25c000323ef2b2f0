"""How events are detected."""

from dataclasses import dataclass
from math import isfinite
from typing import Literal, get_args

from gazemodel.errors import InputError

# Each but `vendor` is a module here, with `find_fixations(trace, settings, least_ms)` and `MIN_FIXATION_MS`.
Method = Literal["dispersion", "begaze", "velocity", "vendor"]


@dataclass(frozen=True)
class EventSettings:
    """A limit left at None is the method's own.

    `dispersion_deg` is the most that a fixation's x range and y range may add up to, in the `dispersion` and
    `begaze` methods; `dispersion_px` is the same for `begaze` in the recording's own pixels. `velocity_deg_s`
    fixes the threshold of `velocity`.
    Neighbouring fixations less than `merge_deg` apart become one, though never across a
    blink or loss. The `vendor` method takes the fixations that came with the export.
    """

    method: Method = "dispersion"
    min_fixation_ms: float | None = None
    dispersion_deg: float | None = None
    dispersion_px: float | None = None
    velocity_deg_s: float | None = None
    merge_deg: float | None = None

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f"there is no method {self.method!r}; choose from {', '.join(get_args(Method))}")
        for name in ("min_fixation_ms", "dispersion_deg", "dispersion_px", "velocity_deg_s", "merge_deg"):
            value = getattr(self, name)
            if value is not None and not (
                isfinite(value) and (value > 0 or (value == 0 and name == "merge_deg"))
            ):
                raise InputError(f"{name} is {value}; give a positive number")
        for name, methods in (
            ("dispersion_deg", ("dispersion", "begaze")),
            ("dispersion_px", ("begaze",)),
            ("velocity_deg_s", ("velocity",)),
        ):
            if getattr(self, name) is not None and self.method not in methods:
                raise InputError(
                    f"the {self.method} method has no {name}; leave it out, or use {methods[-1]}"
                )
        if self.dispersion_deg and self.dispersion_px:
            raise InputError("both dispersion_deg and dispersion_px are set; give one of them")
