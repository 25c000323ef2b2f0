"""Say what was done: a summary, a methods paragraph for a paper, and a record of every setting."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

import pandas as pd

from etgtools import __version__
from etgtools.corrections import summarise_audit
from etgtools.engine.code import code_digest, versions
from etgtools.events.pupil import MARGIN_MS
from etgtools.report.tables import counted
from etgtools.results import StudyResults
from etgtools.study.definition import Study
from etgtools.study.settings import Settings
from gazemodel.fixations import CORRECTED, OVERALL
from gazemodel.scoring.relaxation import CENTRE_CHANCE
from gazemodel.scoring.trials import count_fixations

DETECTION = {
    "dispersion": "a dispersion limit that adapts to each recording's noise",
    "begaze": "a fixed limit on the sum of the horizontal and vertical ranges",
    "velocity": "an adaptive velocity threshold (Lipps, 2004)",
}


def provenance(study: Study, settings: Settings, inputs: dict[str, str]) -> dict[str, Any]:
    """Enough to repeat the run. Nothing in it depends on the time, the machine or the study's folder."""
    stated = study.model_dump(exclude={"folder"}, exclude_none=True)
    settings = replace(settings, comparison=replace(settings.comparison, own_variants=()))  # As stated.
    stages = {
        name: asdict(getattr(settings, name)) for name in ("mapping", "events", "exclusion", "comparison")
    }
    return {
        "format_version": 1,
        "versions": {"etgtools": __version__} | versions(),
        "code_sha256": code_digest(),
        "seed": study.seed,
        "study": json.loads(json.dumps(stated, default=study.shown)),
        "settings": stages,
        "inputs_sha256": inputs,
    }


def summary_lines(results: StudyResults) -> list[str]:
    lines, counts = [], _fixation_counts(results)
    if len(results.recordings):
        statuses = results.recordings["status"].value_counts(sort=False)
        lines.append("Recordings: " + ", ".join(f"{count} {status}" for status, count in statuses.items()))
    lines.append(
        f"Fixations: {len(results.fixations):,} from "
        f"{counted(results.fixations['participant'].nunique(), 'participant')} at "
        f"{counted(len(results.locations), 'location')}; {counts['fixations']:,} on the picture, "
        f"{counts['off_picture']:,} outside it, {counts['unmapped']:,} not located"
    )
    return lines


def methods_paragraph(study: Study, settings: Settings, results: StudyResults) -> str:
    """Only what this run did, with the counts of what it left out and why."""
    people, places = results.fixations["participant"].nunique(), len(results.locations)
    sentences = [
        f"Gaze from {counted(people, 'participant')} at {counted(places, 'location')} was analysed with "
        f"etgtools {__version__}.",
        *(_recordings(study, results.recordings) if len(results.recordings) else ()),
        *(_mapping(settings, results) if "sync" in results.recordings else ()),
        *_fixations(study, results),
        *_models(study, settings, results),
        *_analyses(study, results),
    ]
    return " ".join(sentences)


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _fixation_counts(results: StudyResults) -> Counter[str]:
    counts: Counter[str] = Counter()
    for name, table in results.fixations.groupby("location"):
        counts.update(count_fixations(table, results.locations[name].scene).sum().to_dict())
    return counts


def _recordings(study: Study, table: pd.DataFrame) -> Iterator[str]:
    rule = f"over {study.quality.max_loss_pct:g}% of the gaze lost, blinks included"
    if checked := table["accuracy_deg"].count() if "accuracy_deg" in table else 0:
        rule += (
            f", or over {study.quality.max_error_deg:g}° of error in a calibration check, which {checked} had"
        )
    by_hand = Counter(entry.exclude for entry in study.recordings if entry.exclude)
    causes = {f"by the researcher ({reason})": count for reason, count in by_hand.items()}
    causes[f"for poor data ({rule}; Lipps, 2004)"] = (table["status"] == "excluded").sum() - by_hand.total()
    causes["because they could not be processed"] = (table["status"] == "failed").sum()
    included = table[table["status"] == "included"]
    left_out = [f"{count} {cause}" for cause, count in causes.items() if count]
    yield f"Of {counted(len(table), 'recording')}, " + (
        f"we left out {_listed(left_out)}, which leaves {len(included)}."
        if left_out
        else "none was left out."
    )
    if flagged := (included["reason"] != "").sum():
        yield f"We kept {counted(flagged, 'recording')} with poor data ({rule})."


