"""The registry of feature maps: the 18 of Lipps 2004 (5.4.1), by the thesis's names in lower case."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from gazemodel.arrays import Array
from gazemodel.errors import InputError
from gazemodel.maps import appearance, targets
from gazemodel.maps.appearance import Picture
from gazemodel.maps.filters import check_picture, unit_range, with_filter_scale
from gazemodel.maps.targets import Target
from gazemodel.scene import Scene
from gazemodel.scene.rasters import resampled
from gazemodel.scene.unseen import emptied, filled


@dataclass(frozen=True)
class Feature:
    """`compute` takes the maps named in `parts`; or else the picture, and the target's `preview` if named."""

    label: str
    compute: Callable[..., Array]
    parts: tuple[str, ...] = ()
    preview: Literal["object", "icon"] | None = None


def _added(colour: Array, intensity: Array, edge: Array) -> Array:
    return colour + intensity + edge


def _added_within(colour: Array, intensity: Array, edge: Array, objects: Array) -> Array:
    return _added(colour, intensity, edge) * objects


FEATURES = {
    "i_rgb": Feature("Intensity, RGB", appearance.intensity_rgb),
    "i_lab": Feature("Intensity, CIELAB", lambda picture: picture.lab[..., 0]),
    "i_cone": Feature("Intensity, cones", lambda picture: picture.opponent[0]),
    "c_rgb": Feature("Colourfulness, RGB", appearance.colourfulness_rgb),
    "c_lab": Feature("Colourfulness, CIELAB", appearance.colourfulness_lab),
    "c_cone": Feature("Colourfulness, cones", appearance.colourfulness_cone),
    "edge": Feature("Oriented edges", appearance.oriented_edges),
    "p_object": Feature("Proto-objects", appearance.proto_objects),
    "cie_rgb": Feature("CIE sum, RGB", _added, ("c_rgb", "i_rgb", "edge")),
    "cie_lab": Feature("CIE sum, CIELAB", _added, ("c_lab", "i_lab", "edge")),
    "cie_cone": Feature("CIE sum, cones", _added, ("c_cone", "i_cone", "edge")),
    "ciep_cone": Feature("CIEP, cones", _added_within, ("c_cone", "i_cone", "edge", "p_object")),
    "hist_object": Feature("Histogram, object", targets.histogram_backprojection, preview="object"),
    "hist_icon": Feature("Histogram, icon", targets.histogram_backprojection, preview="icon"),
    "ratio_object": Feature("Ratio histogram, object", targets.ratio_backprojection, preview="object"),
    "ratio_icon": Feature("Ratio histogram, icon", targets.ratio_backprojection, preview="icon"),
    "spatial_object": Feature("Correlation, object", targets.spatial_correlation, preview="object"),
    "spatial_icon": Feature("Correlation, icon", targets.spatial_correlation, preview="icon"),
}


def feature_names(target: Target | None = None) -> list[str]:
    """The maps that can be computed with this target: 12, and three more for each preview."""
    return [
        name
        for name, feature in FEATURES.items()
        if feature.preview is None or getattr(target, feature.preview, None) is not None
    ]


def feature_maps(
    image: Array,
    scene: Scene,
    names: Iterable[str] | None = None,
    target: Target | None = None,
    onto: Scene | None = None,
) -> dict[str, Array]:
    """Float32 maps of an RGB picture, each scaled from 0 to 1 (all zero if it does not vary).

    The maps are those of Lipps (2004, 5.4.1):

    - `i_rgb` is `(R + G + B) / 3`, and `i_lab` is `L*`.
    - `c_rgb` is `|R - G| + |B - (R + G)|` as printed, so white counts as colourful. `c_lab` is `|a*| + |b*|`.
    - `i_cone` is the achromatic response of cones and rods to linear sRGB, and `c_cone` is the length of the
      two opponent responses.
    - `edge` is the Gabor energy of `i_cone` at four orientations and 0.5 to 4 cycles a degree, weighted by
      contrast sensitivity.
    - `p_object` subtracts the local background, thresholds, finds and closes outlines, and fills holes of up
      to 6 degrees.
    - The `hist` and `ratio` maps use 10x10x10 bins of CIELAB. The `spatial` maps correlate `L*`; unlike in
      the thesis they are normalised, so that they peak on the target and not on the brightest area.

    Blur is round on the sphere up to 84 degrees of pitch. Gabor filters and templates work in the picture's
    own pixels, so they see a panorama's stretch far from the horizon. A flat picture of unknown width is
    filtered as if it were 33 degrees wide.

    Args:
        image: The picture, as 8-bit RGB.
        scene: Its size and projection.
        names: Keys of `FEATURES`; by default all that `target` allows.
        target: What people were shown before a search.
        onto: A resized copy of the scene, which sets the size of the result.

    Example:
        edges = feature_maps(image, scene, ["edge"])["edge"]
    """
    check_picture(image, scene)
    possible = feature_names(target)
    names = possible if names is None else list(names)
    for name in names:
        if name not in FEATURES:
            raise InputError(f"there is no feature map {name!r}; use one of {', '.join(FEATURES)}")
        if name not in possible:
            raise InputError(f"the map {name!r} needs a picture of the target's {FEATURES[name].preview}")
    picture = Picture(filled(image, scene), with_filter_scale(scene))
    done: dict[str, Array] = {}
    # Edges and the target's maps need the most memory, so they go first, while little else is held.
    order = sorted(names, key=lambda name: (name != "edge", FEATURES[name].preview is None))
    maps = {name: resampled(_computed(name, picture, target, done), onto or scene) for name in order}
    return {name: emptied(maps[name], onto or scene) for name in names}


def _computed(name: str, picture: Picture, target: Target | None, done: dict[str, Array]) -> Array:
    """`done` keeps the maps that others are made of."""
    if name in done:
        return done[name]
    feature = FEATURES[name]
    parts = [_computed(part, picture, target, done) for part in feature.parts]
    previews = [getattr(target, feature.preview)] if feature.preview else []
    values = unit_range(feature.compute(*parts) if parts else feature.compute(picture, *previews))
    if any(name in other.parts for other in FEATURES.values()):
        done[name] = values
    return values
