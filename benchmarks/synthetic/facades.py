"""The fronts of town houses, with a shop on the ground floor."""

from dataclasses import dataclass

import numpy as np

from benchmarks.synthetic.canvas import FONTS, Box, Canvas, Colour, pick, shade

SHOP_HEIGHT_M = 4.3
STOREY_M = 3.0
PHARMACY = "PHARMACY"
TRADES = (
    *("BAKERY", "BOOKS", "CAFÉ", "FLOWERS", "HOTEL", "PIZZERIA", "SHOES", "OPTICIAN", "RECORDS", "BARBER"),
    *("TOYS", "GROCER", "BICYCLES", "TEA ROOM", "CINEMA", "LAUNDRY", "GALLERY", "CHEESE", "TAILOR", "BANK"),
    *("TAPAS BAR", "HARDWARE", "ANTIQUES", "NOODLES", "TRAVEL", "ICE CREAM", "JEWELLER", "CAMERAS"),
)
NOTICES = ("OPEN", "SALE", "NEW", "MENU", "-30%", "FRESH", "TO LET")
WALLS = (
    *((226, 205, 165), (214, 168, 120), (190, 118, 92), (232, 222, 204), (176, 186, 190), (222, 184, 160)),
    *((160, 92, 72), (205, 196, 170), (228, 196, 122), (170, 182, 160), (200, 150, 130)),
)
PAINTS = ((122, 30, 38), (28, 52, 96), (40, 42, 46), (24, 84, 104), (96, 56, 34), (170, 62, 36), (84, 44, 92))
CREAM, GLASS, IRON, PHARMACY_GREEN = (244, 238, 220), (52, 66, 80), (36, 38, 42), (0, 150, 70)


@dataclass(frozen=True)
class House:
    """`awning` is the colour of its awning, if it has one, and `window_m` the span that it shades."""

    wall: Colour
    awning: Colour | None
    window_m: tuple[float, float]


def paint_house(canvas: Canvas, rng: np.random.Generator, trade: str) -> House:
    """Fill the canvas with one house; its top metre is left for the roof line."""
    width, eaves = canvas.width_m, canvas.height_m - 1
    wall = shade(pick(rng, WALLS), rng.uniform(0.94, 1.05))
    trim = shade(wall, 1.16) if rng.random() < 0.5 else shade(CREAM, 0.96)
    for x in rng.uniform(0.3, width - 1.2, 2):
        canvas.rectangle((x, eaves, x + 0.7, eaves + rng.uniform(0.6, 1)), (150, 96, 76))
    canvas.rectangle((0, 0, width, eaves), wall)
    if rng.random() < 0.6:
        _masonry(canvas, rng, wall, eaves)
    canvas.rectangle((0, eaves - 0.35, width, eaves + 0.1), trim)
    canvas.darken((0, eaves - 0.65, width, eaves - 0.35), 0.72)
    bays = max(2, round(width / rng.uniform(2.1, 2.7)))
    size_m = rng.uniform(0.45, 0.6), rng.uniform(1.55, 1.95)
    shutters = pick(rng, [None, None, (70, 104, 84), (104, 74, 52), (86, 112, 140)])
    for floor in np.arange(SHOP_HEIGHT_M, eaves - STOREY_M + 0.1, STOREY_M):
        canvas.rectangle((0, floor - 0.08, width, floor + 0.1), trim)
        canvas.darken((0, floor - 0.18, width, floor - 0.08), 0.78)
        balconies = rng.random() < 0.45
        for x in (np.arange(bays) + 0.5) * width / bays:
            box = x - size_m[0], floor + 0.55, x + size_m[0], floor + 0.55 + size_m[1]
            _window(canvas, rng, box, trim, shutters)
            if balconies:
                _balcony(canvas, rng, box, trim)
    canvas.rectangle((0.04, 0, 0.14, eaves - 0.3), shade(wall, 0.5))  # The drainpipe.
    return House(wall, *_shop(canvas, rng, trade))


def _masonry(canvas: Canvas, rng: np.random.Generator, wall: Colour, eaves_m: float) -> None:
    course_m = rng.uniform(0.22, 0.4)
    for row, column, gain in rng.random((int(canvas.width_m * eaves_m * 2.5), 3)):
        course = int(row * (eaves_m / course_m - 1))
        x, y = (int(column * canvas.width_m / course_m / 2) * 2 + course % 2) * course_m, course * course_m
        canvas.rectangle((x, y, x + 1.9 * course_m, y + 0.9 * course_m), shade(wall, 0.88 + 0.2 * gain))


def _window(
    canvas: Canvas, rng: np.random.Generator, box: Box, trim: Colour, shutters: Colour | None
) -> None:
    left, bottom, right, top = box
    middle, half = (left + right) / 2, (right - left) / 2
    canvas.rectangle((left - 0.12, bottom - 0.1, right + 0.12, top + 0.18), trim)
    canvas.rectangle(box, shade(GLASS, rng.uniform(0.6, 1.7)))
    cloth, drawn = shade(pick(rng, (CREAM, CREAM, (200, 170, 130), (170, 110, 100))), 0.8), rng.random(2)
    if rng.random() < 0.5:
        canvas.rectangle((left, top - drawn[0] * 1.2, right, top), cloth)
    elif rng.random() < 0.8:
        canvas.polygon(
            [(left, top), (left + drawn[0] * half, top), (left + 0.1, bottom), (left, bottom)], cloth
        )
        canvas.rectangle((right - drawn[1] * half, bottom, right, top), cloth)
    canvas.rectangle((middle - 0.03, bottom, middle + 0.03, top), CREAM)
    canvas.rectangle((left, top - 0.52, right, top - 0.46), CREAM)
    canvas.darken((left, top - 0.16, right, top), 0.55)
    canvas.darken((left - 0.12, bottom - 0.24, right + 0.12, bottom - 0.1), 0.7)
    if shutters is not None:
        for x in (left - 0.8 * half, right) if rng.random() < 0.8 else (left, middle):
            canvas.rectangle((x, bottom, x + 0.8 * half, top), shutters)
            for y in np.arange(bottom + 0.1, top - 0.1, 0.2):
                canvas.rectangle((x + 0.05, y, x + 0.8 * half - 0.05, y + 0.06), shade(shutters, 0.7))


