"""Write a study's tables, report and BIDS data set for others, with nothing that names a participant.

Only what is known to be harmless is taken over, and the report is written afresh from that. Searching
finished files for names would miss those in pictures, in free text and in columns that we do not know.
"""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from etgtools import report
from etgtools.corrections import Corrections, drawn_blur, load_corrections
from etgtools.engine.publishing import MARKER_FILE
from etgtools.exports import bids_stems, write_bids_recording
from etgtools.files.folders import replacing_files
from etgtools.files.headers import name_key
from etgtools.files.images import write_image
from etgtools.files.names import file_name, location_folder
from etgtools.files.writing import read_back, write_table, write_text
from etgtools.location import Location
from etgtools.problems import Problem
from etgtools.results import INDEX_FILE, StudyResults, load_results, write_results
from etgtools.study.definition import STUDY_FILE, Study
from etgtools.study.inspection import table_fixations
from etgtools.study.loading import load_study, unknown_name
from etgtools.study.participants import RENAMED, study_groups
from gazemodel.errors import InputError
from gazemodel.fixations import FIXATION_COLUMNS

KEY_FILE, NOTICE_FILE = "pseudonyms.csv", "README.txt"
NOTICE = """Shared from etgtools.

Participants have pseudonyms. There are no videos, paths, dates or device ids, and no free text.
The pictures and figures may still show faces, number plates and where the study took place.
Locations, tasks, conditions and regions keep their names.
"""
CONSONANTS = "bcdfghjklmnpqrstvwxz"  # Without vowels or digits, a pseudonym cannot spell a name or an id.
WITHHELD = "reason withheld"
DATE_MS = 1e10  # Four months: a larger time is a clock's reading, from which the date follows.


@dataclass(frozen=True)
class SharedStudy:
    """Where the export and the key to its pseudonyms lie, and what a person should check before sharing."""

    folder: Path
    key: Path
    notes: list[str]


def export_study(
    study: Path | str, output: Path | str, keep: Sequence[str] = (), results: Path | str | None = None
) -> SharedStudy:
    """Write the tables, report and BIDS data set with pseudonyms, and no videos, paths, dates or device ids.

    Parameters
    ----------
    study
        The folder of a study that has been run. The key to the pseudonyms is kept there, for the next export.
    output
        A new folder, or an earlier export, which is replaced.
    keep
        Columns of the participants sheet to share, beside those that the study compares.
    results
        The results folder, if it is not the study's own.

    Examples
    --------
    >>> print(*export_study("sample_data", "shared").notes, sep="\\n")
    """
    if not Path(study, STUDY_FILE).is_file() and Path(study, INDEX_FILE).is_file():
        study, results = Path(study).resolve().parent, study
    loaded, output = load_study(study), Path(output)
    folder = Path(results or loaded.results_folder)
    if (folder / MARKER_FILE).exists():
        raise InputError(f"{folder}: these results are out of date; run the study again")
    found, earlier = load_results(folder), _earlier_export(output)
    sheet_columns = _sheet_columns(loaded, found, keep)
    pseudonyms = _pseudonyms(loaded.folder / KEY_FILE, found)
    rename = _Renaming(found, pseudonyms)
    corrections, blurred_count = load_corrections(loaded.corrections_folder), 0
    with replacing_files(output, earlier) as staging:
        shared = _renamed_results(found, rename, sheet_columns)
        for name, place in found.locations.items():
            own = shared.fixations[shared.fixations["location"] == rename.text(name)]
            copy, count = _shared_location(staging, place, rename.text, corrections)
            shared.locations[copy.name], blurred_count = (
                replace(copy, fixations=own, mask_is_drafted=place.mask_is_drafted),
                blurred_count + count,
            )
        _write_bids(staging, found, shared, rename)
        shared.methods = rename.text(found.anonymous_methods)
        write_results(
            staging, shared, {n: one.scene for n, one in shared.locations.items()}, str(staging), {}
        )
        (staging / INDEX_FILE).unlink()
        report.write_report(staging, shared)
        write_text(staging / NOTICE_FILE, NOTICE)
    shown = [name for name, is_kept in sheet_columns.items() if is_kept]
    notes = [
        "The pictures may show faces, so look through those under locations/ before you share them. "
        f"Parts blurred, as drawn under Blur in `etg review`: {blurred_count}.",
        "Locations, tasks, conditions and regions keep their names.",
        *[f"Of the participants sheet, it holds {', '.join(shown) or 'no column'}."] * bool(sheet_columns),
    ]
    return SharedStudy(output, loaded.folder / KEY_FILE, notes)


