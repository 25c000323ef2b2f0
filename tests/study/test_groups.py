import gzip
import io
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

import etgtools as etg
from benchmarks.synthetic.begaze import add_pupil_and_markers
from etgtools.corrections import Shape, Store
from etgtools.files.participants import match_participants, read_participants
from etgtools.study import check_study, init_study, run_study
from gazemodel.errors import InputError
from tests.study.helpers import edit, plain_page

NAMES = ["Ahlberg", "Brandt", "Castro", "Dubois", "Eriksen", "Fontana", "Gallo", "Horvat"]
SHEET = "Participants of spring 2024\n\nParticipant;Group;Age;Note;E-mail\n" + "".join(
    f"{name.upper()};{['Older', 'older ', 'Younger', 'Younger'][n % 4]};{60 - n},5;born 1961-04-0{n + 1};"
    f"{name.lower()}@example.org\n"
    for n, name in enumerate([*NAMES[:-1], "Ibarra"])
)


@pytest.fixture
def lab(flat):
    """The older group fixates 60 ms longer, and a fifth of its fixations is unmapped."""
    random, parts = np.random.default_rng(0), []
    for n, name in enumerate(NAMES):
        for place in "ab":
            older = n % 4 < 2
            x, y = random.uniform(0, (159, 119), (30, 2)).T
            x[: 6 * older] = y[: 6 * older] = np.nan
            durations_ms = random.normal(220 + 60 * older, 20, 30)
            times = {
                "start_ms": 1.7e12 + 350 * np.arange(30),
                "trial_start_ms": 1.7e12,
                "duration_ms": durations_ms,
            }
            labels = {
                "participant": name,
                "location": place,
                "recording": f"{name} 2024-03-05",
                "serial": "ETG-77123",
            }
            parts.append(pd.DataFrame(labels | times | {"pano_x": x, "pano_y": y}))
    pd.concat(parts).to_csv(flat / "fixations.csv", index=False)
    (flat / "who.csv").write_text(SHEET, encoding="cp1252")
    (flat / "study.toml").unlink()
    init_study(flat, "flat", 30)
    edit(flat, "# compare =", "feature_maps = []\ncompare =")
    edit(flat, "[simulation]", "[simulation]\nvariants = []")
    return flat


def test_a_sheet_goes_from_init_to_a_contrast(lab, without_figures):
    said = " ".join(map(str, check_study(lab)))
    assert "no row for 'Horvat'" in said.replace('"', "'") and "IBARRA" in said
    outcome = run_study(lab)
    results = outcome.results
    assert not outcome.errors and len(results.trials) == 16
    for table in (
        results.fixations,
        results.saccades,
        results.trials,
        results.analyses["scores_by_participant"],
    ):
        assert set(table["Group"].dropna()) == {"Older", "Younger"} and table["Age"].max() == 60.5

    given = pd.read_csv(lab / "fixations.csv").groupby("participant")["duration_ms"].mean()
    expected = stats.ttest_ind(given.iloc[[0, 1, 4, 5]], given.iloc[[2, 3, 6]], equal_var=False)
    row = results.analyses["contrasts"].iloc[0]
    assert list(row[["factor", "measure", "level_a", "location"]]) == [
        "Group",
        "mean_fixation_ms",
        "Older",
        "overall",
    ]
    assert row.ci_low < 60 < row.ci_high and row.p_unadjusted < row.p_value < 0.01
    assert row.difference / (row.ci_high - row.difference) * stats.t.ppf(0.975, expected.df) == pytest.approx(
        expected.statistic, rel=0.1
    )
    assert any("differ in unmapped_share by 0.2" in problem.message for problem in outcome.problems)
    assert set(results.analyses["gaze_over_time"]["level"]) == {"Older", "Younger"}


def test_a_column_that_cannot_be_compared_is_named(lab):
    edit(lab, '["Group"]', '["groop"]')
    assert any("did you mean 'Group'" in problem.message for problem in check_study(lab))


def test_a_condition_in_the_sheet_labels_the_trials(lab, without_figures):
    (lab / "who.csv").write_text(SHEET.replace("Group", "Condition").replace("Note", "fixations"), "utf-8")
    edit(lab, '["Group"]', '["condition"]')
    results = run_study(lab).results
    assert set(results.analyses["contrasts"]["level_a"]) == {"Older"}
    assert set(results.trials["fixations"]) == {30} and "participant_fixations" in results.trials


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("participant,group\nP1,a\nP1,b\n", "two rows that differ"),
        ("participant,group,age\nP1,a,3\n,b,4\n", "line 3 names no participant"),
        ("who,group\nP1,a\n", "no column"),
    ],
)
def test_an_unclear_sheet_is_refused(tmp_path, text, message):
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_participants(tmp_path / "sheet.csv")


def test_a_sheets_numbers_are_read_where_they_are_clear(tmp_path):
    text = "ID;score;pay;room\n01;1,5;1,500;007\n02;3,125;900;12\n03;#DIV/0!;2,000;9\n"
    (tmp_path / "sheet.csv").write_text(text, encoding="utf-8")
    sheet = read_participants(tmp_path / "sheet.csv")
    assert sheet.iloc[0].tolist() == ["01", 1.5, "1,500", "007"]
    assert sheet["score"].sum() == 4.625


