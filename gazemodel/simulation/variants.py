"""Model variants by their codes (Clavelli 2014, 5.4.3 to 5.4.6)."""

import re
from dataclasses import dataclass, replace

from gazemodel.errors import InputError
from gazemodel.learning import GazeModel, TextSource
from gazemodel.learning.directions import uniform_transitions

ITTI_KOCH = "Itti-Koch"
DEFAULT_VARIANTS = ("G-U-N", "S-U-N", "S-G-N", "S-S-N", "S-S-A", "S-S-P", "fitted-A", "fitted-P", ITTI_KOCH)
REWARD_SOURCES: dict[str, TextSource | None] = {"N": None, "A": "detector", "P": "mask"}


@dataclass(frozen=True)
class Variant:
    """Amplitudes and angles are Generic (from all locations) or Specific to one; angles may be Uniform.

    `text` feeds perception and reward. The fitted variant and the control have no amplitude or angle code.
    """

    code: str
    amplitudes: str = ""
    angles: str = ""
    text: TextSource | None = None

    @classmethod
    def from_code(cls, code: str) -> "Variant":
        """Read `amplitude-angle-reward`, `fitted-A`, `fitted-P` or `Itti-Koch`, in any letter case."""
        text = code.strip().upper()
        if text == ITTI_KOCH.upper():
            return cls(ITTI_KOCH)
        if found := re.fullmatch(r"FITTED-([AP])", text):
            return cls(f"fitted-{found[1]}", text=REWARD_SOURCES[found[1]])
        if found := re.fullmatch(r"([GS])-([UGS])-([NAP])", text):
            return cls(text, found[1], found[2], REWARD_SOURCES[found[3]])
        raise InputError(
            f"there is no model variant {code!r}; give amplitudes (G or S), angles (U, G or S) and reward "
            f"(N, A or P) as in S-S-P, or use fitted-A, fitted-P or {ITTI_KOCH}"
        )

    @property
    def twin_code(self) -> str:
        """The code of the variant that finds the text itself, and is otherwise the same."""
        return self.code[:-1] + "A"

    @property
    def is_fitted(self) -> bool:
        return self.code.startswith("fitted")

    @property
    def is_oracle(self) -> bool:
        """Whether it is given the true text mask."""
        return self.text == "mask"

    def model(self, generic: GazeModel | None, specific: GazeModel | None) -> GazeModel:
        """Join the amplitudes and the angles that the code names. An unused model may be None."""
        models = {code: model for code, model in (("G", generic), ("S", specific)) if model}
        base, angles = models[self.amplitudes], None if self.angles == "U" else models[self.angles]
        return replace(
            base,
            short=replace(
                base.short, transitions=angles.short.transitions if angles else uniform_transitions()
            ),
            long=replace(base.long, transitions=angles.long.transitions if angles else uniform_transitions()),
            fitted={},
        )


def is_oracle(source: str) -> bool:
    """Whether a table's `source` is a variant that was given the true text mask. People are not."""
    try:
        return Variant.from_code(source).is_oracle
    except InputError:
        return False


def variant_label(code: str) -> str:
    """The name for a legend. A variant that is fed the true mask is called an oracle."""
    return f"{code} (oracle)" if is_oracle(code) else code
