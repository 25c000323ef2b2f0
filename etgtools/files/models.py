"""Model files, as `etg learn` and `etg fit` write them."""

from pathlib import Path

from etgtools.files.writing import write_json
from gazemodel.errors import InputError
from gazemodel.learning import GazeModel
from gazemodel.learning.stored import model_from_json, model_to_dict


def write_model(path: Path, model: GazeModel) -> None:
    write_json(path, model_to_dict(model))


def read_model(path: Path) -> GazeModel:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; check the path")
    try:
        return model_from_json(Path(path).read_bytes())
    except InputError as error:
        raise InputError(
            f"{path}: not a usable model file: {error}; mend it, or make one with `etg learn`"
        ) from error
