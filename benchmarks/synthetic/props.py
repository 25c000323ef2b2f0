"""What stands in a street. Each painter fills a canvas of the size that `PROPS` gives it."""

import numpy as np

from benchmarks.synthetic.canvas import Canvas, Colour, pick, shade
from benchmarks.synthetic.facades import CREAM, IRON

CLOTHES = ((170, 50, 48), (44, 70, 120), (214, 170, 60), (60, 62, 68), (206, 202, 192), (120, 84, 130))
SKINS = ((232, 190, 160), (198, 146, 110), (140, 96, 68), (96, 64, 46))
WOOD = (128, 88, 54)


def paint_tree(canvas: Canvas, rng: np.random.Generator) -> None:
    bark, leaf = (88, 72, 56), np.array([74, 116, 48]) + rng.normal(0, 7, 3)
    canvas.polygon([(2.33, 0), (2.67, 0), (2.58, 5), (2.44, 5)], bark)
    canvas.polygon([(2.55, 0), (2.67, 0), (2.58, 5), (2.53, 5)], shade(bark, 0.7))
    boughs = rng.uniform((1.1, 5.1), (3.9, 7.1), (11, 2))
    for x, y in boughs:
        canvas.polygon([(2.44, 3.4), (2.58, 3.6), (x, y)], bark)
    for depth in (0.55, 0.8, 1.05):
        for bough in boughs:
            for x, y in rng.normal(0, 0.42, (34, 2)).clip(-0.9, 0.9):
                light = depth * (1 + 0.35 * (y - 0.5 * x)) * rng.uniform(0.85, 1.15)
                canvas.disc(*(bough + np.array([x, y])), 0.1 / depth, leaf * light, 0.75)


def paint_person(canvas: Canvas, rng: np.random.Generator) -> None:
    coat, skin = pick(rng, CLOTHES), pick(rng, SKINS)
    trousers = pick(rng, ((40, 48, 72), IRON, (110, 96, 78)))
    for hip, foot in ((0.32, rng.uniform(0.18, 0.31)), (0.48, rng.uniform(0.49, 0.62))):
        canvas.polygon([(hip - 0.09, 0.95), (hip + 0.09, 0.95), (foot + 0.05, 0), (foot - 0.05, 0)], trousers)
        canvas.disc(foot, 0.04, 0.09, (28, 24, 22), 0.5)
    for shoulder, hand in ((0.22, 0.13), (0.58, 0.67)):
        canvas.disc(hand, 0.82, 0.04, skin, 1.5)
        sleeve = [(shoulder - 0.05, 1.45), (shoulder + 0.05, 1.45), (hand + 0.04, 0.87), (hand - 0.04, 0.87)]
        canvas.polygon(sleeve, shade(coat, 0.8))
    canvas.rectangle((0.36, 1.45, 0.44, 1.58), shade(skin, 0.85))
    canvas.polygon([(0.2, 1.45), (0.4, 1.51), (0.6, 1.45), (0.58, 0.84), (0.22, 0.84)], coat)
    canvas.rectangle((0.39, 0.84, 0.41, 1.48), shade(coat, 0.6))
    canvas.disc(0.4, 1.68, 0.105, pick(rng, ((44, 32, 26), (110, 72, 40), (176, 170, 160))), 1.1)
    canvas.disc(0.4, 1.63, 0.085, skin, 1.2)
    for eye in (0.365, 0.435):
        canvas.disc(eye, 1.65, 0.012, IRON)
    if rng.random() < 0.5:
        canvas.rectangle((0.58, 0.42, 0.79, 0.76), pick(rng, CLOTHES))


def paint_lamp(canvas: Canvas, rng: np.random.Generator) -> None:
    canvas.polygon([(0.2, 0), (0.4, 0), (0.34, 1), (0.33, 4.3), (0.27, 4.3), (0.26, 1)], IRON)
    canvas.polygon([(0.18, 4.25), (0.42, 4.25), (0.58, 4.78), (0.3, 5), (0.02, 4.78)], IRON)
    canvas.polygon([(0.22, 4.32), (0.38, 4.32), (0.5, 4.74), (0.1, 4.74)], (240, 232, 196))


def paint_bench(canvas: Canvas, rng: np.random.Generator) -> None:
    for x in (0.12, 1.62):
        canvas.rectangle((x, 0, x + 0.06, 0.88), IRON)
    for y in (0.38, 0.52, 0.65, 0.78):
        canvas.rectangle((0, y, 1.8, y + 0.09), shade(WOOD, rng.uniform(0.85, 1.2)))


def paint_planter(canvas: Canvas, rng: np.random.Generator) -> None:
    bloom = pick(rng, ((214, 60, 70), (240, 200, 70), (190, 130, 210)))
    for x, y in rng.normal((0.7, 0.72), (0.24, 0.14), (160, 2)):
        canvas.disc(x, y, 0.04, bloom if rng.random() < 0.2 else shade((60, 104, 48), rng.uniform(0.6, 1.4)))
    canvas.polygon([(0.25, 0), (1.15, 0), (1.25, 0.48), (0.15, 0.48)], (164, 98, 68))
    canvas.rectangle((0.12, 0.42, 1.28, 0.52), (184, 116, 82))


def paint_signpost(canvas: Canvas, rng: np.random.Generator) -> None:
    canvas.rectangle((0.76, 0, 0.84, 3), IRON)
    canvas.region = "signs"
    for y, place in zip((2.6, 2.18), rng.permutation(["STATION", "MUSEUM", "HARBOUR", "PARK"]), strict=False):
        canvas.polygon([(0, y), (1.4, y), (1.6, y + 0.18), (1.4, y + 0.36), (0, y + 0.36)], (30, 66, 140))
        canvas.write((0.1, y + 0.08, 1.36, y + 0.29), str(place), CREAM)


def paint_awning(canvas: Canvas, rng: np.random.Generator, colour: Colour) -> None:
    stripes = np.linspace(0, canvas.width_m, 2 * round(canvas.width_m / 0.5) + 2)
    second, half = CREAM if rng.random() < 0.7 else shade(colour, 0.85), stripes[1] / 2
    for index, x in enumerate(stripes[:-1]):
        cloth = second if index % 2 else colour
        canvas.disc(x + half, 0.16, half, shade(cloth, 0.8), 0.15 / half)
        canvas.rectangle((x, 0.16, x + 2 * half, canvas.height_m), cloth)
    canvas.darken((0, 0.16, canvas.width_m, 0.36), 0.8)


# Painter, width and height in metres, and region.
PROPS = {
    "tree": (paint_tree, 5.0, 8.2, "trees"),
    "person": (paint_person, 0.8, 1.82, "people"),
    "lamp": (paint_lamp, 0.6, 5.0, None),
    "bench": (paint_bench, 1.8, 0.9, None),
    "planter": (paint_planter, 1.4, 1.2, None),
    "signpost": (paint_signpost, 1.6, 3.0, None),
}


def painted_prop(kind: str, rng: np.random.Generator, px_per_m: float) -> Canvas:
    paint, width_m, height_m, region = PROPS[kind]
    canvas = Canvas(width_m, height_m, px_per_m, region)
    paint(canvas, rng)
    return canvas
