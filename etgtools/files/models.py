"""Model files, as `etg learn` and `etg fit` write them."""

import json
from collections.abc import Mapping
from pathlib import Path

from etgtools.files.images import image_size
from etgtools.files.writing import write_json
from gazemodel.errors import InputError
from gazemodel.learning import GazeModel
from gazemodel.learning.stored import model_from_json, model_to_dict
from gazemodel.scene import Scene


def write_model(path: Path | str, model: GazeModel, learned_on: Mapping[Path, Scene] | None = None) -> None:
    """Save a model as JSON.

    Args:
        path: The file to write.
        model: As learned or fitted.
        learned_on: Each picture's scene, kept so that simulating on it needs no options.

    Example:
        >>> write_model("model.json", learn_model(fixations, scene))
    """
    scenes = {Path(picture).name: scene.to_dict() for picture, scene in (learned_on or {}).items()}
    write_json(Path(path), model_to_dict(model) | ({"scenes": scenes} if scenes else {}))


def learned_scene(path: Path, picture: Path) -> Scene | None:
    """The scene that a model file holds for a picture of this name and size."""
    try:
        stored = json.loads(Path(path).read_bytes()).get("scenes", {}).get(Path(picture).name)
        scene = Scene(**stored) if stored else None
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: its `scenes` are damaged ({error}); remove them, or learn again"
        ) from error
    return scene if scene and scene.shape == image_size(picture)[::-1] else None


def read_model(path: Path | str) -> GazeModel:
    """Open a model that `write_model`, `etg learn` or `etg fit` saved.

    Example:
        >>> model = read_model("model.json")
    """
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; check the path")
    try:
        return model_from_json(Path(path).read_bytes())
    except InputError as error:
        raise InputError(
            f"{path}: not a usable model file: {error}; repair it, or make one with `etg learn`"
        ) from error
