"""The sentences that the stages of a run have recorded, and the paragraph that they make."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

from etgtools import __version__

# By the words that cite them.
REFERENCES = {
    "Bell and McCaffrey, 2002": (
        "Bell, R. M., and McCaffrey, D. F. (2002). Bias reduction in standard errors for linear regression "
        "with multi-stage samples. Survey Methodology, 28(2), 169-181."
    ),
    "Clavelli": (
        "Clavelli, A. (2014). A computational model of eye guidance, searching for text in real scene "
        "images. Thesis, Universitat Autònoma de Barcelona."
    ),
    "Itti et al., 1998": (
        "Itti, L., Koch, C., and Niebur, E. (1998). A model of saliency-based visual attention for rapid "
        "scene analysis. IEEE Transactions on Pattern Analysis and Machine Intelligence, 20(11), 1254-1259."
    ),
    "Lipps": (
        "Lipps, M. A. (2004). Task influence of scene content selected by active vision. Thesis, Rochester "
        "Institute of Technology."
    ),
}


@dataclass
class MethodsRecord:
    """`withheld` has what an anonymous export says in place of words that could name somebody."""

    sentences: list[str] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)

    def add(self, sentences: Iterable[str]) -> None:
        self.sentences += sentences

    def paragraph(self, subject: str, anonymous: bool = False) -> str:
        """With its references below it. `subject` says whose gaze it was."""
        today, text = date.today(), " ".join(self.sentences)
        for private, stand_in in self.withheld.items() if anonymous else ():
            text = text.replace(private, stand_in)
        when = "" if anonymous else f" on {today.day} {today:%B %Y}"
        references = [reference for words, reference in REFERENCES.items() if words in text]
        opening = f"Gaze from {subject} was analysed with etgtools {__version__}{when}."
        return "\n\n".join([f"{opening} {text}".strip(), *references])
