"""Commands that set up, check and run a study."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from etgtools.cli.options import ProjectionOption, WidthDegOption, progress_bar, with_flags

if TYPE_CHECKING:
    from etgtools.study import Study

app = typer.Typer()
MAX_JOBS = 512

StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="A folder with a study.toml.")]


@app.command()
def run(
    folder: StudyArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The folder of the results. By default it is STUDY/results."),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs",
            "-j",
            min=1,
            max=MAX_JOBS,
            help="The number of workers. By default there is one for each core.",
        ),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="A random seed to use in place of the one in study.toml.")
    ] = None,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Run a whole study, from the recordings to the report. Only what has changed is redone."""
    from etgtools.study import load_study, run_study

    study = load_study(folder, seed=seed, projection=projection, width_deg=width_deg)
    try:
        outcome = run_study(study, output, jobs, scheduler, progress_bar)
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished work is kept; run again to resume.", err=True)
        raise typer.Exit(130) from None
    for problem in reversed(outcome.problems):
        typer.echo(with_flags(str(problem)), err=True)
    typer.echo("\n".join(outcome.summary))
    if outcome.errors:
        raise typer.Exit(1)


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the study's files are.")],
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Pair the videos, gaze exports, panoramas and masks in a folder, and write its study.toml."""
    from etgtools.study import init_study

    study, problems = init_study(folder, projection, width_deg)
    for problem in problems:
        typer.echo(str(problem), err=True)
    typer.echo(
        f"Wrote {study.file} ({_contents(study)}). Read it through, then use `etg check` and `etg run`."
    )


@app.command()
def check(folder: StudyArgument) -> None:
    """List every problem in a study at once, without running it."""
    from etgtools.study import check_study, load_study

    problems = check_study(folder, progress_bar)
    for problem in problems:
        typer.echo(str(problem))
    if errors := sum(problem.severity == "error" for problem in problems):
        typer.echo(f"{errors} error{'s' * (errors != 1)} to fix.")
        raise typer.Exit(1)
    typer.echo(f"No errors ({_contents(load_study(folder))}): ready for `etg run`.")


@app.command()
def export(
    folder: StudyArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The folder to write. By default it is STUDY/anonymous."),
    ] = None,
    anonymous: Annotated[
        bool,
        typer.Option(
            "--anonymous", help="Replace names with pseudonyms. This is always done, even without the option."
        ),
    ] = True,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Share this column of the participants sheet too."),
    ] = None,
    results: Annotated[
        Path | None, typer.Option(help="The folder of the results. By default it is STUDY/results.")
    ] = None,
) -> None:
    """Write the tables, report and BIDS data set for sharing, with pseudonyms in place of names."""
    from etgtools.study import export_study

    shared = export_study(folder, output or folder / "anonymous", keep or (), results)
    typer.echo("\n".join(shared.notes))
    typer.echo(f"Share {shared.folder}. Keep {shared.key} to yourself: it links the pseudonyms to the names.")


def _contents(study: "Study") -> str:
    masks = sum(location.mask is not None for location in study.locations.values())
    return (
        f"recordings: {len(study.wanted_recordings)}, fixation tables: {len(study.fixation_tables)}, "
        f"locations: {len(study.locations)}, masks: {masks}"
    )
