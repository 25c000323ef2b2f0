"""Precision and recall of the text detectors on pictures with true masks.

python -m benchmarks.text_detectors FOLDER [--model PP-OCR.onnx] [--masks masks]

FOLDER holds images/NAME.jpg, masks/NAME.png and perhaps ignore_masks/NAME.png (illegible text).
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from etgtools.files.images import read_image, read_mask
from gazemodel.arrays import Array
from gazemodel.maps import TEXT_DETECTORS, TEXT_THRESHOLD, detect_text
from gazemodel.scene import Scene


def labelled_pictures(folder: Path, masks: str = "masks") -> list[tuple[Array, Array, Array]]:
    """Each picture, its text, and the pixels that count neither way."""
    pictures = []
    for path in sorted((folder / "images").iterdir()):
        truth, ignore = (
            read_mask(folder / masks / f"{path.stem}.png"),
            folder / "ignore_masks" / f"{path.stem}.png",
        )
        pictures.append(
            (read_image(path), truth, read_mask(ignore) & ~truth if ignore.exists() else truth & False)
        )
    return pictures


def _shares(regions: Array, *masks: Array) -> list[Array]:
    labels = cv2.connectedComponents(regions.astype(np.uint8))[1].ravel()
    return [np.bincount(labels, mask.ravel())[1:] / np.bincount(labels)[1:] for mask in masks]


def tally(likelihood: Array, truth: Array, ignored: Array) -> dict[str, int]:
    """A true region is found if half of it is marked. A marked region is right if a third of it is text."""
    marked = likelihood >= TEXT_THRESHOLD
    (covered,), (on_text, on_ignored) = _shares(truth, marked), _shares(marked, truth, ignored)
    right = on_text >= 1 / 3
    return {
        "hit_px": np.sum(marked & truth),
        "marked_px": np.sum(marked & ~ignored),
        "true_px": np.sum(truth),
        "found": np.sum(covered >= 0.5),
        "true": len(covered),
        "right": np.sum(right),
        "marked": np.sum(right | (on_ignored < 1 / 3)),
    }


def precision_and_recall(tallies: list[dict[str, int]]) -> dict[str, float]:
    total = pd.DataFrame(tallies).sum()
    return {
        "pixel precision": total["hit_px"] / total["marked_px"],
        "pixel recall": total["hit_px"] / total["true_px"],
        "region precision": total["right"] / total["marked"],
        "region recall": total["found"] / total["true"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--masks", default="masks")
    arguments = parser.parse_args()
    pictures, rows = labelled_pictures(arguments.folder, arguments.masks), {}
    for detector in filter(None, [*TEXT_DETECTORS, arguments.model]):
        rows[Path(detector).name] = precision_and_recall(
            [
                tally(detect_text(image, Scene(*image.shape[1::-1], "flat"), detector), truth, ignored)
                for image, truth, ignored in pictures
            ]
        )
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
