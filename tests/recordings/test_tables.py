import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from etgtools.files import text
from etgtools.files.fixations import read_fixations
from etgtools.files.tables import read_table
from etgtools.files.writing import write_table
from gazemodel.errors import InputError

EXPECTED = pd.DataFrame(
    {"participant": ["007", "NA", "Zoë"], "pano_x": [1234.5, 80, np.nan], "pano_y": [-3.25, 7, np.nan]}
)
SAVED = {
    "clean": "participant,pano_x,pano_y\n007,1234.5,-3.25\nNA,80,7\nZoë,,\n",
    "excel": "\ufeffparticipant;pano_x;pano_y\r\n007;1234,5;-3,25\r\nNA;80;7\r\nZoë;;\r\n;;\r\n",
    "grouped": "participant;pano_x;pano_y\n007;1.234,5;-3,25\nNA;80;7\nZoë;-;-\n",
    "quoted": '"participant","pano_x","pano_y"\n"007","1234,5","-3,25"\n'
    '"","",""\n"NA","80","7"\n"Zoë","",""\n',
    "titled": "Fixations, pano_x only\n\n Pano X \tPANO_Y\tParticipant\n"
    "1,234.5\t-3.25\t007\n\n80\t7\tNA \nNaN\tNA\tZoë",
    "old mac": "participant,pano_x,pano_y\r007,1234.5,-3.25,,\r\rNA, 80, 7\rZoë\r",
    "spaces": "participant pano_x  pano_y\n 007 1234.5 -3.25\nNA   80 7\nZoë - -\n",
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "täble.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_one_table(saved, form):
    pd.testing.assert_frame_equal(read_fixations(saved(SAVED[form])), EXPECTED, check_like=True)


def test_the_header_is_found_without_names(saved):
    table = read_table(saved("People;;\n\nname;code;age\nAnn;01;31\nBo;2;40\n"))
    assert table.to_dict("list") == {"name": ["Ann", "Bo"], "code": ["01", "2"], "age": [31, 40]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("pano_x,pano_y\n", "no fixations"),
        ("x,pano_y\n1,2\n", "no column 'pano_x' among 'x', 'pano_y'"),
        ("pano_x,pano_y,Pano X\n1,2,3\n", "two columns"),
        ("title\npano_x,pano_y\n\n1,2\n3,four\n", "line 5: 'pano_y' is 'four'"),
        ("pano_x,pano_y\n1,inf\n", "not a number"),
        ("pano_x,pano_y\n1,5,2,5\n", "line 2 has 4 cells"),
        ("pano_x\tpano_y\n1,234\t500\n", "decimals or thousands"),
        ("pano_x;pano_y\n1,5;2.5\n", "one mark"),
        ("pano_x,pano_y\n1,\n", "both or neither"),
        ("pano_x,pano_y,task\n1,2,a\n3,4", "truncated"),
        ('pano_x,pano_y,task\n1,2,"a\n3,4,b\n', "not a whole table"),
        ("task,pano_x,pano_y\na,1,2\nTotal,1,2\n", "summary"),
        ("pano_x,pano_y,after_gap\n1,2,maybe\n", "neither true nor false"),
        (b"\x89PNG\r\n\0\0", "not text"),
        ("pano_x;pano_y\n2.508;1.129\n", "decimals or thousands"),
        ("participant,pano_x,pano_y\nA,1,1\nA,2,2\n,3,3\n", "line 4: 'participant' is empty"),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=rf"täble\.csv.*{message}"):
        read_fixations(saved(content))


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="over the limit"):
        read_table(saved(SAVED["clean"]))


def test_a_table_of_events_gives_its_fixations(saved):
    table = read_fixations(
        saved("kind,pano_x,pano_y\nfixation,1,1\nsaccade,,\nfixation,2,2\nblink,,\nfixation,3,3\n")
    )
    assert table.to_dict("list") == {
        "pano_x": [1, 2, 3],
        "pano_y": [1, 2, 3],
        "after_gap": [False, False, True],
    }


