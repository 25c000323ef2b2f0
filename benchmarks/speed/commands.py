"""Every `etg` command, on each size of input."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import ETG, Cost, measure

RECORDING_LABELS = {"30s": "30 s", "2min": "2 min", "30min": "30 min"}
PANORAMA_LABELS = {"small": "4,000 px", "large": "16,000 px"}
FIXATION_LABELS = {"small": "1,000 fixations", "large": "100,000 fixations"}
OBSERVERS = {"small": 10, "large": 1000}
LONGEST = {"small": "30s", "large": "30min"}
VIDEO_LENGTHS = {"small": "30s", "large": "2min"}  # For `events --video` and `render`.
HELP_RUNS = 5
NOTES = (
    "Command is the wall time from start to exit. Function is the part of that same run spent inside the "
    "Python functions named, so it leaves out start-up and what the command reads, writes and draws around "
    "them. Memory is the peak of the command with its workers. `review` opens a mapping and serves no "
    f"page; `--help` is the median of {HELP_RUNS} runs."
)


@dataclass(frozen=True)
class Case:
    """The case that it `needs` makes its input."""

    name: str
    given: str
    arguments: list[object]
    functions: str
    needs: "Case | None" = None

    @property
    def command(self) -> str:
        return self.name.split()[0]


def cases(inputs: Path, scratch: Path, sizes: list[str]) -> list[Case]:
    """Both sizes of a command stand together."""
    found = [
        case
        for size in sizes
        for case in (
            *_recording_cases(inputs, scratch / size, size),
            *_picture_cases(inputs / size, scratch / size, size),
            *_study_cases(inputs, scratch / size, size),
        )
    ]
    names = [case.name for case in found]
    return sorted(found, key=lambda case: names.index(case.name))


def _recording_cases(inputs: Path, out: Path, size: str) -> Iterator[Case]:
    def mapping(length: str) -> Case:
        video, panorama = inputs / length / "P01_street.avi", inputs / size / "street.jpg"
        arguments = [video, video.with_suffix(".txt"), "--panorama", panorama, "-o", out / length]
        given = f"{RECORDING_LABELS[length]}, {PANORAMA_LABELS[size]}"
        return Case("map", given, arguments, "etgtools.processing.map_recording")

    length, video_length = LONGEST[size], VIDEO_LENGTHS[size]
    label, video = RECORDING_LABELS[length], inputs / video_length / "P01_street.avi"
    gaze = [inputs / length / "P01_street.txt", "--frame-size", "1280x960", "-o"]
    yield Case("convert", label, [*gaze, out / "gaze.csv"], "etgtools.recordings.read_recording")
    yield Case("events", label, [*gaze, out / "plain_events.csv"], "etgtools.events.recording_events")
    arguments = [video.with_suffix(".txt"), "--video", video, "-o", out / "events.csv"]
    yield Case("events --video", RECORDING_LABELS[video_length], arguments, "etgtools.mapping.stabilise_gaze")
    arguments = [video, "-o", out / "stitched.jpg", "--overwrite"]
    yield Case("stitch", RECORDING_LABELS[video_length], arguments, "etgtools.stitching.stitch_panorama")
    yield from map(mapping, dict.fromkeys([video_length, length]))
    shorter, longer = mapping(video_length), mapping(length)
    arguments = [out / video_length, "-o", out / "render.mp4"]
    yield Case("render", shorter.given, arguments, "etgtools.processing.render_video", shorter)
    arguments = [out / length, "--same-panorama"]
    yield Case("review", longer.given, arguments, "etgtools.review.sources.open_sources", longer)


def _picture_cases(place: Path, out: Path, size: str) -> Iterator[Case]:
    image, people, mask = place / "street.jpg", place / "people.csv", ["--mask", place / "mask.png"]
    picture, both = PANORAMA_LABELS[size], f"{FIXATION_LABELS[size]}, {PANORAMA_LABELS[size]}"
    panorama = ["--panorama", image]
    regions = [people, *panorama, "--regions", place / "regions.json"]
    crowd = [image, *mask, "-n", OBSERVERS[size], "--fixations", 100]
    simulation, scoring = "gazemodel.simulation", "gazemodel.scoring"
    rows = [
        ("learn", ".json", [people, *panorama], "gazemodel.learning.learn_model"),
        ("fit", ".json", [people, *panorama, *mask], f"{simulation}.fit_model"),
        ("simulate --task free", ".csv", crowd, f"{simulation}.simulator.simulate"),
        ("simulate --task search", ".csv", crowd, f"{simulation}.simulator.simulate"),
        ("likelihood", ".csv", [image, people, *mask], f"{simulation}.density.likelihood"),
        ("draw-step", ".png", [image, *mask], f"{simulation}.trace_step"),
        (
            "score",
            ".csv",
            [people, *mask],
            f"{scoring}.relaxation.RelaxationMap,{scoring}.relaxation.relaxation_curve",
        ),
        (
            "compare",
            "",
            [people, place / "others.csv", *mask],
            f"{scoring}.comparison.compare_location,{scoring}.relaxation.score_location",
        ),
        ("regions", "", regions, f"{scoring}.regions.analyse_regions"),
        ("tasks", "", regions, f"{scoring}.tasks.analyse_tasks"),
        ("search", "", [*regions, "--target", "pharmacy sign"], f"{scoring}.search.search_trials"),
        (
            "saliency",
            ".csv",
            [image, people],
            f"gazemodel.maps.builtin_maps,{scoring}.map_metrics.score_maps",
        ),
        ("discrimination", ".png", [image, people], f"{scoring}.discrimination.discrimination_images"),
        ("detect-text", ".png", [image], "gazemodel.maps.detect_text"),
    ]
    for name, suffix, arguments, functions in rows:
        command, *options = name.split()
        given = both if people in arguments or command == "simulate" else picture
        yield Case(
            name,
            given,
            [*arguments, *options, "-o", out / f"{'_'.join([command, *options[1:]])}{suffix}"],
            functions,
        )


def _study_cases(inputs: Path, out: Path, size: str) -> Iterator[Case]:
    loose, given = out / "loose", f"{RECORDING_LABELS[LONGEST[size]]}, {PANORAMA_LABELS[size]}"
    yield (init := Case("init", given, [loose], "etgtools.study.init_study"))
    yield Case("check", given, [loose], "etgtools.study.check_study", init)
    given, arguments = f"{FIXATION_LABELS[size]}, {PANORAMA_LABELS[size]}", [inputs / size, "-o", out / "run"]
    yield (run := Case("run", given, arguments, "etgtools.study.run_study"))
    yield Case("run (unchanged)", given, arguments, run.functions, run)
    shared = [inputs / size, "--results", out / "run", "-o", out / "shared"]
    yield Case("export", given, shared, "etgtools.study.export_study", run)


def time_commands(chosen: list[Case], inputs: Path, scratch: Path) -> Iterator[dict[str, object]]:
    for size, length in LONGEST.items():
        (scratch / size / "loose").mkdir(parents=True)
        for file in (*(inputs / length).iterdir(), inputs / size / "street.jpg"):
            (scratch / size / "loose" / file.name).hardlink_to(file)
    done: list[Case] = []
    for case in chosen:
        if case.needs and case.needs not in done:
            _time_case(case.needs, scratch)
        done += [case, *filter(None, [case.needs])]
        yield _time_case(case, scratch)


def _time_case(case: Case, scratch: Path) -> dict[str, object]:
    file, stopwatch = scratch / "seconds.txt", [sys.executable, "-m", "benchmarks.speed.stopwatch"]
    cost = measure(*stopwatch, file, case.functions, case.command, *case.arguments)
    functions = ", ".join(f"`{name.rpartition('.')[2]}`" for name in case.functions.split(","))
    return _row(case.name, case.given, cost, float(file.read_text("utf-8")), functions)


def time_help() -> dict[str, object]:
    costs = sorted((measure(*ETG, "--help") for _ in range(HELP_RUNS)), key=lambda cost: cost.seconds)
    return _row("--help", "", costs[HELP_RUNS // 2])


def _row(
    name: str, given: str, cost: Cost, function_s: float | None = None, functions: str = ""
) -> dict[str, object]:
    return {
        "etg": name,
        "Input": given,
        "Command (s)": cost.seconds,
        "CPU (s)": cost.cpu_s,
        "Memory (MB)": round(cost.peak_mb),
        "Function (s)": function_s,
        "Function": functions,
    }
