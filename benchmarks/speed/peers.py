"""Our functions beside other tools' that do the same job on the same input."""

import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.processes import ETG, measure
from benchmarks.speed.jobs import SCANPATHS_BY_LENGTH

REQUIREMENTS = ["pymovements==0.28.0", "multimatch_gaze==0.1.3", "scipy==1.17.1"]
NOTES = (
    f"Peers: {', '.join(REQUIREMENTS).replace('==', ' ')}, and SIFT from our own OpenCV. Times leave out "
    "imports, except that of `etg map`; memory is the whole process's. A peer that is still at work at the "
    "time limit is stopped. SIFT runs on every 12th frame, and its time is scaled to all of them. "
    "`compare_pairs` also works out the edit distance and the time warping. Difference is the largest "
    "between the two results."
)


@dataclass(frozen=True)
class Match:
    """`ours` and `theirs` name functions in `jobs`."""

    name: str
    given: str
    size: int
    function: str
    ours: str
    peer: str
    theirs: str


MATCHES = [
    Match("read", "1 h at 60 Hz", 0, "`read_recording`", "our_reading", "pymovements", "peer_reading"),
    *(
        Match("idt", given, samples, function, ours, "pymovements I-DT", "peer_idt")
        for given, samples in (("3 min at 60 Hz", 10_800), ("1 h at 60 Hz", 216_000))
        for function, ours in (("`detect_events`", "our_detection"), ("`detect_events`, begaze", "our_idt"))
    ),
    *(
        Match(
            "multimatch",
            f"{count * (count - 1)} pairs of {length:,} fixations",
            length,
            function,
            ours,
            "multimatch_gaze",
            "peer_multimatch",
        )
        for length, count in SCANPATHS_BY_LENGTH.items()
        for function, ours in (("`multimatch`", "our_multimatch"), ("`compare_pairs`", "our_pairs"))
    ),
    *(
        Match("stable", f"{n:,} values", n, "`fit_stable`", "our_stable_fit", "SciPy", "peer_stable_fit")
        for n in (50, 100_000)
    ),
    Match("sift", "30 s, 4,000 px", 0, "`etg map`", "", "per-frame SIFT", "per_frame_sift"),
]


@dataclass(frozen=True)
class Outcome:
    """A job that was stopped has no `peak_mb`."""

    seconds: float
    peak_mb: int | None = None
    values: tuple[float, ...] = ()


def peer_python(folder: Path) -> Path:
    python, installed = (
        folder / ("Scripts" if os.name == "nt" else "bin") / "python",
        folder / "installed.txt",
    )
    if not installed.exists() or installed.read_text("utf-8").split() != REQUIREMENTS:
        print(f"Installing the peers in {folder}", file=sys.stderr)
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *REQUIREMENTS], check=True)
        installed.write_text("\n".join(REQUIREMENTS), "utf-8")
    return python


def time_peers(
    chosen: list[Match], inputs: Path, scratch: Path, limit_s: float
) -> Iterator[dict[str, object]]:
    @cache
    def run(python: Path | str, job: str, size: int, limit_s: float | None = None) -> Outcome:
        file = scratch / f"{job}-{size}.json"
        try:
            cost = measure(python, "-m", "benchmarks.speed.jobs", job, inputs, size, file, limit_s=limit_s)
        except subprocess.TimeoutExpired:
            return Outcome(
                time.time() - json.loads(file.read_text("utf-8"))["started"] if file.exists() else 0
            )
        result = json.loads(file.read_text("utf-8"))
        return Outcome(result["seconds"], round(cost.peak_mb), tuple(result["values"]))

    for match in chosen:
        if match.name == "sift":
            ours, theirs = _map(inputs, scratch), run(sys.executable, match.theirs, match.size)
        else:
            ours = run(sys.executable, match.ours, match.size)
            theirs = run(peer_python(inputs / "peers"), match.theirs, match.size, limit_s)
        over, compared = "over " * (theirs.peak_mb is None), ours.values and theirs.values
        yield {
            "Ours": match.function,
            "Input": match.given,
            "Time (s)": ours.seconds,
            "Memory (MB)": ours.peak_mb,
            "Peer": match.peer,
            "Its time (s)": f"over {int(theirs.seconds)}" if over else theirs.seconds,
            "Its memory (MB)": theirs.peak_mb,
            "Times as fast": f"{over}{theirs.seconds / ours.seconds:,.1f}",
            "Difference": f"{np.abs(np.subtract(ours.values, theirs.values)).max():.0e}" if compared else "",
        }


def _map(inputs: Path, scratch: Path) -> Outcome:
    files = inputs / "lap/lap-recording.avi", inputs / "lap/lap.txt"
    cost = measure(*ETG, "map", *files, "--panorama", inputs / "small/street.jpg", "-o", scratch / "sift")
    return Outcome(cost.seconds, round(cost.peak_mb))
