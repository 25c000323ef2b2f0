"""Every built-in map by name, at one working size."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.maps.faces import detect_faces
from gazemodel.maps.features import FEATURES, feature_maps, feature_names
from gazemodel.maps.filters import check_picture, with_filter_scale
from gazemodel.maps.itti_koch import itti_koch_saliency
from gazemodel.maps.targets import Target
from gazemodel.maps.text import DEFAULT_DETECTOR, detect_text
from gazemodel.scene import Scene
from gazemodel.scene.rasters import reduced_scene, resampled

FEATURE_PX_PER_DEG = 25  # That of the thesis's display.
FEATURE_MAX_WIDTH_PX = 2880

# These take the whole picture, its scene, the text detector and the scene to draw on.
# They choose their own working resolution.
WHOLE_PICTURE_MAPS: dict[str, tuple[str, Callable[[Array, Scene, str | Path, Scene], Array]]] = {
    "itti_koch": ("Itti-Koch saliency", lambda image, scene, _, onto: itti_koch_saliency(image, scene, onto)),
    "text": ("Detected text", detect_text),
    "faces": ("Detected faces", lambda image, scene, _, onto: detect_faces(image, scene, onto)),
}
MAP_LABELS = {name: feature.label for name, feature in FEATURES.items()} | {
    name: label for name, (label, _) in WHOLE_PICTURE_MAPS.items()
}


def feature_scene(scene: Scene) -> Scene:
    """The resolution at which `builtin_maps` computes the feature maps."""
    width_px = reduced_scene(with_filter_scale(scene), FEATURE_PX_PER_DEG, FEATURE_MAX_WIDTH_PX).width_px
    return scene.resized(width_px)


def builtin_maps(
    image: Array,
    scene: Scene,
    onto: Scene,
    names: Iterable[str] | None = None,
    target: Target | None = None,
    detector: str | Path = DEFAULT_DETECTOR,
    known: Mapping[str, Array] | None = None,
) -> dict[str, Array]:
    """Feature, saliency, text and face maps of a picture by name, each from 0 to 1.

    Features are computed at 25 px a degree and 2,880 px across at most. The pyramid of `itti_koch` starts at
    16 px a degree, and keeps opponent colours apart by sign, so that red pops out of green on a dark ground.

    Args:
        image: The picture, as 8-bit RGB.
        scene: Its size and projection.
        onto: A resized copy of the scene, which sets the size of the result.
        names: Keys of `MAP_LABELS` or `known`; all of `MAP_LABELS` by default.
        target: What people were shown before a search. Maps that need a preview which it lacks are left out.
        detector: The text detector, as `detect_text` takes it.
        known: Maps that are at hand, and are not computed again.

    Example:
        maps = builtin_maps(image, scene, scene.resized(720), ["itti_koch", "text"])
    """
    check_picture(image, scene)
    names = list(MAP_LABELS if names is None else names)
    if unknown := [name for name in names if name not in {*MAP_LABELS, *(known or ())}]:
        raise InputError(f"there is no map {unknown[0]!r}; use one of {', '.join(MAP_LABELS)}")
    small = feature_scene(scene)
    target = target and target.scaled(small.width_px / scene.width_px)
    maps = {name: resampled(values, onto) for name, values in (known or {}).items()}
    wanted = [name for name in names if name in feature_names(target) and name not in maps]
    maps |= feature_maps(resampled(image, small), small, wanted, target, onto)
    for name, (_, compute) in WHOLE_PICTURE_MAPS.items():
        if name in names and name not in maps:
            maps[name] = compute(image, scene, detector, onto)
    return {name: maps[name] for name in names if name in maps}