def _earlier_export(output: Path) -> list[str]:
    """The files to replace. Anything else in the folder would be shared along, or lost."""
    files = [file for file in output.rglob("*") if file.is_file()]
    notice = output / NOTICE_FILE
    if output.is_file() or (
        files and not (notice.is_file() and notice.read_bytes()[:20] == NOTICE[:20].encode())
    ):
        raise InputError(f"{output}: it exists, and is not an earlier export; name a new folder")
    ours = ("analyses", "exports", "figures", "locations", "models")
    return [
        file.relative_to(output).as_posix() for file in files if file.relative_to(output).parts[0] in ours
    ]


def _sheet_columns(study: Study, results: StudyResults, keep: Sequence[str]) -> dict[str, bool]:
    """Whether to share each of the sheet's columns. They may hold names and birthdays."""
    groups = study_groups(study, table_fixations(study)[0])
    for problem in (
        one for one in groups.problems if (one.severity, one.subject) == ("error", "participants")
    ):
        raise InputError(problem.message)
    known = {name_key(name): name for name in groups.sheet.columns[1:]}
    for name in (name for name in keep if name_key(name) not in known):
        raise InputError(f"`keep`: {unknown_name('column', name, known.values())}")
    wanted = {*groups.factors, *(known[name_key(name)] for name in keep)}
    own = {
        name: RENAMED.format(name) if RENAMED.format(name) in results.fixations else name
        for name in known.values()
    }
    columns = {column: name in wanted for name, column in own.items() if column not in FIXATION_COLUMNS}
    # A column that has left the sheet since the run is still in the results.
    return dict.fromkeys(results.provenance.get("participant_columns", ()), False) | columns


def _pseudonyms(key: Path, results: StudyResults) -> dict[str, str]:
    """Drawn from the system's randomness: from a seed, anyone could work out who is who."""
    known = dict(read_back(key)[["participant", "pseudonym"]].to_numpy()) if key.is_file() else {}
    tables = (
        table["participant"] for table in (results.recordings, results.fixations) if "participant" in table
    )
    for name in pd.concat(tables).dropna().unique():
        while name not in known:
            drawn = "".join(random.SystemRandom().choices(CONSONANTS, k=6))
            known |= {} if drawn in known.values() else {name: drawn}
    write_table(key, pd.DataFrame(known.items(), columns=["participant", "pseudonym"]))
    return known


