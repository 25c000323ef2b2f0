"""How soon does the review page show the next item, and does it play at the video's frame rate?

    python -m benchmarks.review_latency WORK_FOLDER

The synthetic recording, a minute of 1080p on an 8000x4000 panorama, is made and mapped once, in the
work folder. A time runs from the key or click to the first paint with the next frame and its panorama
tiles, and includes saving the answer to disk.
"""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.review_anchors import painted_over
from benchmarks.review_browser import Tab, chromium, review_command
from benchmarks.synthetic import RenderSettings, draw_street, render_recording
from benchmarks.synthetic.laps import repeat_video
from etgtools.corrections import recording_corrections_folder
from etgtools.files.images import write_image
from etgtools.files.writing import write_table
from etgtools.mapping import map_recording
from etgtools.recordings import ReadOptions, read_recording

CLIP = RenderSettings(seconds=8, frame_size_px=(1920, 1080), fps=30, sensor_noise=2)
REPEATS = 8
STEPS = 20
PLAYING_S = 4
LOOKING_S = 0.7  # A quick reviewer's time on one item.

STOPWATCH = """() => {
  window.times = [];
  let start = null;
  for (const type of ["keydown", "click"]) addEventListener(type, (event) => (start = event.timeStamp), true);
  new MutationObserver(() => {
    const from = start;
    start = null;
    if (from) requestAnimationFrame(() => setTimeout(() => times.push(performance.now() - from)));
  }).observe(document.body, { attributeFilter: ["data-item"] });
}"""

FRAME_COUNTER = """async (durationMs) => {
  const first = Number(document.body.dataset.frame);
  let shown = 0;
  new MutationObserver(() => shown++).observe(document.body, { attributeFilter: ["data-frame"] });
  await new Promise((done) => setTimeout(done, durationMs));
  return [shown, document.body.dataset.frame - first];
}"""


def make_recording(folder: Path) -> None:
    image = draw_street(width_px=8000).image
    clip = render_recording(image, folder, CLIP)
    write_image(folder / "panorama.jpg", painted_over(image, clip.true_gaze, (4000, 8000)))
    repeat_video(clip.video, folder / "scene.avi", CLIP.seconds, REPEATS)
    samples = read_recording(clip.gaze).samples[["time_ms", "x_px", "y_px"]]
    turns = [
        samples.assign(time_ms=samples["time_ms"] + 1000 * CLIP.seconds * turn) for turn in range(REPEATS)
    ]
    write_table(folder / "gaze.csv", pd.concat(turns))
    files = (folder / name for name in ("scene.avi", "gaze.csv", "panorama.jpg"))
    map_recording(*files, reading=ReadOptions(field_deg=CLIP.lens_width_deg)).save(folder / "mapped")


def timed(tab: Tab, step, pause_s: float) -> dict[str, float]:
    tab.page.evaluate("times = []")
    for _ in range(STEPS):
        time.sleep(pause_s)
        step()
    median, high, worst = np.percentile(tab.page.evaluate("times"), [50, 95, 100])
    return {"median_ms": median, "95th_percentile_ms": high, "worst_ms": worst}


def played(tab: Tab) -> dict[str, float]:
    """Frames shown a second, and the video's seconds a second, once playing has begun."""
    tab.page.wait_for_timeout(1000)
    shown, advanced = tab.page.evaluate(FRAME_COUNTER, 1000 * PLAYING_S)
    return {"frames_per_s": shown / PLAYING_S, "speed": advanced / CLIP.fps / PLAYING_S}


def main(folder: Path) -> None:
    if not (folder / "mapped" / "summary.json").exists():
        make_recording(folder)
    shutil.rmtree(recording_corrections_folder(folder / "gaze.csv"), ignore_errors=True)
    with chromium() as window:
        started = time.perf_counter()
        with review_command(folder / "mapped") as (_, address):
            tab = Tab(window, address)
            print(f"From the command to the first item: {time.perf_counter() - started:.1f} s")
            tab.page.evaluate(STOPWATCH)
            places = iter(np.random.default_rng(0).uniform(0.05, 0.95, (2 * STEPS, 2)))

            def click(element: str, top_px: float | None = None) -> None:
                box, (across, down) = tab.page.locator(element).bounding_box(), next(places)
                tab.page.mouse.click(
                    box["x"] + across * box["width"], box["y"] + (top_px or down * box["height"])
                )
                tab.settle()

            rows = {
                "answer with a key": timed(tab, lambda: tab.press("n"), LOOKING_S),
                "the same, with no time to look": timed(tab, lambda: tab.press("n"), 0),
                "jump on the timeline": timed(tab, lambda: click("#timeline", 5), LOOKING_S),
            }
            tab.press("2")
            rows["audit click, anywhere in the video"] = timed(tab, lambda: click("#panorama"), LOOKING_S)
            tab.open_at(1000)  # So that the video does not end while it is timed.
            tab.press("6", "Space", "-", "-")
            playing = {}
            for speed, keys in (("0.25", ""), ("1", "++"), ("2", "+"), ("4", "+")):
                tab.press(*keys)
                playing[f"playing at {speed} times"] = played(tab)
    print(pd.DataFrame(rows).T.round().to_string())
    print(pd.DataFrame(playing).T.round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
