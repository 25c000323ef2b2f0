"""What was learned, simulated and scored."""

from collections.abc import Iterator

from etgtools.report.sources import drafted_masks, source_meanings
from etgtools.report.tables import counted, in_words
from etgtools.results import StudyResults
from etgtools.study.definition import Study
from etgtools.study.settings import Settings
from gazemodel.fixations import OVERALL
from gazemodel.scoring.relaxation import CENTRE_CHANCE


def learning(results: StudyResults) -> Iterator[str]:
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


def hit_rates(results: StudyResults) -> Iterator[str]:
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
        yield from drafted_masks(results)


def simulations(study: Study, settings: Settings, results: StudyResults, folds: int) -> Iterator[str]:
    asked, sources = settings.comparison, results.analyses["sources"]
    sources = sources[sources["source"].isin(results.simulated["source"])].set_index("source")
    names = results.simulated["location"].unique()
    repeats = {asked.repeats_for(len(results.locations[name].fixations)) for name in names}
    observers = "up to " * (len(repeats) > 1) + counted(max(repeats), "observer")
    yield (
        f"For each person's scanpath, {observers} of each model ({in_words(sources.index)}) made as many "
        f"fixations; the random seed was {study.seed}."
    )
    meanings = source_meanings(results)
    if (coded := (sources["kind"] == "thesis") & ~sources["is_own"]).any():
        yield (
            "A code names a variant of the foraging model of Clavelli (2014). Its first two letters give "
            "the origin of the amplitudes and of the directions (G: all locations; S: that location; U: "
            "uniform), the third the text that rewards a fixation, and a fourth any text that shows from "
            "afar (N: none; A: as detected; P: the mask)."
        )
    yield from (f"{name}: {meanings[name]}" for name in sources.index[~coded])
    if len(learned := sources.index[sources["is_learned"] & (sources["kind"] != "itti-koch")]):
        yield (
            f"The parameters of {in_words(learned)} were learned without the person whom they imitated "
            f"({folds}-fold cross-validation over participants)."
            if folds > 1
            else f"With one participant, {in_words(learned)} could not be cross-validated."
        )
    if (sources["kind"] == "thesis").any() and asked.simulation.follow_laws:
        yield (
            "Unlike in Clavelli (2014), observers did not always take the most rewarding candidate: their "
            "choices were calibrated to keep to the learned amplitudes and directions."
        )
    for changes, own in sources[sources["changes"].fillna("") != ""].groupby("changes", sort=False):
        yield f"The settings of {in_words(own.index)} were: {changes}."
    if len(given := sources.index[~sources["is_learned"] & (sources["kind"] != "itti-koch")]):
        yield f"The parameters or maps of {in_words(given)} were supplied, and not cross-validated."
    if len(oracles := sources.index[sources["is_oracle"]]):
        yield f"The text mask itself was given to {in_words(oracles)}, as an oracle."
    if len(detecting := sources.index[(sources[["reward", "sight"]] == "detector").any(axis=1)]):
        model_file = study.simulation.text_model
        detector = f"the PP-OCR model {model_file.name}" if model_file else "etgtools' own detector"
        yield f"For {in_words(detecting)}, text was found by {detector}."
    if "likelihood" in results.analyses and (sources["kind"] == "fitted").any():
        yield (
            "The fitted variant was also scored by the log likelihood of held-out fixations, given the "
            "scanpath before each, in bits over a uniform density and over a Gaussian centre or horizon bias."
        )
