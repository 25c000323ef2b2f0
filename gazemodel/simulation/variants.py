"""Model variants by their codes (Clavelli 2014, 5.4.3 to 5.4.6), and variants under names of their own."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from gazemodel.errors import InputError
from gazemodel.learning import GazeModel, TextSource
from gazemodel.learning.directions import uniform_transitions
from gazemodel.scoring.relaxation import CHANCES
from gazemodel.scoring.trials import PEOPLE
from gazemodel.simulation.fitted import silenced_cues
from gazemodel.simulation.settings import SimulationSettings

ITTI_KOCH = "Itti-Koch"
BIAS = "position bias"
DEFAULT_VARIANTS = ("G-U-N", "S-U-N", "S-G-N", "S-S-N", "S-S-A", "S-S-P", "fitted-A", "fitted-P", ITTI_KOCH)
TEXT_SOURCES: dict[str, TextSource | None] = {"N": None, "A": "detector", "P": "mask"}
Kind = Literal["thesis", "fitted", "itti-koch"]


@dataclass(frozen=True)
class Variant:
    """Amplitudes and angles are Generic (from all locations) or Specific to one; angles may be Uniform.

    `reward` is the text that pays at a fixation, and `sight` the text that shows from afar. The fitted
    variant has only `sight`. A variant of your own may bring a `given_model`, and its own `settings`.
    """

    code: str
    kind: Kind = "thesis"
    amplitudes: str = ""
    angles: str = ""
    reward: TextSource | None = None
    sight: TextSource | None = None
    given_model: GazeModel | None = None
    settings: SimulationSettings | None = None

    @classmethod
    def from_code(cls, code: str) -> "Variant":
        """Read `amplitude-angle-reward[-sight]`, `fitted-A`, `fitted-P` or `Itti-Koch`, in any case."""
        text = code.strip().upper()
        if text == ITTI_KOCH.upper():
            return cls(ITTI_KOCH, "itti-koch")
        if found := re.fullmatch(r"FITTED-([AP])", text):
            return cls(f"fitted-{found[1]}", "fitted", sight=TEXT_SOURCES[found[1]])
        if found := re.fullmatch(r"([GS])-([UGS])-([NAP])(?:-([NAP]))?", text):
            name = text[:5] if found[4] == "N" else text
            return cls(
                name, "thesis", found[1], found[2], TEXT_SOURCES[found[3]], TEXT_SOURCES[found[4] or "N"]
            )
        raise InputError(
            f"there is no model variant {code!r}; give a letter each for amplitudes (G or S), directions "
            "(U, G or S), reward (N, A or P) and, optionally, text seen from afar (A or P), as in S-S-P, "
            f"or use fitted-A, fitted-P or {ITTI_KOCH}"
        )

    @classmethod
    def named(
        cls,
        name: str,
        like: str | None = None,
        model: GazeModel | None = None,
        settings: SimulationSettings | None = None,
    ) -> "Variant":
        """A variant of your own, for `ComparisonSettings.own_variants`.

        Args:
            name: Its `source` in every table. An oracle's gets " (oracle)" added, so no figure can hide it.
            like: The code that it starts from. By default fitted-A for a fitted model, or else S-S-A-A.
            model: Used for everyone, in place of what the comparison learns.
            settings: Used in place of the comparison's.

        Example:
            >>> Variant.named("forgetful", "S-S-A", settings=SimulationSettings(without=("inhibition",)))
        """
        refuse_taken_name(name)
        base = cls.from_code(like or ("fitted-A" if model and model.fitted else "S-S-A-A"))
        if model and base.is_fitted and base.sight not in model.fitted:
            raise InputError(
                f"the model was not fitted with a text {base.sight}, so it cannot be like {base.code}"
            )
        if base.is_fitted and settings:
            silenced_cues(settings)  # Refuses the levels that the fitted variant lacks.
        return replace(base, code=name + " (oracle)" * base.is_oracle, given_model=model, settings=settings)

    @property
    def is_fitted(self) -> bool:
        return self.kind == "fitted"

    @property
    def text_sources(self) -> list[TextSource]:
        return [source for source in (self.reward, self.sight) if source]

    @property
    def is_oracle(self) -> bool:
        """Whether it is given the true text mask."""
        return "mask" in self.text_sources

    @property
    def twin_code(self) -> str:
        """The code of the variant that finds the text itself, and is otherwise the same."""
        return self.code.replace("-P", "-A")

    def learns(self, letter: str) -> bool:
        """Whether it needs the generic (G) or the specific (S) model."""
        return self.given_model is None and letter in (self.amplitudes, self.angles)

    def model(self, generic: GazeModel | None, specific: GazeModel | None) -> GazeModel:
        """Join the amplitudes and the angles that the code names. An unused model may be None."""
        named = {"G": self.given_model or generic, "S": self.given_model or specific}
        models = {code: model for code, model in named.items() if model}
        base, angles = models[self.amplitudes], None if self.angles == "U" else models[self.angles]
        if angles is None:
            return base.with_transitions(uniform_transitions(), uniform_transitions())
        return base.with_transitions(angles.short.transitions, angles.long.transitions)


def is_oracle(source: str) -> bool:
    """Whether a table's `source` is the code of a variant that is given the true text mask."""
    return bool((variant := _coded(source)) and variant.is_oracle)


def variant_label(code: str) -> str:
    """The name for a legend. A variant that is fed the true mask is called an oracle."""
    return f"{code} (oracle)" if is_oracle(code) else code


def refuse_taken_name(name: str) -> None:
    """A source of your own must not be merged with one that the scores already have."""
    if _coded(name) or name.casefold() in (PEOPLE, BIAS, *CHANCES):
        raise InputError(f"{name!r} is the name of a built-in source; choose another")


def _coded(name: str) -> Variant | None:
    try:
        return Variant.from_code(name)
    except InputError:
        return None
