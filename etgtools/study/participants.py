"""A study's participants sheet: what is wrong with it, and how its columns join the tables."""

from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from etgtools.files.headers import listed, name_key
from etgtools.files.participants import match_participants, read_participants
from etgtools.problems import Problem
from etgtools.study.definition import Study
from etgtools.study.loading import unknown_name
from gazemodel.errors import InputError
from gazemodel.fixations import FIXATION_COLUMNS
from gazemodel.scoring.contrasts import factor_levels

TRIAL_FACTORS = ("task", "condition")
RENAMED = "participant_{}"


@dataclass
class Groups:
    """The `sheet` under the study's own names, and the `factors` to compare by."""

    sheet: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["participant"]))
    factors: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def with_trial_labels(self, fixations: pd.DataFrame) -> pd.DataFrame:
        """Where people had one task or condition each, the sheet may be all that names it."""
        for name in self.sheet.columns.intersection(TRIAL_FACTORS):
            if name not in fixations or fixations[name].isna().all():
                levels = self.sheet.set_index("participant")[name].astype("str")
                fixations = fixations.assign(**{name: fixations["participant"].map(levels)})
                self.sheet = self.sheet.drop(columns=name)
        return fixations

    def avoid(self, taken: Collection[str]) -> None:
        """Rename the sheet's columns that a table of results has too, such as "status" or "note"."""
        names = {
            name: RENAMED.format(name)
            for name in self.sheet.columns[1:]
            if name in {*taken, *FIXATION_COLUMNS}
        }
        self.sheet = self.sheet.rename(columns=names)
        self.factors = [name if name in TRIAL_FACTORS else names.get(name, name) for name in self.factors]


def study_groups(study: Study, tabled: pd.DataFrame) -> Groups:
    """`tabled` holds the study's ready fixation tables."""
    groups = Groups()

    def say(severity: str, message: str) -> None:
        groups.problems.append(Problem(severity, "participants", message))  # type: ignore[arg-type]

    if study.participants:
        names = [entry.participant for entry in study.recordings]
        names += tabled["participant"].dropna().unique().tolist() if "participant" in tabled else []
        try:
            match = match_participants(read_participants(study.participants), names)
        except InputError as error:
            say("error", str(error))
            return groups
        groups.sheet = match.table.rename(
            columns=lambda name: name_key(name) if name_key(name) in TRIAL_FACTORS else name
        )
        if absent := match.only_in_study:
            say("warning", f"{study.participants} has no row for {listed(absent, 200)}, who are in no group")
        if spare := match.only_in_sheet:
            say("warning", f"{study.participants} names {listed(spare, 200)}, for whom the study has no gaze")
    known = {name_key(name): name for name in (*groups.sheet.columns[1:], *TRIAL_FACTORS)}
    for asked in study.analysis.compare:
        try:
            if not (factor := known.get(name_key(asked))):
                advice = "" if study.participants else ', or name a sheet with participants = "FILE"'
                raise InputError(unknown_name("column", asked, known.values()) + advice)
            if factor in groups.sheet:
                factor_levels(groups.sheet, factor)
        except InputError as error:
            groups.problems.append(Problem("error", "analysis, compare", str(error)))
        else:
            groups.factors += [factor] * (factor not in groups.factors)
    return groups
