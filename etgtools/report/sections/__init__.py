"""The report's sections, in order. Each is a function of the results, and is left out if it has no blocks."""

from etgtools.report.sections.findings import findings_section
from etgtools.report.sections.groups import groups_section
from etgtools.report.sections.likelihood import likelihood_section
from etgtools.report.sections.locations import locations_section
from etgtools.report.sections.maps import maps_section
from etgtools.report.sections.overview import headlines, methods_section
from etgtools.report.sections.recordings import corrections_section, left_out_section, recordings_section
from etgtools.report.sections.regions import regions_section, search_section, tasks_section
from etgtools.report.sections.saccades import saccades_section
from etgtools.report.sections.scores import comparison_section, scores_section
from etgtools.report.sections.walks import walks_section

__all__ = ["SECTIONS", "headlines", "methods_section"]

# The methods come last. They are not among these, so that a change to them draws no figure again.
SECTIONS = (
    findings_section,
    left_out_section,
    recordings_section,
    corrections_section,
    locations_section,
    walks_section,
    saccades_section,
    scores_section,
    comparison_section,
    likelihood_section,
    regions_section,
    tasks_section,
    groups_section,
    search_section,
    maps_section,
)
