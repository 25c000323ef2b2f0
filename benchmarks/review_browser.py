"""Drive the review page in headless Chromium, for its tests and its benchmark."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
WINDOW = {"width": 1440, "height": 860}
IDLE = "body[aria-busy=false]"


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)


@contextmanager
def chromium() -> Iterator[Any]:
    """A browser window. Its tabs share it, since a window takes most of a second to open."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=CHROMIUM_FLAGS)
        window = browser.new_context(viewport=WINDOW)
        window.new_page()  # Without a tab, the window would close.
        yield window


@contextmanager
def review_command(folder: Path) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Start `etg review`; yield its process and the address that it prints."""
    command = [sys.executable, "-m", "etgtools", "review", str(folder), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, encoding="utf-8") as process:
        try:
            found = re.search(r"http://\S+", process.stdout.readline() if process.stdout else "")
            if not found:
                raise RuntimeError("etg review printed no address")
            yield process, found[0]
        finally:
            process.kill()


class Tab:
    """A page, used as a person would; each step returns once the page has done with it."""

    def __init__(self, window: Any, address: str, **device: Any) -> None:
        self.page = window.browser.new_page(viewport=WINDOW, **device) if device else window.new_page()
        self.page.set_default_timeout(30_000)
        self.faults: list[str] = []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.goto(address)
        self.settle()

    def settle(self) -> None:
        self.page.wait_for_selector(IDLE)

    def await_proposals(self) -> None:
        self.page.wait_for_selector(f"{IDLE} #hint:not(:has-text('Searching'))")

    def reload(self) -> None:
        self.page.reload()
        self.settle()

    def press(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def type_into(self, element_id: str, text: str) -> None:
        self.page.click(f"#{element_id}")
        self.page.keyboard.type(text)

    def choose(self, element_id: str, label: str) -> None:
        self.page.select_option(f"#{element_id}", label=label)
        self.settle()

    def button(self, text: str) -> None:
        """Click the first button that says this."""
        self.page.get_by_role("button", name=text, exact=True).first.click()
        self.settle()

    def timeline_point(self, time_ms: float) -> tuple[float, float]:
        box = self.page.locator("#timeline").bounding_box()
        return box["x"] + self.stage("stage.timeline.xOf(argument)", float(time_ms)), box["y"] + 100

    def open_at(self, time_ms: float) -> None:
        self.page.mouse.click(*self.timeline_point(time_ms))
        self.await_proposals()

    def draw(self, *corners: tuple[float, float]) -> None:
        for corner in corners:
            self.click(*corner)
        self.press("Enter")

    def draw_box(self, corner: tuple[float, float], opposite: tuple[float, float]) -> None:
        self.page.keyboard.down("Shift")
        self.drag(self.screen_point(*corner), self.screen_point(*opposite))
        self.page.keyboard.up("Shift")

    def colour_at(self, x: float, y: float) -> list[int]:
        """What the panorama's canvas shows at a point of the picture, once it has been drawn."""
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        pen, point = "stage.panorama.canvas.getContext('2d')", "stage.panorama.view.toScreen(argument)"
        return self.stage(f"[...{pen}.getImageData(...{point}, 1, 1).data].slice(0, 3)", [x, y])

    def text(self, element_id: str) -> str:
        return self.page.inner_text(f"#{element_id}")

    def stage(self, expression: str, argument: Any = None) -> Any:
        return self.page.evaluate(
            f"async (argument) => {{ const stage = await import('./stage.js'); return {expression}; }}",
            argument,
        )

    def fixation(self) -> dict[str, Any]:
        """The mapping's row for the fixation on show, with its recording's name."""
        return self.stage("{...stage.current.fixation, recording: stage.current.recording.name}")

    def screen_point(self, x: float, y: float, picture: str = "panorama") -> tuple[float, float]:
        """Where a point of a picture shows, after dragging the picture until it does."""
        box = self.page.locator(f"#{picture}").bounding_box()
        half_width, half_height = box["width"] / 2, box["height"] / 2
        middle_x, middle_y = box["x"] + half_width, box["y"] + half_height
        viewer = f"stage.{picture}"
        copy = f"(await import('./view.js')).nearestCopy(argument, {viewer}.view.centre[0], {viewer}.picture)"
        for _ in range(40):
            left, top = self.stage(f"{viewer}.view.toScreen({copy})", [float(x), float(y)])
            right, down = left - half_width, top - half_height
            reach = max(abs(right) / (half_width - 2), abs(down) / (half_height - 2))
            if reach < 1:
                return middle_x + right, middle_y + down
            self.drag((middle_x, middle_y), (middle_x - right / reach, middle_y - down / reach))
        raise RuntimeError(f"cannot bring {x}, {y} into view")

    def click(self, x: float, y: float, picture: str = "panorama") -> None:
        self.page.mouse.click(*self.screen_point(x, y, picture))
        self.settle()

    def drag(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()
        self.settle()
