import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etgtools.files.names import file_name
from etgtools.study import check_study, load_study
from etgtools.study.settings import stage_settings
from gazemodel.errors import InputError
from tests.study.helpers import edit

VERSION_1 = Path(__file__).parent / "version_1"
PLACE = '[locations.a]\npanorama = "a.jpg"\n'
ENTRY = '[[recordings]]\nparticipant = "P"\nlocation = "a"\nvideo = "v.avi"\ngaze = "g.txt"\n'


def test_version_1_still_loads():
    study = load_study(VERSION_1)
    settings, mistakes = stage_settings(study)
    assert mistakes == []
    assert study.locations["street"].panorama == VERSION_1.resolve() / "places" / "street.jpg"
    assert [(r.name, r.participant) for r in study.recordings] == [("first", "1"), ("P02_street", "P02")]
    assert study.stated_geometry("street") == ("equirectangular", 360)
    assert study.stated_geometry("poster") == ("flat", None)
    assert (settings.plans["first"].reading.trial, settings.plans["first"].reading.frame_size_px) == (
        "Trial001",
        (1280, 960),
    )
    assert (settings.events.method, settings.exclusion.max_lost_share) == ("begaze", 0.2)
    assert (settings.comparison.seed, settings.comparison.repeats) == (7, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format_version = 2", "newer etgtools"),
        ('name = "C:\\Users"', "not valid TOML"),
        (PLACE, "nothing to run"),
        (PLACE + ENTRY.replace("[[recordings]]", "[recordings]"), "double brackets"),
        (PLACE + ENTRY + ENTRY.replace('"P"', '"p"').replace("g.txt", "h.txt"), "2 recordings are called"),
        (PLACE + ENTRY + ENTRY.replace('"P"', '"Q"'), "use the same gaze"),
        (PLACE + ENTRY + "start_ms = 5\nend_ms = 5", "later than start_ms"),
        (PLACE.replace(".a]", ".Overall]"), "stands for all"),
        (PLACE + ENTRY + "[simulation]\nrepeats = 1000000", "less than or equal to 100"),
        ("recordings = [1, 2]\nlocations = 3", "recordings no. 2"),
        ('folder = "/"\n' + PLACE + ENTRY, "unknown key 'folder'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=re.escape(cause)):
        load_study(tmp_path)


def test_a_file_from_notepad_loads(tmp_path):
    text = (PLACE + ENTRY.replace('"P"', '"Zoë"')).replace("\n", "\r\n")
    (tmp_path / "study.toml").write_bytes(text.encode("utf-8-sig"))
    assert load_study(tmp_path).recordings[0].name == "Zoë_a"


def test_trials_may_share_a_recording(tmp_path):
    text = PLACE + ENTRY + 'task = "x"\nend_ms = 500\n' + ENTRY + "start_ms = 500\n"
    (tmp_path / "study.toml").write_text(text, encoding="utf-8")
    assert len(load_study(tmp_path).recordings) == 2


def test_check_lists_every_problem_at_once(field, flat, etg):
    assert check_study(field) == []
    edit(field, "mask =", "msak =")
    edit(field, "[simulation]", '[events]\nmetod = "x"\nmin_fixation_ms = -1\n[simulation]')
    edit(field, "feature_maps = []", 'feature_maps = ["ittikoch"]')
    edit(field, 'participant = "P03"', 'participant = "P03"\ntarget = "door"')
    (field / "street_mask.png").write_bytes((flat / "masks" / "a.png").read_bytes())
    (field / "P01.txt").unlink()
    (field / "P01-recording.avi").write_bytes(b"")
    status, printed = etg("check", field)
    assert status == 1
    for cause in (
        "did you mean 'mask'",
        "did you mean 'method'",
        "`min_fixation_ms` is -1",
        "did you mean 'itti_koch'",
        "street_mask.png: the mask is 160x120",
        "P01.txt: no such file",
        "P01-recording.avi: cannot be read",
        "P03_street: target",
    ):
        assert cause in printed


@given(
    st.text(min_size=1) | st.sampled_from(["..", "../x", "CON", "a/b", "C:\\x", "a.", "x" * 500]), st.text()
)
def test_a_name_cannot_steer_a_path(name, other):
    assert re.fullmatch(r"\w[\w-]{0,60}", file_name(name))
    assert file_name(name).lower() != "con"
    assert name == other or file_name(name) != file_name(other)
