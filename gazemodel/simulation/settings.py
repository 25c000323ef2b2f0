"""What a simulated observer is asked to do, and which parts of the model are at work."""

from dataclasses import dataclass
from typing import Literal, get_args

from gazemodel.errors import InputError
from gazemodel.scene import Scene

Level = Literal["foveation", "saliency", "objects", "proto-objects", "value", "feeding", "inhibition"]
LEVELS: tuple[Level, ...] = get_args(Level)
CAMERA_VIEW_DEG = (60.0, 46.0)


@dataclass(frozen=True)
class Task:
    """P(O|T) as the weights of the priority map's layers, and the payoffs of Clavelli 2014, 3.2.

    A search is paid for the objects that it finds, once each; free viewing is paid by priority.
    `payoff_leverage` is the factor by which the best payoff raises the feeding rate.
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
    "search": Task(True, 0.15, 0.7, 0.15, text_payoff=100, face_payoff=-50, payoff_leverage=10),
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
    """`without` names the levels that are switched off.

    `view_deg` is the width and height of a panorama that is seen at a glance; None shows all of it.
    A flat picture is always seen whole. `inhibition_decay` is the share that outlasts each fixation.
    A searcher with no new target in view returns to the old ones: at once if it sees the whole scene, and
    otherwise after `patience` unpaid fixations.
    """

    without: tuple[str, ...] = ()
    candidates: int = 100
    patches: int = 8
    interest_points: int = 50
    view_deg: tuple[float, float] | None = CAMERA_VIEW_DEG
    peripheral_acuity: float = 0.3
    inhibition_decay: float = 0.97
    payoff_radius_deg: float = 1.0
    patience: int = 1

    def __post_init__(self) -> None:
        for level in self.without:
            if level not in LEVELS:
                raise InputError(f"the model has no level {level!r}; use one of {', '.join(LEVELS)}")
        if min(self.candidates, self.patches, self.interest_points) < 1:
            raise InputError("there must be at least one candidate, one patch and one interest point")

    def has(self, level: Level) -> bool:
        return level not in self.without

    def focus_deg(self, scene: Scene) -> float:
        """The radius of the focus of attention: an eighth of the view's shorter side."""
        whole_deg = min(scene.shape) / scene.px_per_deg
        return (whole_deg if scene.is_flat else min(self.view_deg or (whole_deg,))) / 8
