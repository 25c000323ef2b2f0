import shutil

import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import RenderSettings, draw_street, render_recording
from etgtools.files.images import write_image
from etgtools.study import run_study
from tests.study import helpers

QUICK = "[simulation]\nvariants = []\n[analysis]\nfeature_maps = []\n"
PEOPLE = ("P01", "P02", "P03")


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    """A study of three synthetic recordings that has been run once, and their truth."""
    folder, street = tmp_path_factory.mktemp("filmed"), draw_street(seed=0, width_px=2048)
    write_image(folder / "street.jpg", street.image)
    write_image(folder / "street_mask.png", street.text_mask)
    text = 'name = "Trial"\n[locations.street]\npanorama = "street.jpg"\nmask = "street_mask.png"\n'
    truth = {}
    for seed, name in enumerate(PEOPLE):
        truth[name] = render_recording(street.image, folder, RenderSettings(seconds=4, seed=seed), name)
        text += f'[[recordings]]\nparticipant = "{name}"\nlocation = "street"\n'
        text += f'video = "{name}-recording.avi"\ngaze = "{name}.txt"\n'
    (folder / "study.toml").write_text(text + QUICK, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        helpers.skip_figures(patch)
        helpers.run_inline(patch)
        assert run_study(folder).errors == []
    return folder, truth


@pytest.fixture(scope="session")
def moved(filmed, tmp_path_factory):
    """A folder in which a copy of the filmed study has been run, and where that copy is kept."""
    folder = shutil.copytree(filmed[0], tmp_path_factory.mktemp("private_place") / "field")
    with pytest.MonkeyPatch.context() as patch:
        helpers.skip_figures(patch)
        helpers.run_inline(patch)
        assert run_study(folder).computed["Locating videos"] == 0  # Located videos move with their study.
    return folder, folder.rename(folder.with_name("kept"))


@pytest.fixture
def field(moved, inline, without_figures):
    """A copy of the filmed study, with up-to-date results. It lies where it was run, so its cache holds."""
    folder, kept = moved
    yield shutil.copytree(kept, folder)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def flat(tmp_path, inline):
    """Two flat pictures with masks, and a table in which four people look at the text half of the time."""
    folder, rng, rows = tmp_path / "flat", np.random.default_rng(0), []
    mask = np.zeros((120, 160), bool)
    mask[20:30, 30:46] = True
    for name in ("a", "b"):
        write_image(folder / "images" / f"{name}.png", rng.integers(0, 255, (120, 160, 3), np.uint8))
        write_image(folder / "masks" / f"{name}.png", mask)
        for person in range(4):
            on_text, away = (
                rng.uniform((31, 21), (45, 29), (10, 2)),
                rng.uniform((110, 80), (159, 119), (10, 2)),
            )
            rows += [(name, f"P{person}", x, y, 200) for x, y in rng.permutation([*on_text, *away])]
    table = pd.DataFrame(rows, columns=["location", "participant", "pano_x", "pano_y", "duration_ms"])
    table.to_csv(folder / "fixations.csv", index=False)
    places = "".join(f'[locations.{n}]\npanorama = "images/{n}.png"\nmask = "masks/{n}.png"\n' for n in "ab")
    text = (
        f'projection = "flat"\nwidth_deg = 30\n{places}[[fixation_tables]]\nfile = "fixations.csv"\n{QUICK}'
    )
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return folder
