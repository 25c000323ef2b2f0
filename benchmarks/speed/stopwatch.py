"""Run an `etg` command, and write down how long it spent inside the named Python functions.

python -m benchmarks.speed.stopwatch SECONDS_FILE FUNCTION,FUNCTION... ARGUMENT...
"""

import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from etgtools.cli import main as cli


def timed(function: Callable[..., Any], times_s: list[float]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        started = time.perf_counter()
        result = function(*arguments, **options)
        times_s.append(time.perf_counter() - started)
        return result

    return call


def main(seconds_file: str, functions: str, *arguments: str) -> None:
    app, times_s = cli.app, {name: list[float]() for name in functions.split(",")}

    def watched_app(**options: Any) -> None:
        """Imports must wait until `main` has set the process up."""
        for name, own_s in times_s.items():
            module_name, _, attribute = name.rpartition(".")
            module = importlib.import_module(module_name)
            setattr(module, attribute, timed(getattr(module, attribute), own_s))
        app(**options)

    cli.app = watched_app
    try:
        cli.main(list(arguments))
    except SystemExit as end:
        if end.code:
            raise
    if missed := [name for name, own_s in times_s.items() if not own_s]:
        sys.exit(f"The command did not call {', '.join(missed)}.")
    Path(seconds_file).write_text(str(sum(map(sum, times_s.values()))), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
