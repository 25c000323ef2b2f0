"""What a simulated observer is asked to do, and which parts of the model are at work."""

from dataclasses import dataclass
from typing import Literal, get_args

from gazemodel.errors import InputError
from gazemodel.scene import Scene

Level = Literal[
    "foveation", "saliency", "objects", "proto-objects", "value", "reward", "feeding", "inhibition"
]
LEVELS: tuple[Level, ...] = get_args(Level)
MOST_CANDIDATES = 10_000
CAMERA_VIEW_DEG = (60.0, 46.0)


@dataclass(frozen=True)
class Task:
    """What attracts a simulated observer, and what rewards it (Clavelli 2014, 3.2).

    Args:
        is_search: A search is rewarded once for each object that it finds. Free viewing is rewarded by the
            priority of the place that it fixates.
        saliency_prior: The weight of saliency in the priority map. The three priors are the thesis's P(O|T).
        text_prior: The weight of text.
        face_prior: The weight of faces.
        text_payoff: The reward for fixating text. A negative one is a penalty.
        face_payoff: The reward for fixating a face.
        payoff_leverage: The factor by which the best payoff raises the rate of short saccades.
    """

    is_search: bool
    saliency_prior: float
    text_prior: float
    face_prior: float
    text_payoff: float
    face_payoff: float
    payoff_leverage: float = 4.0

    @property
    def largest_payoff(self) -> float:
        return max(abs(self.text_payoff), abs(self.face_payoff)) or 1.0


TASKS = {
    "search": Task(True, 0.15, 0.7, 0.15, text_payoff=100, face_payoff=-50),
    "free": Task(False, 1 / 3, 1 / 3, 1 / 3, text_payoff=50, face_payoff=100),
}


def task_named(task: str | Task) -> Task:
    if isinstance(task, Task):
        return task
    if task not in TASKS:
        raise InputError(f"there is no task {task!r}; use {' or '.join(TASKS)}")
    return TASKS[task]


@dataclass(frozen=True)
class SimulationSettings:
    """The parts of the model that are switched on, and its constants.

    Args:
        without: The levels that are switched off, such as "inhibition".
        candidates: The number of candidate saccades at each step. By default it is 32 for Clavelli's model,
            and for a fitted model the number that it was fitted with.
        patches: The number of proto-objects, those of highest priority, that count at each step.
        interest_points: The number of points that are sampled from those proto-objects.
        view_deg: The width and height of the part of a panorama that is seen at a glance. None shows all of
            it. A flat picture is always seen whole.
        peripheral_acuity: The weight of the far periphery, where the centre of gaze has 1.
        inhibition_decay: The share of the inhibition of return that remains after each fixation.
        payoff_radius_deg: How near to text or a face a fixation must land to be rewarded.
        patience: After this many unrewarded fixations, a searcher returns to targets that it has found. By
            default it does so only if it sees the whole scene and has found them all.
        follow_laws: Whether Clavelli's observers keep to the learned amplitudes and directions. If not, they
            always take the best candidate.
    """

    without: tuple[str, ...] = ()
    candidates: int | None = None
    patches: int = 8
    interest_points: int = 50
    view_deg: tuple[float, float] | None = CAMERA_VIEW_DEG
    peripheral_acuity: float = 0.3
    inhibition_decay: float = 0.97
    payoff_radius_deg: float = 1.0
    patience: int | None = None
    follow_laws: bool = True

    def __post_init__(self) -> None:
        for level in self.without:
            if level not in LEVELS:
                raise InputError(f"the model has no level {level!r}; use one of {', '.join(LEVELS)}")
        if min(1 if self.candidates is None else self.candidates, self.patches, self.interest_points) < 1:
            raise InputError("there must be at least one candidate, one patch and one interest point")
        if max(self.candidates or 1, self.interest_points) > MOST_CANDIDATES:
            raise InputError(f"`candidates` and `interest_points` may be at most {MOST_CANDIDATES:,}")
        if not (0 <= self.peripheral_acuity <= 1 and 0 <= self.inhibition_decay <= 1):
            raise InputError("`peripheral_acuity` and `inhibition_decay` must lie between 0 and 1")
        if min(self.view_deg or (1,)) <= 0 or not 0 <= self.payoff_radius_deg <= 30:
            raise InputError("`view_deg` must be above 0, and `payoff_radius_deg` between 0 and 30")

    def has(self, level: Level) -> bool:
        return level not in self.without

    def changes(self) -> str:
        """The settings that differ from the defaults, for a methods text."""
        changed = {
            name: value for name, value in vars(self).items() if value != getattr(SimulationSettings, name)
        }
        if self.without:
            changed["without"] = " and ".join(self.without)
        return ", ".join(f"{name} = {value}" for name, value in changed.items())

    def focus_deg(self, scene: Scene) -> float:
        """The radius of the focus of attention: an eighth of the view's shorter side."""
        whole_deg = min(scene.shape) / scene.px_per_deg
        return (whole_deg if scene.is_flat else min(self.view_deg or (whole_deg,))) / 8


# "thesis" is the choice of equations 3.8 to 3.11 as they are printed.
PRESETS = {"default": SimulationSettings(), "thesis": SimulationSettings(candidates=100, follow_laws=False)}
