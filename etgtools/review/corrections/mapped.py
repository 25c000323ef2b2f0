"""Apply corrections to the mapping of a single recording."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from etgtools.review.corrections.audit import summarise_audit
from etgtools.review.corrections.current import Corrections
from etgtools.review.corrections.drawn import drawn_mask, drawn_regions
from etgtools.review.corrections.entries import fingerprint
from etgtools.review.corrections.fixations import corrected_gaze
from gazemodel.arrays import Array
from gazemodel.scene.polygons import Region, region_names

if TYPE_CHECKING:
    from etgtools.mapping import Mapping

FINGERPRINT_KEY = "panorama_fingerprint"
SINGLE_LOCATION = "panorama"  # Outside a study a place has no name.


def correct_mapping(
    mapping: "Mapping", corrections: Corrections, name: str, panorama: Path
) -> tuple["Mapping", list[str]]:
    """The corrected mapping of the recording `name`, and a sentence for each correction left unapplied.

    Its fixations gain `correction`, and `region` and `on_text` if those were drawn; its summary gains
    `audit`. Gaze offsets come earlier: see `Corrections.shift_gaze`.
    """
    swapped: list[str] = []
    if corrections.of_recording(name).entries:
        from etgtools.mapping import exported_gaze

        corrections, swapped = corrections.on_gaze(exported_gaze(mapping), name)
    corrected = corrections.apply(mapping.fixations, name, mapping.scene, panorama)
    shapes, problems = corrections.shapes(SINGLE_LOCATION, panorama)
    fixations, audit = corrected.fixations, summarise_audit(corrected.audit)
    if regions := drawn_regions(shapes):
        fixations = fixations.assign(region=_region_column(mapping, fixations, regions))
    if (mask := drawn_mask(shapes, mapping.scene)) is not None:
        placed = fixations[["pano_x", "pano_y"]].dropna()
        on_text = placed.assign(on_text=mask[mapping.scene.pixel_index(placed.to_numpy())])["on_text"]
        fixations = fixations.assign(on_text=on_text.astype("boolean"))
    added = {FINGERPRINT_KEY: fingerprint(panorama)} | ({"audit": asdict(audit)} if audit else {})
    mended = with_fixations(replace(mapping, summary=mapping.summary | added), fixations)
    return mended, swapped + corrected.problems + problems + corrections.strays([name], [SINGLE_LOCATION])


def with_fixations(mapping: "Mapping", fixations: pd.DataFrame) -> "Mapping":
    """The mapping with corrected fixations, and its samples and counts brought in line with them."""
    counts = {str(status): int(count) for status, count in fixations["status"].value_counts().items()}
    gaze = corrected_gaze(mapping.gaze, fixations)
    return replace(mapping, fixations=fixations, gaze=gaze, summary=mapping.summary | {"fixations": counts})


def _region_column(mapping: "Mapping", fixations: pd.DataFrame, regions: list[Region]) -> Array:
    from gazemodel.scoring.regions import NO_REGION, assign_regions

    return np.array([*region_names(regions), NO_REGION, ""])[
        assign_regions(fixations, regions, mapping.scene)
    ]