class _Renaming:
    """Puts pseudonyms for participants and recordings, also where another label holds one of their names."""

    def __init__(self, results: StudyResults, pseudonyms: dict[str, str]) -> None:
        self.participants = pseudonyms
        owners = pd.concat(
            [
                one.reindex(columns=["recording", "participant"])
                for one in (results.recordings, results.fixations)
            ]
        )
        owners = owners.dropna(subset="recording").drop_duplicates("recording")
        shared = (
            results.fixations.reindex(columns=["recording", "participant"]).groupby("recording").nunique()
        )
        whose = owners["participant"].map(pseudonyms).fillna("recording")
        whose = whose.mask(owners["recording"].isin(shared.index[shared["participant"] > 1]), "recording")
        names = whose + "_" + (whose.groupby(whose.to_numpy()).cumcount() + 1).astype(str)
        self.recordings = dict(zip(owners["recording"], names, strict=True))
        # A number or a letter or two stands in too many other words to be taken for a person there.
        self._words = {n.casefold(): new for n, new in pseudonyms.items() if len(n) > 2 and not n.isdigit()}
        options = "|".join(map(re.escape, sorted(self._words, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"(?<![^\W_])(?:{options})(?![^\W_])", re.IGNORECASE)
        start_ms = results.fixations.reindex(columns=["start_ms", "trial_start_ms"]).astype(float)
        self._zero_ms = start_ms.where(start_ms > DATE_MS).min(axis=None)

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._words.get(found[0].casefold(), WITHHELD), text)

    def table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Rows are sorted by pseudonym, since their order would give the old names away."""
        table = table.copy()
        for name in table.select_dtypes("str"):
            names = {"participant": self.participants, "recording": self.recordings}.get(name)
            table[name] = (
                table[name]
                .map(names or {one: self.text(one) for one in table[name].dropna().unique()})
                .astype("str")
            )
        for name in table.select_dtypes("number").filter(regex="_ms$"):
            table[name] = table[name].mask(table[name] > DATE_MS, table[name] - self._zero_ms)
        order = [name for name in ("participant", "recording") if name in table][:1]
        return table.sort_values(order, kind="stable") if order else table


def _renamed_results(found: StudyResults, rename: _Renaming, sheet_columns: dict[str, bool]) -> StudyResults:
    private = [name for name, is_kept in sheet_columns.items() if not is_kept]

    def shared(table: pd.DataFrame) -> pd.DataFrame:
        own = table.drop(columns=private, errors="ignore") if "participant" in table else table
        return rename.table(own).reset_index(drop=True)

    fixations = rename.table(found.fixations.filter([*FIXATION_COLUMNS, *sheet_columns.keys() - private]))
    saccades, recordings = (
        shared(found.saccades),
        shared(found.recordings.drop(columns="bids_stem", errors="ignore")),
    )
    for name in saccades.columns.intersection(["from_row", "to_row"]):
        saccades[name] = fixations.index.get_indexer(saccades[name])
    if len(recordings):
        recordings["reason"] = recordings["reason"].mask(recordings["reason"] != "", WITHHELD)
    severities = pd.Series([problem.severity for problem in found.problems], dtype=object).value_counts()
    settings = found.provenance.get("settings", {})
    return StudyResults(
        "Anonymous study",
        recordings=recordings,
        fixations=fixations.reset_index(drop=True),
        saccades=saccades,
        trials=shared(found.trials),
        models={rename.text(name): model for name, model in found.models.items()},
        simulated=shared(found.simulated),
        scores=shared(found.scores),
        analyses={name: shared(table) for name, table in found.analyses.items()},
        problems=[
            Problem(
                severity,
                "study",
                f"the run had {count} messages of this kind, which are withheld since they may name people",
            )
            for severity, count in severities.items()
        ],
        provenance={name: found.provenance[name] for name in ("versions", "code_sha256", "seed")}
        | {"settings": {name: settings[name] for name in ("mapping", "events", "exclusion")}},
    )


def _shared_location(
    folder: Path, place: Location, rename: Callable[[str], str], corrections: Corrections
) -> tuple[Location, int]:
    """Its pictures are saved afresh, without the tags that say where, when and by whom they were taken."""
    shapes, _ = corrections.shapes(place.name, place.picture)
    hidden = [shape for shape in shapes if shape.layer == "blur"]
    latest = {one.id: one for one in corrections.of_location(place.name).entries if one.kind == "shape"}
    if sum(one.layer == "blur" and bool(one.points_px) for one in latest.values()) > len(hidden):
        raise InputError(
            f"{place.picture}: it has changed since parts of it were marked for blurring; "
            "mark them again in `etg review`, or keep the old marks with `etg review --same-panorama`"
        )
    name = rename(place.name)
    picture, mask = (
        folder / location_folder(name) / file for file in (f"{file_name(name)}_shared.jpg", "mask.png")
    )
    image = place.image().copy()
    for inside in (drawn_blur([shape], place.scene) for shape in hidden):
        # One flat colour, since any gentler blur can be partly undone.
        image[inside] = image[inside].mean(axis=0) if inside.any() else 0
    write_image(picture, image)
    if (marked := place.mask()) is not None:
        write_image(mask, marked)
    regions = [replace(region, name=rename(region.name)) for region in place.regions]
    return Location(name, picture, place.scene, mask if place.mask_file else None, None, regions), len(hidden)


def _write_bids(folder: Path, found: StudyResults, shared: StudyResults, rename: _Renaming) -> None:
    if "bids_stem" not in found.recordings:
        return
    names = {
        rename.recordings[name]: name for name in found.recordings.dropna(subset="bids_stem")["recording"]
    }
    table = shared.recordings
    table["bids_stem"] = bids_stems(table).where(table["recording"].isin(names))
    for row in table.dropna(subset="bids_stem").itertuples():
        mapping = found.mapping(names[row.recording])
        gaze = mapping.gaze
        if "location" in gaze:
            gaze = gaze.assign(
                location=gaze["location"].map({name: rename.text(name) for name in mapping.tracks})
            )
        write_bids_recording(folder / "exports/bids" / row.bids_stem, gaze, mapping.events)
