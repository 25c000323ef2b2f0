"""What went wrong, or deserves a look, as data."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Problem:
    """An `error` loses a result and fails the command. A `warning` deserves a look; a `note` explains.

    `subject` says what it is about, such as `recording P01_street`.
    """

    severity: Literal["error", "warning", "note"]
    subject: str
    message: str

    def __str__(self) -> str:
        return f"{self.severity.capitalize()}: {self.subject}: {self.message}"