def _mapping(settings: Settings, results: StudyResults) -> Iterator[str]:
    included, events = results.recordings[results.recordings["status"] == "included"], settings.events
    if included.empty:
        return
    tracking = " and head tracking" if settings.mapping.matcher == "tracking" else ""
    yield (
        f"Each scene video was located on a photograph of its location by image matching{tracking}; "
        f"positions with an estimated error above {settings.mapping.max_error_deg:g}° were withheld."
    )
    if shifted := included["sync"].isin(["applied", "given"]).sum():
        yield f"An offset between the gaze and video clocks was corrected in {counted(shifted, 'recording')}."
    if events.method != "vendor":
        own = [f"{name} = {value:g}" for name, value in asdict(events).items() if type(value) in (int, float)]
        how = "a fixed dispersion limit" if events.dispersion_deg and events.method == "dispersion" else None
        how = (
            "a fixed velocity threshold"
            if events.velocity_deg_s
            else how or DETECTION.get(events.method, f"the {events.method} method")
        )
        yield (
            "Fixations were detected on head-stabilised gaze with "
            f"{how}{f' ({_listed(own)})' if own else ''}."
        )
        if (pursuit := included["pursuit_share"].mean()) > 0:
            yield f"Smooth pursuit ({pursuit:.1%} of the time) and the shifts next to it were left out."
    else:
        yield "Fixations were those of the eye tracker's own software."
    if offset := included["gaze_offsets"].gt(0).sum():
        yield f"A constant gaze offset was corrected by hand in {counted(offset, 'recording')}."
    if audit := summarise_audit(results.analyses.get("audit", pd.DataFrame())):
        yield f"A manual audit of the mapping gave this result: {audit}"


def _fixations(study: Study, results: StudyResults) -> Iterator[str]:
    fixations, counts = results.fixations, _fixation_counts(results)
    if study.fixation_tables:
        yield f"Mapped fixations were read from {counted(len(study.fixation_tables), 'table')}."
    corrected = (fixations["status"] == CORRECTED).sum() if "status" in fixations else 0
    causes = {"outside it": counts["off_picture"], "that could not be located": counts["unmapped"]}
    left_out = [f"{count:,} {cause}" for cause, count in causes.items() if count]
    placed = f"{counts['fixations']:,}" if left_out else "all"
    yield (
        f"Of {counted(len(fixations), 'fixation')}, {placed} lay on the picture"
        + (f" ({corrected:,} after manual correction)" if corrected else "")
        + (f"; the spatial analyses leave out {_listed(left_out)}." if left_out else ".")
    )


def _models(study: Study, settings: Settings, results: StudyResults) -> Iterator[str]:
    if model := results.models.get(OVERALL):
        yield (
            f"The {len(results.saccades):,} saccades, none counted across a gap, were split into short and "
            f"long (at {model.threshold_deg:.1f}° overall), and each kind was given an alpha-stable "
            "amplitude law and a 16-bin direction transition matrix (Clavelli, 2014). Each location's "
            "matrices were shrunk towards those of the others, by as much as best predicted held-out "
            "saccades."
        )
        if not model.two_kinds:
            yield "The pooled amplitudes did not show two kinds of saccade, so that split is arbitrary."
    if len(results.simulated):
        yield from _simulations(study, settings, results)
    if len(results.scores):
        centre = " and a centre bias" if CENTRE_CHANCE in set(results.scores["source"]) else ""
        masked, shared = results.scores["location"].nunique() - 1, results.scores["locations"].max()
        yield (
            f"At the {counted(masked, 'location')} with a text mask, hit rates were measured by "
            "distance-transform relaxation (Clavelli, 2014) and compared with uniform and horizon-matched "
            f"chance{centre}. Participants and locations were weighted "
            f"equally, and sources compared on the {counted(shared, 'location')} that all had. Tests are "
            "t-tests over participants, with cluster-robust errors where cells are missing (Bell and "
            "McCaffrey, 2002). Intervals are the matching 95% ones, widened for skew near a limit."
        )


