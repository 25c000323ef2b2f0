"""Long recordings made cheaply, by playing a short one again and again."""

from itertools import islice
from pathlib import Path

import av
import numpy as np
import pandas as pd

from benchmarks.synthetic.begaze import write_raw_export
from benchmarks.synthetic.observers import Habits, Sights, look_around, saccade_ms
from etgtools.files.writing import replacing
from etgtools.recordings import read_recording

REST_MS = 1000


def one_turn(sights: Sights, seconds: float, rng: np.random.Generator) -> pd.DataFrame:
    """Fixations that go once round and rest where they began, so that one lap leads into the next."""
    path = look_around(sights, seconds, Habits(turn_deg_per_s=360 / (seconds - 3)), rng)
    path[["start_ms", "end_ms"]] += REST_MS
    path.loc[0, "start_ms"] = 0
    path = path[path["end_ms"] < 1000 * seconds - 1.5 * REST_MS]
    first, last = path.iloc[0], path.iloc[-1]
    start_ms = last["end_ms"] + saccade_ms(abs(first["yaw_deg"] + 360 - last["yaw_deg"]))
    rest = path[:1].assign(start_ms=start_ms, end_ms=1000 * seconds + REST_MS, yaw_deg=first["yaw_deg"] + 360)
    return pd.concat([path, rest], ignore_index=True)


def repeat_video(clip: Path, target: Path, seconds: float, laps: int) -> None:
    """Copy the packets of the clip's first `seconds`, without encoding them again."""
    with replacing(target) as draft, av.open(str(draft), "w") as output:
        stream = None
        for lap in range(laps):
            with av.open(str(clip)) as source:
                own = source.streams.video[0]
                stream = stream or output.add_stream_from_template(own)
                stream.time_base = own.time_base
                for packet in islice(source.demux(own), round(seconds * own.average_rate)):
                    packet.pts = packet.dts = packet.dts + round(lap * seconds / own.time_base)
                    packet.stream = stream
                    output.mux(packet)


def repeat_gaze(export: Path, target: Path, video: Path, fps: float, seconds: float, laps: int) -> None:
    lap = read_recording(export).samples.query(f"time_ms < {1000 * seconds - 1}")
    samples = pd.concat(
        [lap.assign(time_ms=lap["time_ms"] + 1000 * seconds * n) for n in range(laps)], ignore_index=True
    )
    samples = samples.fillna({"x_px": 0, "y_px": 0}).assign(
        kind=np.where(samples["blink"], "blink", "fixation"),
        frame=np.rint(samples["time_ms"] * fps / 1000).astype(int),
    )
    write_raw_export(target, samples[:-2], target.stem, video.name, fps)
