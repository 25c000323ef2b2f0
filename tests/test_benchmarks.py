import pkgutil
from pathlib import Path

import typer

from benchmarks.speed.commands import cases
from etgtools.cli.main import app


def test_every_command_is_timed_with_options_and_functions_that_exist():
    commands, timed = typer.main.get_command(app).commands, cases(Path(), Path(), ["small", "large"])
    assert {case.command for case in timed} == set(commands)
    for case in timed:
        commands[case.command].make_context(case.command, [str(word) for word in case.arguments])
        assert all(callable(pkgutil.resolve_name(name)) for name in case.functions.split(","))
