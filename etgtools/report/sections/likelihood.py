"""How well the fitted variant predicts each next fixation of people whom it was not fitted to."""

from etgtools.report.blocks import Block, Section
from etgtools.report.sections.choice import INTERVALS, analysis_charts, location_label
from etgtools.report.tables import numbers, table, with_interval
from etgtools.results import StudyResults
from gazemodel.simulation import variant_label


def likelihood_section(results: StudyResults) -> Section:
    rows = results.analyses.get("likelihood")
    blocks: list[Block] = []
    if rows is not None:
        names = {
            "Location": rows["location"].map(location_label),
            "Source": rows["source"].map(variant_label),
        }
        values = {
            "Bits over uniform": with_interval(rows, "bits", ".2f"),
            "Bits over the bias": with_interval(rows, "bits_over_bias", "+.2f", "over_bias_"),
            "Participants": numbers(rows, "participants", ",.0f"),
        }
        blocks = [
            "A model earns one bit for each doubling of the density that it gave to the place where a person "
            "looked next, knowing the scanpath so far. The position bias knows only that people favour the "
            "centre of a picture, or the horizon of a panorama.",
            table("Bits for each fixation", INTERVALS, names, values),
            *analysis_charts(results, "cue_gains"),
        ]
    return Section("likelihood", "Predicting the next fixation", blocks)