names = st.text("'=+-@07NAé,;\"\n\t x", min_size=1, max_size=6).filter(lambda name: name == name.strip())


@given(st.lists(st.tuples(names, st.integers(-(10**12), 10**12), st.booleans()), min_size=1, max_size=6))
def test_our_own_tables_read_back_exactly(tmp_path_factory, rows):
    table = pd.DataFrame(rows, columns=["participant", "-count", "flag"])
    table["value"] = table["-count"] / 10**6
    path = tmp_path_factory.getbasetemp() / "own.csv"
    write_table(path, table)
    pd.testing.assert_frame_equal(read_table(path, ["participant"]), table, check_exact=True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_excels_own_encodings(saved, encoding):
    table = read_fixations(saved(SAVED["excel"].removeprefix("\ufeff").encode(encoding)))
    pd.testing.assert_frame_equal(table, EXPECTED)


def test_a_workbook_gives_its_one_table(tmp_path):
    def workbook(name, **sheets):
        with pd.ExcelWriter(tmp_path / name) as book:
            for sheet, table in sheets.items():
                table.to_excel(book, sheet_name=sheet, index=False, startrow=2)
        return tmp_path / name

    notes = pd.DataFrame({"note": list("abcdefg")})
    pd.testing.assert_frame_equal(read_fixations(workbook("a.xlsx", notes=notes, data=EXPECTED)), EXPECTED)
    with pytest.raises(InputError, match="sheets 'ann', 'bo' each hold a table"):
        read_fixations(workbook("b.xlsx", ann=EXPECTED, bo=EXPECTED))
    (tmp_path / "text.xls").write_text(SAVED["clean"], encoding="utf-8")
    pd.testing.assert_frame_equal(read_fixations(tmp_path / "text.xls"), EXPECTED)
    (tmp_path / "c.xlsx").write_bytes((tmp_path / "a.xlsx").read_bytes()[:900])
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read_fixations(tmp_path / "c.xlsx")


@pytest.mark.parametrize(
    ("content", "pano_x"),
    [
        ("pano_x;pano_y\n2.508;1.130\n2.541;970\n", [2508, 2541]),
        ('pano_x,pano_y\n"2,508","1,130"\n"2,541",970\n', [2508, 2541]),
        ("start_ms\tpano_x\tpano_y\n1.200.300\t2.508\t1.129\n", [2508]),
        ("pano_x\tpano_y\n412.508\t310.120\n12.541\t97.000\n", [412.508, 12.541]),
        ("pano_x;pano_y\n2.508;1.13\n", [2.508]),
    ],
)
def test_thousands_are_told_from_decimals(saved, content, pano_x):
    assert read_fixations(saved(content))["pano_x"].tolist() == pano_x


def test_zeros_mean_unmapped(saved):
    table = read_fixations(saved("pano_x,pano_y\n0,0\n0,5\n"))
    assert table["pano_y"].tolist() == pytest.approx([np.nan, 5], nan_ok=True)


def test_merged_cells_are_filled_but_true_gaps_are_not(saved):
    table = read_fixations(saved("participant,task,pano_x,pano_y\nA,free,1,1\n,,2,2\nB,,3,3\n,,4,4\n"))
    assert (table["participant"].tolist(), set(table["task"])) == (list("AABB"), {"free"})
    table = read_fixations(saved("recording,task,pano_x,pano_y\na,free,1,1\nb,,2,2\nb,,3,3\n"))
    assert table["task"].count() == 1


def test_one_person_typed_in_two_ways_is_one_person(saved):
    table = read_fixations(saved("participant,pano_x,pano_y\nZoë,1,1\nzoe\u0308,2,2\nZoë,3,3\nBo,4,4\n"))
    assert table["participant"].tolist() == ["Zoë", "Zoë", "Zoë", "Bo"]
