"""How events are detected."""

from dataclasses import dataclass
from math import isfinite
from typing import Literal, get_args

from gazemodel.errors import InputError

# Each but `vendor` is a module here, with `find_fixations`, `described` and `MIN_FIXATION_MS`.
Method = Literal["dispersion", "begaze", "velocity", "vendor"]


@dataclass(frozen=True)
class EventSettings:
    """How events are detected. A limit left at None is the method's own.

    Args:
        method: `dispersion`, `begaze`, `velocity`, or `vendor` for the fixations that came with the export.
        min_fixation_ms: The shortest fixation, counted after merging.
        dispersion_deg: The most that a fixation's x range and y range may add up to, for `dispersion`
            and `begaze`.
        dispersion_px: The same for `begaze`, in the recording's own pixels.
        velocity_deg_s: A fixed threshold for `velocity`.
        merge_deg: Neighbouring fixations less far apart become one, though never across a blink or loss.
        pursuit: Whether `dispersion` and `velocity` tell pursuit from fixation in gaze that is fixed to the
            world. Switch it off for a table in degrees that moves with the head.

    Example:
        EventSettings("begaze", dispersion_px=50, min_fixation_ms=67)
    """

    method: Method = "dispersion"
    min_fixation_ms: float | None = None
    dispersion_deg: float | None = None
    dispersion_px: float | None = None
    velocity_deg_s: float | None = None
    merge_deg: float | None = None
    pursuit: bool = True

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise InputError(f"there is no method {self.method!r}; choose from {', '.join(get_args(Method))}")
        for name in ("min_fixation_ms", "dispersion_deg", "dispersion_px", "velocity_deg_s", "merge_deg"):
            value = getattr(self, name)
            if value is not None and not (
                isfinite(value) and (value > 0 or (value == 0 and name == "merge_deg"))
            ):
                raise InputError(f"`{name}` is {value}; give a positive number")
        for name, methods in (
            ("dispersion_deg", ("dispersion", "begaze")),
            ("dispersion_px", ("begaze",)),
            ("velocity_deg_s", ("velocity",)),
        ):
            if getattr(self, name) is not None and self.method not in methods:
                raise InputError(
                    f"the {self.method} method has no `{name}`; leave it out, or use {methods[-1]}"
                )
        if self.dispersion_deg and self.dispersion_px:
            raise InputError("both `dispersion_deg` and `dispersion_px` are set; give one of them")