def _balcony(canvas: Canvas, rng: np.random.Generator, window: Box, trim: Colour) -> None:
    left, floor, right = window[0] - 0.3, window[1] - 0.2, window[2] + 0.3
    canvas.darken((left, floor - 0.45, right, floor), 0.68)
    canvas.rectangle((left, floor - 0.12, right, floor), trim)
    for x in np.linspace(left, right - 0.03, 12):
        canvas.rectangle((x, floor, x + 0.03, floor + 0.9), IRON)
    canvas.rectangle((left, floor + 0.86, right, floor + 0.92), IRON)
    if rng.random() < 0.5:
        bloom = pick(rng, ((210, 50, 60), (236, 150, 180), (240, 200, 70)))
        for x, y in rng.normal((rng.uniform(left + 0.3, right - 0.3), floor + 0.85), (0.22, 0.1), (22, 2)):
            canvas.disc(x, y, 0.07, bloom if rng.random() < 0.35 else (62, 108, 52))


def _shop(canvas: Canvas, rng: np.random.Generator, trade: str) -> tuple[Colour | None, tuple[float, float]]:
    left, right = 0.45, canvas.width_m - 0.45
    paint = (206, 210, 206) if trade == PHARMACY else pick(rng, PAINTS)
    canvas.rectangle((left, 0, right, 3.2), paint)
    door_first = rng.random() < 0.5
    door = left + 0.2 if door_first else right - 1.25
    window = (door + 1.3, right - 0.2) if door_first else (left + 0.2, door - 0.25)
    canvas.rectangle((door, 0.05, door + 1.05, 2.9), shade(paint, 0.6))
    canvas.rectangle((door + 0.14, 0.8, door + 0.91, 2.2), shade(GLASS, 1.2))
    canvas.rectangle((door + 0.14, 2.35, door + 0.91, 2.8), GLASS)
    canvas.rectangle((door + 0.84, 0.95, door + 0.9, 1.3), (214, 190, 120))
    canvas.region = "shop windows"
    _display(canvas, rng, (window[0], 0.55, window[1], 2.9), paint)

    board, ink = pick(rng, ((paint, CREAM), (CREAM, paint), (shade(paint, 0.7), (250, 214, 110))))
    canvas.region = "signs"
    if trade == PHARMACY:
        canvas.region, board, ink = "pharmacy sign", PHARMACY_GREEN, (255, 255, 255)
    canvas.rectangle((left, 3.15, right, 4.1), shade(board, 0.65))
    canvas.rectangle((left + 0.06, 3.21, right - 0.06, 4.04), board)
    if trade == PHARMACY:
        for x in (left + 0.5, right - 0.5):
            paint_cross(canvas, x, 3.63)
    canvas.write((left + 1, 3.35, right - 1, 3.92), trade, ink, pick(rng, FONTS))
    canvas.darken((left, 2.8, right, 3.15), 0.65)
    return shade(paint, 1.35) if trade != PHARMACY and rng.random() < 0.55 else None, window


def paint_cross(canvas: Canvas, x_m: float, y_m: float) -> None:
    for wide, tall in ((0.3, 0.1), (0.1, 0.3)):
        canvas.rectangle((x_m - wide, y_m - tall, x_m + wide, y_m + tall), (255, 255, 255))


def _display(canvas: Canvas, rng: np.random.Generator, box: Box, frame: Colour) -> None:
    left, bottom, right, top = box
    canvas.rectangle(box, pick(rng, ((58, 52, 48), (84, 70, 54), (50, 60, 68))))
    theme = rng.uniform(90, 220, 3)
    for shelf in np.arange(bottom + 0.05, top - 0.7, rng.uniform(0.5, 0.7)):
        canvas.rectangle((left, shelf - 0.05, right, shelf), (168, 146, 112))
        x = left + rng.uniform(0.05, 0.4)
        while x < right - 0.45:
            wide, tall = rng.uniform(0.1, 0.36), rng.uniform(0.15, 0.42)
            colour = (theme + rng.normal(0, 28, 3)).clip(20, 255) * rng.uniform(0.6, 1.1)
            if rng.random() < 0.3:
                canvas.disc(x + wide / 2, shelf + tall / 2, wide / 2, colour, tall / wide)
            else:
                canvas.rectangle((x, shelf, x + wide, shelf + tall), colour)
            x += wide + rng.exponential(0.16)
    for x in rng.uniform(left, right - 0.7, 2):
        canvas.darken((x, bottom, x + rng.uniform(0.2, 0.7), top), 1.25)
    for x in np.linspace(left, right, rng.integers(3, 5))[1:-1]:
        canvas.rectangle((x - 0.04, bottom, x + 0.04, top), frame)
    if rng.random() < 0.45:
        x, y = rng.uniform(left + 0.1, right - 1.3), rng.uniform(1.2, 1.7)
        paper, ink = pick(rng, ((CREAM, (190, 30, 30)), ((200, 36, 36), CREAM), ((246, 214, 70), IRON)))
        canvas.region = "signs"
        canvas.rectangle((x, y, x + 1.2, y + 0.55), paper)
        canvas.write((x + 0.1, y + 0.1, x + 1.1, y + 0.45), pick(rng, NOTICES), ink)
