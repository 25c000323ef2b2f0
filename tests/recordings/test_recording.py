import numpy as np
import pandas as pd

from etgtools.recordings import Recording


def test_trimming_cuts_every_stream_and_keeps_its_times():
    samples = pd.DataFrame({"time_ms": np.arange(0, 1001, 10.0), "x_px": 1.0, "y_px": 2.0, "blink": False})
    markers = pd.DataFrame({"time_ms": [-50.0, 300, 900], "name": ["begin", "go", "stop"]})
    pupil = pd.DataFrame({"time_ms": np.arange(0, 1001, 250.0), "pupil_mm": [3, 3.1, 3.2, 3.3, 3.4]})
    whole = Recording("p1", samples, device="SMI ETG", markers=markers, pupil=pupil)
    part = whole.trimmed(200, 600)
    assert part.markers.to_dict("list") == {"time_ms": [300], "name": ["go"]}
    assert part.pupil.to_dict("list") == {"time_ms": [250, 500], "pupil_mm": [3.1, 3.2]}
    assert repr(whole) == "<Recording 'p1': 101 samples, 1.0 s, SMI ETG>"
