"""Maps of a picture: saliency, features, and the likelihood of text and faces."""

from gazemodel.maps.catalogue import MAP_LABELS, builtin_maps
from gazemodel.maps.faces import detect_faces
from gazemodel.maps.features import FEATURES, feature_maps, feature_names
from gazemodel.maps.itti_koch import itti_koch_saliency
from gazemodel.maps.targets import Target
from gazemodel.maps.text import DEFAULT_DETECTOR, TEXT_DETECTORS, TEXT_THRESHOLD, detect_text

__all__ = [
    "DEFAULT_DETECTOR",
    "FEATURES",
    "MAP_LABELS",
    "TEXT_DETECTORS",
    "TEXT_THRESHOLD",
    "Target",
    "builtin_maps",
    "detect_faces",
    "detect_text",
    "feature_maps",
    "feature_names",
    "itti_koch_saliency",
]
