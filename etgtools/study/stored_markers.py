"""Keep each export's markers with the results, so that opening a study need not read every export again."""

import hashlib
import json
from contextlib import suppress

import pandas as pd

from etgtools.engine.cache import WORK_FOLDER
from etgtools.engine.code import code_digest
from etgtools.engine.fingerprints import stamp
from etgtools.files.writing import write_json
from etgtools.processing import RecordingPlan
from etgtools.recordings.video import Video
from etgtools.study.definition import Study

MARKERS_FILE = f"{WORK_FOLDER}/markers.json"


class StoredMarkers:
    """Only a run saves them, since nothing else may write to a study."""

    def __init__(self, study: Study) -> None:
        self._file, self._code = study.results_folder / MARKERS_FILE, code_digest()
        self._stored: dict[str, list] = {}
        self._used: dict[str, list] = {}
        with suppress(OSError, ValueError):
            self._stored = json.loads(self._file.read_bytes())

    def of(self, plan: RecordingPlan) -> pd.DataFrame:
        source = self._code, plan.reading, [(str(file), stamp(file)) for file in plan.inputs]
        key = hashlib.sha256(repr(source).encode()).hexdigest()
        if key not in self._stored:
            video = Video(plan.video)
            markers = plan.read_export((video.width_px, video.height_px)).markers
            self._stored[key] = [] if markers is None else markers.to_numpy().tolist()
        self._used[key] = self._stored[key]
        return pd.DataFrame(self._used[key], columns=["time_ms", "name"])

    def save(self) -> None:
        if self._file.parent.is_dir():
            with suppress(OSError):  # It only saves time.
                write_json(self._file, self._used)
