import re
from dataclasses import replace
from html.parser import HTMLParser
from urllib.parse import unquote
from urllib.request import urlopen

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from etgtools.files.images import write_image
from etgtools.location import Location
from etgtools.problems import Problem
from etgtools.report import draw_sections, write_report
from etgtools.report.blocks import Drawn
from etgtools.report.tables import number
from etgtools.results import StudyResults
from gazemodel.scene import Scene
from gazemodel.simulation.comparison import ComparisonSettings

ODD_NAME = '../<b id="x">$a_$ & Café'


class Page(HTMLParser):
    """A report's text, table rows, section names and the addresses that it uses."""

    def __init__(self, path):
        super().__init__()
        self.text, self.rows, self.ids, self.sources, self.links = "", [], [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        for name, found in (("id", self.ids), ("src", self.sources), ("href", self.links)):
            found += [value for key, value in attrs if key == name]
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        self.text += data
        if self.lasttag == "td" and data.strip():
            self.rows[-1].append(data)

    @property
    def sections(self):
        return [name for name in self.ids if not name.startswith(("at-", "large-"))]

    @property
    def findings(self):
        return self.text.partition("Findings\n")[2].partition("The run met")[0]

    def row(self, first_cell):
        return next(row for row in self.rows if row[:1] == [first_cell])


def written(results, folder, drawn=None):
    write_report(folder, results, drawn)
    return Page(folder / "report.html")


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The page of some results, without the time that drawing takes."""

    def blank(folder, chart):
        return Drawn(chart.name, chart.title, chart.caption, chart.folded, "data:,", 3, 3, "", ".csv")

    monkeypatch.setattr("etgtools.report.page._draw", blank)
    return lambda results: written(results, tmp_path)


def flat_study(folder, names, width_deg=30):
    write_image(folder / "picture.png", np.full((60, 80, 3), 128, np.uint8))
    location = Location("picture", folder / "picture.png", Scene(80, 60, "flat", width_deg))
    fixations = pd.DataFrame(
        {"location": np.repeat(names, 3), "pano_x": np.tile([10, 50, np.nan], len(names)), "pano_y": 20.0}
    )
    return StudyResults("Pictures", dict.fromkeys(names, location), fixations=fixations)


def test_sections_follow_from_the_results(results, read):
    expected = (
        "top findings problems recordings corrections locations saccades scores regions tasks search methods"
    )
    assert read(results).sections == expected.split()


def test_errors_and_recordings_left_out_come_first(results, read):
    failed = pd.DataFrame([{"recording": "P09", "status": "failed", "reason": "the video is empty"}])
    problems = [Problem("warning", "recording P02", "noisy"), Problem("error", "recording P09", "no frames")]
    page = read(replace(results, recordings=pd.concat([results.recordings, failed]), problems=problems))
    assert page.sections[:4] == ["top", "findings", "problems", "left-out"]
    assert page.text.index("no frames") < page.text.index("noisy") < page.text.index("the video is empty")
    assert "8 of 9" in page.text
    assert "no errors" not in page.text


def test_a_study_in_which_everything_failed_still_has_a_report(tmp_path):
    failed = pd.DataFrame([{"recording": "P09", "status": "failed", "reason": "the video is empty"}])
    page = written(StudyResults("Nothing", recordings=failed), tmp_path)
    assert page.row("P09") == ["P09", "failed", "the video is empty"]


def test_oracles_are_called_so_beside_their_twins(results, read):
    page = read(results)
    page.rows = [row for row in page.rows if len(row) > 2]  # Without what the sources mean.
    first_cells = [row[0] for row in page.rows]
    assert first_cells[first_cells.index("S-S-A") + 1] == "S-S-P (oracle)"
    people = results.scores.query("location == 'overall' and source == 'people' and level_pct == 10").iloc[0]
    assert page.row("people")[1] == f"{people.hit_rate:.2f} [{people.ci_low:.2f}, {people.ci_high:.2f}]"
    assert page.row("S-S-A")[1].startswith("0.00")


def test_drift_and_jumps_of_the_clocks_are_shown_where_there_are_any(results, read):
    recordings = results.recordings.assign(sync_drift_ms_per_min=[12.34] + [0] * 7, sync_jumps=[0] * 7 + [2])
    page = read(replace(results, recordings=recordings))
    assert page.row("P01_high_street_free")[-2:] == ["+12.3", "0"]
    assert page.row("P04_high_street_search")[-2:] == ["+0.0", "2"]


def test_quality_sync_corrections_and_the_audit_are_shown(results, read):
    recordings = results.recordings.assign(sync="applied", sync_offset_ms=-98.7, gaze_offsets=[0] * 7 + [1])
    fixations = results.fixations.assign(correction=np.where(results.fixations.index < 3, "moved", ""))
    audit = pd.DataFrame({"verdict": "moved", "error_deg": np.linspace(0.1, 0.9, 9)})
    page = read(replace(results, recordings=recordings, fixations=fixations, analyses={"audit": audit}))
    name, sync = "P01_high_street_free", "\N{MINUS SIGN}99 ms, corrected"
    assert page.row(name) == [name, "9.0", "60", "3.1%", "98.0%", "0.20", sync]
    assert [name, "3"] in page.rows
    assert "A gaze offset was set in: P04_high_street_search." in page.text
    assert "Median error 0.50°" in page.text
    assert "No audit" in read(results).text


def test_names_stay_text_and_figures_stay_in_their_folder(tmp_path):
    results = flat_study(tmp_path, [ODD_NAME], width_deg=None)
    fixations = results.fixations.assign(participant=ODD_NAME)
    problems = [Problem("note", ODD_NAME, ODD_NAME)]
    folder = tmp_path / "results"
    page = written(replace(results, name=ODD_NAME, fixations=fixations, problems=problems), folder)
    assert "x" not in page.ids
    assert f"Heat map of {ODD_NAME}" in page.text
    assert "66.7%" in page.text
    assert [source[:11] for source in page.sources] == ["data:image/"] * 2
    files = {folder / name for name in re.findall(r"figures/\S+\.pdf", page.text)}
    files |= {file.with_suffix(".png") for file in files}
    assert files == set((folder / "figures").iterdir())
    # Alone, the page is whole: each link leads into it, or is a figure's numbers.
    assert {unquote(link[1:]) for link in page.links if link.startswith("#")} <= set(page.ids)
    tables = [pd.read_csv(urlopen(link)) for link in page.links if not link.startswith("#")]
    assert [table["pano_x"].tolist()[:2] for table in tables] == [[10, 50]] * 2
    assert {path.suffix for path in files} == {".pdf", ".png"}
    for path in files:
        if path.suffix == ".pdf":
            assert not re.search(rb"/Type3|CreationDate", path.read_bytes())
        else:
            with Image.open(path) as picture:
                assert picture.info["dpi"] == pytest.approx((200, 200), abs=0.1)


def test_large_studies_are_cut_short_and_say_so(results, read, tmp_path):
    many = flat_study(tmp_path, [f"picture {n}" for n in range(400)])
    recordings = results.recordings.iloc[[0] * 600].reset_index(drop=True)
    recordings = recordings.assign(
        recording=[f"R{n}" for n in range(600)], mapped_share=np.linspace(1, 0, 600)
    )
    page = read(replace(many, recordings=recordings))
    assert len(page.sources) == 11
    assert "The first 3 of the 400 locations" in page.text
    assert "The first 500 of 600 rows" in page.text
    assert page.rows[1][0] == "R599"


def test_the_findings_name_the_worst_recording_and_judge_against_chance(results, read):
    lost = results.recordings.assign(lost_share=[0.02] * 5 + [0.43, 0.02, 0.02], reason="")
    page, scores = read(replace(results, recordings=lost)), results.scores.query("location == 'overall'")
    assert "Look first at P03_high_street_search (57% usable)." in page.findings
    assert page.rows[1][0] == "P03_high_street_search"
    people = scores.query("source == 'people' and level_pct == 10").iloc[0]
    assert (
        f"Over high_street, {people.hit_rate:.0%} of people's fixations (95% interval {people.ci_low:.0%}"
        in page.findings
    )
    assert "That is more than chance" in page.findings

    unsure = results.scores.assign(gap_ci_low=-0.4, gap_ci_high=0.1)
    assert "not clearly different from chance" in read(replace(results, scores=unsure)).findings


def test_the_nearest_model_is_no_oracle_and_is_spelt_out(results, read):
    drafted = {name: replace(place, mask_is_drafted=True) for name, place in results.locations.items()}
    analyses = {"sources": ComparisonSettings().sources()}
    page = read(replace(results, analyses=analyses, locations=drafted))
    assert "S-S-A came nearest" in page.findings
    assert "S-S-A means: Amplitudes learned at the location" in page.findings
    assert page.text.count("began as a text detector's draft") == 2


def test_five_locations_all_have_their_figures(results, read):
    names, (place,) = list("abcde"), results.locations.values()

    def everywhere(table):
        return pd.concat(table.assign(location=name) for name in names)

    summary = everywhere(results.analyses["region_summary"])
    five = replace(results, locations=dict.fromkeys(names, place), fixations=everywhere(results.fixations))
    page = read(replace(five, analyses={"region_summary": summary}, models={}))
    for name in names:
        assert {f"at-regions_{name}", f"at-text_zones_{name}"} <= set(page.ids)
    assert sum(name.startswith("at-region_dwell") for name in page.ids) == 5


def test_parts_share_the_figures_between_them(results, tmp_path):
    few = StudyResults("Few", results.locations, results.recordings, saccades=results.saccades)
    few.models = results.models

    def figures(folder):
        return sorted(file.stem for file in (tmp_path / folder).glob("figures/*.pdf"))

    parts = [draw_sections(tmp_path / str(part), few, part, 4) for part in range(4)]
    assert sorted(name for part in "0123" for name in figures(part)) == [
        "amplitude_fits",
        "mapping_coverage",
        "transition_matrices",
    ]
    whole = {number: section for part in parts for number, section in part.items()}
    assert len(written(few, tmp_path / "whole", whole).sources) == 3
    assert figures("whole") == []
    del whole[2]  # What a failed part lacks is drawn after all.
    assert len(written(few, tmp_path / "mended", whole).sources) == 3
    assert figures("mended") == ["mapping_coverage"]


@pytest.mark.parametrize(
    ("value", "spec", "text"),
    [
        (np.nan, ".2f", "\N{EN DASH}"),
        (pd.NA, ",.0f", "\N{EN DASH}"),
        (-0.001, "+.2f", "+0.00"),
        (0.0004, "p", "< 0.001"),
        (12345, ",.0f", "12,345"),
        (0.9996, ".1%", "99.9%"),
        (0.0001, ".1%", "< 0.1%"),
        (1, ".1%", "100.0%"),
    ],
)
def test_numbers_are_not_rounded_into_something_else(value, spec, text):
    assert number(value, spec) == text
