"""Time every `etg` command and its Python function, and the peers, and print the tables in Markdown.

    python -m benchmarks [NAME...] [--inputs FOLDER]

Run it from the checkout, on an idle machine. The first run makes the inputs and installs the peers.
"""

import argparse
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from subprocess import CalledProcessError

import psutil

from benchmarks.speed import commands, peers
from benchmarks.speed.inputs import DESCRIPTION, make_inputs


def hardware() -> str:
    described = Path("/proc/cpuinfo")
    model = described.exists() and re.search(r"model name\s*: (.*)", described.read_text("utf-8"))
    return (
        f"Measured on {model[1] if model else platform.processor()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB; "
        f"{platform.system()}, Python {platform.python_version()}."
    )


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 3}f}"
    return f"{value:,}" if isinstance(value, int) else str(value or "")


def print_table(title: str, notes: str, rows: Iterable[dict[str, object]]) -> None:
    """Each row is printed as soon as it is measured."""
    for number, row in enumerate(rows):
        if not number:
            rules = ["---:" if name.endswith((")", "fast")) else "---" for name in row]
            print(f"\n### {title}\n\n{notes}\n\n| {' | '.join(row)} |\n| {' | '.join(rules)} |")
        print(f"| {' | '.join(map(cell, row.values()))} |", flush=True)


def main() -> None:
    sizes = list(commands.LONGEST)
    names = [case.command for case in commands.cases(Path(), Path(), sizes)]
    names = list(dict.fromkeys(["help", *names, *(match.name for match in peers.MATCHES)]))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"all, or some of: {', '.join(names)}")
    parser.add_argument("--inputs", type=Path, default=Path("benchmarks/inputs"), help="where they are kept")
    parser.add_argument("--size", choices=sizes, help="time the commands on this size alone")
    parser.add_argument("--peer-limit-s", type=float, default=12, help="when to stop a peer (%(default)s)")
    asked = parser.parse_args()
    if unknown := set(asked.names) - set(names):
        parser.error(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(names)}")
    wanted, inputs = asked.names or names, asked.inputs.resolve()
    make_inputs(inputs)
    print(f"{hardware()}\n\n{DESCRIPTION}")
    with tempfile.TemporaryDirectory(dir=inputs) as folder:
        scratch = Path(folder)
        cases = commands.cases(inputs, scratch, [asked.size] if asked.size else sizes)
        rows = commands.time_commands([case for case in cases if case.command in wanted], inputs, scratch)
        print_table(
            "Commands", commands.NOTES, chain([commands.time_help()] if "help" in wanted else [], rows)
        )
        matches = [match for match in peers.MATCHES if match.name in wanted]
        print_table("Peers", peers.NOTES, peers.time_peers(matches, inputs, scratch, asked.peer_limit_s))


if __name__ == "__main__":
    try:
        main()
    except CalledProcessError as error:
        sys.exit(f"Failed: {' '.join(map(str, error.cmd))}")
