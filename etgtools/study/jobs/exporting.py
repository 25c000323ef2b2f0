"""Write a location's recordings in the formats that other tools read."""

from pathlib import Path

import pandas as pd

from etgtools.exports import reference_mapper_tables, write_bids_recording
from etgtools.files.images import read_image, write_image
from etgtools.files.names import file_name
from etgtools.files.writing import read_back, write_table
from etgtools.processing.result import GAZE_TABLES
from etgtools.processing.walk import only_on


def export_location(
    folder: Path, location: str, picture: Path, recordings: list[tuple[Path, str, str, str | None]]
) -> None:
    """Each recording is its saved mapping, its name, its participant and its place in the BIDS data set.

    A walk is written there only once, by its first location.
    """
    pupil_folder, parts = folder / "pupil" / file_name(location), []
    for saved, recording, participant, bids_stem in recordings:
        gaze, events, fixations = (read_back(saved / f"{name}.csv") for name in GAZE_TABLES)
        if bids_stem:
            write_bids_recording(folder / "bids" / bids_stem, gaze, events)
        tables = only_on(gaze, location), events, only_on(fixations, location)
        parts.append(reference_mapper_tables(*tables, recording, participant))
    for name in parts[0]:
        write_table(pupil_folder / f"{name}.csv", pd.concat(part[name] for part in parts))
    # Saved afresh: exports are for sharing, and a photograph's tags can say where it was taken and by whom.
    write_image(pupil_folder / "reference_image.jpeg", read_image(picture))
