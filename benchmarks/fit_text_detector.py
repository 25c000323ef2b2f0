"""Fit the network of the default text detector, and print its cross-validated precision and recall.

python -m benchmarks.fit_text_detector FOLDER --panoramas PANORAMAS --model PP-OCR.onnx [--write]

FOLDER is as in text_detectors.py. The panoramas add facades, fences and foliage; their text is
model-labelled, by PP-OCR. --write replaces the shipped weights.
"""

import argparse
import json
import warnings
from pathlib import Path

import cv2
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.text_detectors import labelled_pictures, precision_and_recall, tally
from etgtools.files.images import read_image
from etgtools.files.writing import write_text
from gazemodel.arrays import Array
from gazemodel.maps import detect_text, text_opencv
from gazemodel.maps.scanning import scan
from gazemodel.scene import Scene

FOLDS = 5
COPIES = 10
COMMITTEE = 4
HIDDEN_UNITS = 16
KEPT_NEGATIVES = 0.25
TEXT_RARITY = 0.7  # Text is rarer in a panorama than in pictures that were taken of it.
Picture = tuple[Array, Array, Array]
Examples = tuple[Array, Array]


def model_labelled(folder: Path, model: Path) -> list[Picture]:
    """Square pieces from the band round each panorama's middle row."""
    pictures = []
    for path in sorted(folder.iterdir()):
        image = read_image(path, max_width_px=7200)
        side = min(len(image), image.shape[1] // 6)
        band = image[(len(image) - side) // 2 :][:side]
        for piece in np.array_split(band, band.shape[1] // side, axis=1):
            likelihood = detect_text(piece, Scene(*piece.shape[1::-1], "flat"), model)
            pictures.append((piece, likelihood > 0.85, (likelihood > 0) & (likelihood <= 0.85)))
    return pictures


def varied(picture: Picture, random: np.random.Generator) -> Picture:
    """The picture scaled, turned, perhaps mirrored, and under another light."""
    image, truth, ignored = picture
    scale = np.exp(random.uniform(-0.5, 0.2, 2) * (1, 0.4)).cumprod() * (1100 / image.shape[1]) ** 0.5
    size = np.round(scale * image.shape[1::-1]).astype(int).tolist()
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), random.normal(0, 3), 1)
    step = random.choice([-1, 1])
    image, truth, ignored = (
        cv2.warpAffine(
            cv2.resize(layer, size, interpolation=cv2.INTER_AREA), turn, size, borderMode=cv2.BORDER_REFLECT
        )[:, ::step]
        for layer in (image, truth.astype(np.uint8), ignored.astype(np.uint8))
    )
    levels = 255 * (np.arange(256) / 255) ** np.exp(random.normal(0, 0.25)) * random.uniform(0.7, 1)
    return levels.astype(np.uint8)[image[..., random.permutation(3)]], truth > 0, ignored > 0


def examples(picture: Picture, copies: int, seed: int) -> Examples:
    """The candidates that lie well on text, and a share of those that lie well off it."""
    random, features, labels = np.random.default_rng(seed), [], []
    across, down = (
        part.reshape(-1, 1, 1) for part in np.meshgrid(*(np.linspace(0.1, 0.9, n) for n in (9, 5)))
    )
    for image, truth, ignored in [picture, *(varied(picture, random) for _ in range(copies))]:
        outlines, found = text_opencv.candidates(image)
        if not len(outlines):
            continue
        corner, right, _, below = outlines.transpose(1, 0, 2)
        points_px = corner + across * (right - corner) + down * (below - corner)
        pixels = Scene(*image.shape[1::-1], "flat").pixel_index(points_px)
        # Inside large text lie many scraps that look like nothing: a line must be about as tall as its text.
        depth_px = cv2.distanceTransform(truth.astype(np.uint8), cv2.DIST_L2, 3)[pixels].max(axis=0)
        is_text = (truth[pixels].mean(axis=0) > 0.65) & (depth_px < 1.1 * (below - corner)[:, 1])
        # A large false alarm spoils more of a mask, so more of the large negatives are kept.
        kept = random.random(len(found)) < KEPT_NEGATIVES * np.maximum(1, (below - corner)[:, 1] / 20)
        is_clear = ((truth | ignored)[pixels].mean(axis=0) < 0.35) & kept
        features.append(found[is_text | is_clear].astype(np.float32))
        labels.append(is_text[is_text | is_clear])
    return np.concatenate(features), np.concatenate(labels)


def fitted(parts: list[Examples]) -> list[Array]:
    """Several small networks averaged into one, with the scaling of its inputs folded in."""
    features, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
    mean, deviation = features.mean(axis=0), features.std(axis=0)
    hidden, output, bias = [], [], np.log(KEPT_NEGATIVES * TEXT_RARITY)
    for seed in range(COMMITTEE):
        network = MLPClassifier(
            (HIDDEN_UNITS,),
            alpha=0.1,
            batch_size=512,
            learning_rate_init=2e-3,
            max_iter=12,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit((features - mean) / deviation, labels)
        first = network.coefs_[0] / deviation[:, None]
        hidden.append(np.vstack([first, network.intercepts_[0] - mean @ first]))
        output.append(network.coefs_[1][:, 0] / COMMITTEE)
        bias += network.intercepts_[1][0] / COMMITTEE
    return [np.hstack(hidden).astype(float), np.append(np.concatenate(output), bias)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--panoramas", type=Path, required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    pictures = labelled_pictures(arguments.folder)
    own = [examples(picture, COPIES, seed) for seed, picture in enumerate(pictures)]
    extra = [
        examples(piece, 2, seed)
        for seed, piece in enumerate(model_labelled(arguments.panoramas, arguments.model))
    ]
    tallies = []
    for fold in range(FOLDS):
        weights = fitted([part for number, part in enumerate(own) if number % FOLDS != fold] + extra)
        for image, truth, ignored in pictures[fold::FOLDS]:
            likelihood = scan(text_opencv.opencv_detector(weights), image, Scene(*image.shape[1::-1], "flat"))
            tallies.append(tally(likelihood, truth, ignored))
    print({name: f"{value:.2f}" for name, value in precision_and_recall(tallies).items()})
    if arguments.write:
        layers = [np.round(layer, 4).tolist() for layer in fitted(own + extra)]
        path = Path(text_opencv.__file__).with_name(text_opencv.WEIGHTS_FILE)
        write_text(path, json.dumps({"layers": layers}, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
