"""Synthetic streets, observers and SMI ETG recordings with known truth, for tests and benchmarks."""

from benchmarks.synthetic.observers import Habits, Sights, look_around
from benchmarks.synthetic.recording import Rendered, RenderSettings, render_recording
from benchmarks.synthetic.street import Street, draw_street

__all__ = [
    "Habits",
    "RenderSettings",
    "Rendered",
    "Sights",
    "Street",
    "draw_street",
    "look_around",
    "render_recording",
]