def test_ids_match_loosely_only_where_no_other_could_be_meant():
    match = match_participants(pd.DataFrame({"participant": ["p 1", "7", "s2"]}), ["P01", "007", "S2", "S02"])
    assert (list(match.table["participant"]), match.only_in_sheet) == (["P01", "007"], ["s2"])


def everything_in(folder):
    """The names and contents of all files, in lower case. The pixels of pictures are left out."""
    parts = []
    for file in (file for file in folder.rglob("*") if file.is_file()):
        content = file.read_bytes()
        if file.suffix in (".png", ".jpg"):
            content = repr(Image.open(io.BytesIO(content)).info).encode()
        content = re.sub(
            rb'base64,[^"\)]*|(?s:stream.*?endstream)',
            b"",
            gzip.decompress(content) if file.suffix == ".gz" else content,
        )
        parts += [file.relative_to(folder).as_posix(), content.decode(errors="ignore")]
    return "\n".join(parts).lower()


def test_an_anonymous_export_holds_no_name_id_date_or_path(lab, tmp_path, without_figures):
    square = ((100, 20), (140, 20), (140, 60), (100, 60))
    Store(lab / "corrections").add([Shape(location="a", id="face", layer="blur", points_px=square)])
    results = run_study(lab).results
    shared = etg.export_study(lab, tmp_path / "out")
    found = everything_in(shared.folder)
    secrets = [
        *NAMES,
        "Ibarra",
        "example.org",
        "1961-",
        "2024-03",
        "ETG-77123",
        "17000000",
        "who.csv",
        "images/a",
    ]
    assert [word for word in [*secrets, str(tmp_path), tmp_path.name] if word.lower() in found] == []
    assert "by group" in found and "may show faces" in shared.notes[0]

    key = pd.read_csv(shared.key).set_index("pseudonym")["participant"]
    trials = pd.read_csv(shared.folder / "trials.csv")
    assert trials["participant"].is_monotonic_increasing and "Age" not in trials
    back = trials.assign(participant=trials["participant"].map(key)).sort_values(["location", "participant"])
    columns = ["participant", "Group", "mean_fixation_ms"]
    pd.testing.assert_frame_equal(back[columns].reset_index(drop=True), results.trials[columns])
    fixations, saccades = (pd.read_csv(shared.folder / f"{name}.csv") for name in ("fixations", "saccades"))
    starts, ends = (
        fixations.iloc[saccades[row]][["pano_x", "pano_y"]].to_numpy() for row in ("from_row", "to_row")
    )
    np.testing.assert_allclose(
        np.linalg.norm(ends - starts, axis=1) * 30 / 160, saccades["amplitude_deg"], atol=1e-3
    )
    picture = np.asarray(Image.open(next(shared.folder.glob("locations/a/*.jpg"))))
    assert picture[33:47, 113:127].std() < 3 < picture[80:, :60].std()
    with pytest.raises(InputError, match="not an earlier export"):
        etg.export_study(lab, lab / "images")


def test_an_export_of_recordings_has_their_bids_set_under_pseudonyms(field, tmp_path, monkeypatch):
    edit(field, 'participant = "P03"', 'participant = "P03"\nexclude = "Mr Okafor felt ill"')
    run_study(field)
    with monkeypatch.context() as patch:  # Only its key is read.
        patch.setattr("etgtools.report.write_report", plain_page)
        first = etg.export_study(field, tmp_path / "out").key.read_bytes()
    shared = etg.export_study(field, tmp_path / "out")
    found = everything_in(shared.folder)
    secrets = "p01", "p02", "p03", "okafor", ".avi", "street.jpg", tmp_path.name, field.parent.name
    assert [word for word in secrets if word in found] == []
    assert len(list(shared.folder.glob("exports/bids/sub-*/beh/*_physio.tsv.gz"))) == 2
    assert shared.key.read_bytes() == first


def test_markers_pupil_size_and_blinks_reach_the_trials(field):
    markers = {"dim_start": 100, "dim_end": 1900, "lit_start": 2100, "lit_end": 3900}
    for name in ("P01", "P02", "P03"):
        add_pupil_and_markers(field / f"{name}.txt", lambda time_ms: np.where(time_ms < 2000, 5, 3), markers)
    edit(field, "[simulation]", '[trials]\nstart = "{task}_start"\nend = "{task}_end"\n[simulation]')
    trials = run_study(field).results.trials
    assert trials["pupil_mm"].tolist() == pytest.approx([5, 3] * 3)
    assert trials["trial_ms"].tolist() == pytest.approx([1800] * 6, abs=20)
    assert trials["blinks"].sum() > 0 and trials["head_turn_deg"].gt(0).all()
    about = next(field.glob("results/exports/bids/sub-P01/beh/*_physio.json")).read_text("utf-8")
    assert "pupil_size" in about
