"""Find the zones around a location's text, which its scores and its trials share."""

from pathlib import Path

from etgtools.files.images import read_mask
from gazemodel.scene import Scene
from gazemodel.scoring.text_zones import RelaxationMap


def find_zones(mask: Path, scene: Scene) -> RelaxationMap:
    return RelaxationMap(read_mask(mask), scene)
