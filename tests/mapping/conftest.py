import numpy as np
import pytest

from benchmarks.synthetic import Habits, RenderSettings, draw_street, render_recording
from etgtools.files.images import write_image
from etgtools.mapping import map_recording

FIELD = RenderSettings(
    seconds=12,
    seed=3,
    habits=Habits(start_yaw_deg=120, turn_deg_per_s=22),
    parallax_m=0.3,
    relighting=0.6,
    exposure_ms=8,
    sensor_noise=2,
    passers_by_per_min=15,
    lens_width_deg=61.5,
    distortion=(-0.05,),
    gaze_lag_ms=90,
)


@pytest.fixture(scope="session")
def street():
    return draw_street(seed=4, width_px=2048)


@pytest.fixture(scope="session")
def panorama(street, tmp_path_factory):
    path = tmp_path_factory.mktemp("panorama") / "straße.png"
    write_image(path, street.image)
    return path


@pytest.fixture(scope="session")
def filmed(street, tmp_path_factory):
    """A turn across the seam, in field conditions, with late gaze."""
    return render_recording(street.image, tmp_path_factory.mktemp("filmed"), FIELD)


@pytest.fixture(scope="session")
def mapped(filmed, panorama):
    return map_recording(filmed.video, filmed.gaze, panorama)


@pytest.fixture(scope="session")
def errors_deg(filmed):
    """Each sample's error; `scene` is the true geometry of the picture that it was mapped onto."""

    def measure(mapping, scene=filmed.scene):
        found = scene.to_directions(mapping.gaze[["pano_x", "pano_y"]].to_numpy())
        true = filmed.scene.to_directions(filmed.true_gaze[["pano_x", "pano_y"]].to_numpy())
        return np.degrees(np.arccos((found * true).sum(axis=1).clip(-1, 1)))

    return measure