def _simulations(study: Study, settings: Settings, results: StudyResults) -> Iterator[str]:
    asked, sources = settings.comparison, results.analyses["sources"]
    sources = sources[sources["source"].isin(results.simulated["source"])].set_index("source")
    folds = min(asked.folds, results.fixations["participant"].nunique())
    validated = (
        f", from parameters learned without that person ({folds}-fold cross-validation over participants)"
    )
    names = results.simulated["location"].unique()
    repeats = {asked.repeats_for(len(results.locations[name].fixations)) for name in names}
    observers = "up to " * (len(repeats) > 1) + counted(max(repeats), "observer")
    yield (
        f"For each person's scanpath, {observers} of each model ({_listed(sources.index)}) made as many "
        f"fixations{validated if folds > 1 else ''}; the random seed was {study.seed}."
    )
    if (sources["kind"] == "thesis").any() and asked.simulation.follow_laws:
        yield (
            "Unlike in Clavelli (2014), observers did not always take the most rewarding candidate: their "
            "choices were calibrated to keep to the learned amplitudes and directions."
        )
    for changes, own in sources[sources["changes"].fillna("") != ""].groupby("changes", sort=False):
        yield f"The settings of {_listed(own.index)} were: {changes}."
    if len(given := sources.index[~sources["is_learned"]]):
        yield f"The parameters or maps of {_listed(given)} were supplied, and not cross-validated."
    if len(oracles := sources.index[sources["is_oracle"]]):
        yield f"The true text mask was given to {_listed(oracles)}, as an oracle."
    if len(detecting := sources.index[(sources[["reward", "sight"]] == "detector").any(axis=1)]):
        model_file = study.simulation.text_model
        detector = f"the PP-OCR model {model_file.name}" if model_file else "etgtools' own detector"
        yield f"For {_listed(detecting)}, text was found by {detector}."
    if "likelihood" in results.analyses and (sources["kind"] == "fitted").any():
        yield (
            "The fitted variant was also scored by the log likelihood of held-out fixations, given the "
            "scanpath before each, in bits over a uniform density and over a Gaussian centre or horizon bias."
        )


def _analyses(study: Study, results: StudyResults) -> Iterator[str]:
    asked, tables = study.analysis, results.analyses
    if "region_metrics" in tables:
        margin = (
            f", or else to the nearest within {asked.region_margin_deg:g}°" if asked.region_margin_deg else ""
        )
        yield f"A fixation was assigned to the smallest region that held it{margin}."
        yield "Times to the first fixation are restricted means, which count the trials that had none."
    if tables.get("task_similarity", pd.DataFrame({"p_value": []}))["p_value"].notna().any():
        yield "Tasks were compared by a permutation test, on trials cut to equal numbers of fixations."
    if "search_trials" in tables:
        reasons = Counter(filter(None, tables["search_trials"]["excluded"]))
        left_out = _listed([f"{count} ({reason})" for reason, count in reasons.items()] or ["none"])
        yield (
            "Search times were split at the first fixation on the target (Lipps, 2004); of "
            f"{counted(len(tables['search_trials']), 'trial')} we left out {left_out}. Trials that ended "
            "before the target was found were censored, and times are Kaplan-Meier restricted means."
        )
    if "contrasts" in tables:
        factors = _listed(tables["contrasts"]["factor"].unique())
        yield (
            f"We compared by {factors}, within each location and task, by t-tests over participants "
            "(paired where the design allowed) and Holm's adjustment within each family of measures."
        )
    if results.trials.filter(like="pupil_").count().any():
        yield f"Pupil size is the mean during fixations, without the {MARGIN_MS} ms around each blink."
    if "map_scores" in tables:
        patch = f"as the mean within {asked.patch_radius_deg:g}° of" if asked.patch_radius_deg else "at"
        yield (
            f"We scored {counted(tables['map_scores']['map'].nunique(), 'map')} of image features, following "
            f"Lipps (2004), read {patch} each "
            f"fixation{', weighted by its duration' if asked.weight_by_duration else ''}."
        )
