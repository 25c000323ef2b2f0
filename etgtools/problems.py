"""What went wrong, or deserves a look, as data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from gazemodel.errors import InputError

Severity = Literal["error", "warning", "note"]
SEVERITIES = get_args(Severity)
LISTED = 4


@dataclass(frozen=True)
class Problem:
    """An `error` loses a result and fails the command. A `warning` deserves a look; a `note` explains.

    `subject` says what it is about, such as `recording P01_street`.
    """

    severity: Severity
    subject: str
    message: str

    def __str__(self) -> str:
        return f"{self.severity.capitalize()}: {self.subject}: {self.message}"


def refuse(mistakes: list[Problem]) -> None:
    """Stop, with all of them in one message."""
    if mistakes:
        raise InputError("\n".join(f"{mistake.subject}: {mistake.message}" for mistake in mistakes))


class Problems(list[Problem]):
    """Those found so far."""

    def add(self, severity: Severity, subject: str, *messages: str) -> None:
        self.extend(Problem(severity, subject, message) for message in messages)

    def grouped(self, shortened: Callable[[str], str] = str) -> list[Problem]:
        """Worst first. A note or warning that many subjects share is given once; an error never is."""
        subjects: dict[tuple[Severity, str], dict[str, None]] = {}
        for problem in sorted(self, key=lambda problem: SEVERITIES.index(problem.severity)):
            # The subject names the recording or location already.
            kind, _, name = problem.subject.partition(" ")
            message = shortened(problem.message).removeprefix(
                f"{name}: " if kind in ("recording", "location") else ""
            )
            subjects.setdefault((problem.severity, message), {})[problem.subject] = None
        joined = []
        for (severity, message), (*names,) in subjects.items():
            if severity != "error" and len(names) > LISTED:
                names = [f"{', '.join(names[:LISTED])} and {len(names) - LISTED} more"]
            joined += [Problem(severity, name, message) for name in names]
        return joined
