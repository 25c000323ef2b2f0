"""Commands that score fixations against masks, regions, tasks and each other."""

from pathlib import Path
from typing import Annotated

import typer

from etgtools.cli.options import OutputOption, ProjectionOption, SeedOption, WidthDegOption

app = typer.Typer()

FixationsArgument = Annotated[
    list[Path], typer.Argument(metavar="FIXATIONS...", help="Tables of the fixations on one picture.")
]
FolderOption = Annotated[Path, typer.Option("--output", "-o", help="The folder for the tables and figures.")]
LocationOption = Annotated[str | None, typer.Option(help="Take this location from a table of several.")]
MarginOption = Annotated[float, typer.Option(min=0, help="Count fixations this near to a region as in it.")]
FiguresOption = Annotated[bool, typer.Option(help="Draw figures, as PNG and PDF, beside the tables.")]
MASK = typer.Option(help="The text, white on black, at the picture's size.")
PANORAMA = typer.Option(help="The panorama or flat picture.")
REGIONS = typer.Option("--regions", help="A label image, or a LabelMe or COCO file.")


@app.command()
def score(
    fixations: FixationsArgument,
    mask: Annotated[Path, MASK],
    output: OutputOption,
    panorama: Annotated[Path | None, typer.Option(help="The mask's picture, to check its size.")] = None,
    location: LocationOption = None,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Score fixations by how near to text they fall, at eight relaxation levels."""
    from etgtools.cli.analysis_files import Place
    from etgtools.files.writing import refuse_overwriting, write_table
    from gazemodel.scoring.relaxation import RelaxationMap, relaxation_curve

    refuse_overwriting(output, *fixations, mask, panorama)
    place = Place.of(panorama or mask, fixations, projection, width_deg, location)
    table = place.fixations(fixations, location)
    curve = relaxation_curve(table, RelaxationMap(place.mask(mask), place.scene))
    write_table(output, curve)
    typer.echo(curve.iloc[:, :4].to_string(index=False, float_format="{:.3f}".format, na_rep=""))
    for note, levels in curve[curve["note"] != ""].groupby("note", sort=False)["level_pct"]:
        typer.echo(f"At {', '.join(map(str, levels))}%: {note}.")
    if not (panorama or place.is_confirmed):
        reach = table[["pano_x", "pano_y"]].max().to_numpy() / place.size_px
        if reach.max() < 0.75:
            typer.echo(
                f"{mask}: no fixation reaches its right or bottom quarter, so it may be larger than their "
                "picture; give --panorama to check its size."
            )


@app.command()
def compare(
    people: Annotated[Path, typer.Argument(metavar="PEOPLE", help="The fixations to compare with.")],
    others: Annotated[
        list[Path], typer.Argument(metavar="OTHERS...", help="The fixations of each model or other group.")
    ],
    output: FolderOption,
    panorama: Annotated[Path | None, PANORAMA] = None,
    mask: Annotated[Path | None, MASK] = None,
    first_fixations: Annotated[int, typer.Option(min=1, help="How many count towards TPR and FPR.")] = 10,
    radius_deg: Annotated[float, typer.Option(help="What a fixation covers, and when two match.")] = 2,
    scanpath_fixations: Annotated[int, typer.Option(min=1, help="How many of a scanpath to align.")] = 100,
    partners: Annotated[
        int, typer.Option(min=1, help="How many scanpaths to align each person's with.")
    ] = 15,
    location: LocationOption = None,
    figures: FiguresOption = True,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Compare fixation tables: saccade amplitudes, scanpath similarity and, with a mask, text found."""
    from etgtools.cli.analysis_files import Place
    from etgtools.cli.results import write_results
    from gazemodel.errors import InputError
    from gazemodel.scoring.comparison import ScanpathSettings, compare_location, summarise_comparison
    from gazemodel.scoring.relaxation import HORIZON_CHANCE, UNIFORM_CHANCE, RelaxationMap, score_sources
    from gazemodel.scoring.trials import PEOPLE

    if (image := panorama or mask) is None:
        raise InputError("the picture is unknown; give --panorama, --mask or both")
    settings = ScanpathSettings(first_fixations, radius_deg, scanpath_fixations, partners)
    place = Place.of(image, [people, *others], projection, width_deg, location, needs_degrees=True)
    names = [PEOPLE, HORIZON_CHANCE, UNIFORM_CHANCE, *(path.stem for path in others)]
    sources = {PEOPLE: place.fixations([people], location)}
    for number, path in enumerate(others, start=1):
        name = (
            path.stem
            if names.count(path.stem) == 1
            else f"{number}: {path.resolve().parent.name}/{path.stem}"
        )
        sources[name] = place.fixations([path], location)
    marked, where = place.mask(mask) if mask else None, location or image.stem
    tables = summarise_comparison([compare_location(sources, place.scene, marked, where, settings)])
    if marked is not None:
        tables["scores"] = score_sources({where: (RelaxationMap(marked, place.scene), sources)})
    write_results(output, tables, figures, inputs=[people, *others, panorama, mask])


@app.command()
def regions(
    fixations: FixationsArgument,
    region_file: Annotated[Path, REGIONS],
    panorama: Annotated[Path, PANORAMA],
    output: FolderOption,
    margin_deg: MarginOption = 0,
    location: LocationOption = None,
    figures: FiguresOption = True,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Measure dwell time, visits, time to first fixation and transitions for regions."""
    from etgtools.cli.analysis_files import Place, naming
    from etgtools.cli.results import write_results
    from gazemodel.scoring.regions import analyse_regions

    place = Place.of(panorama, fixations, projection, width_deg, location, needs_degrees=margin_deg > 0)
    table, shapes = place.fixations(fixations, location), place.regions(region_file)
    with naming(fixations[0]):
        tables = analyse_regions(table, shapes, place.scene, margin_deg)
    drawn = {"region_overlay": lambda: place.region_figure(shapes)}
    write_results(output, tables, figures, [*fixations, region_file, panorama], drawn)


@app.command()
def tasks(
    fixations: FixationsArgument,
    region_file: Annotated[Path, REGIONS],
    panorama: Annotated[Path, PANORAMA],
    output: FolderOption,
    margin_deg: MarginOption = 0,
    location: LocationOption = None,
    figures: FiguresOption = True,
    seed: SeedOption = 0,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Test how the task changes fixation durations and the regions looked at."""
    from etgtools.cli.analysis_files import Place, naming
    from etgtools.cli.results import write_results
    from gazemodel.errors import InputError
    from gazemodel.scoring.regions import analyse_regions
    from gazemodel.scoring.tasks import analyse_tasks

    place = Place.of(panorama, fixations, projection, width_deg, location, needs_degrees=margin_deg > 0)
    table = place.fixations(fixations, location)
    if "task" not in table:
        raise InputError(f"{fixations[0]}: there is no column `task`; add one that names each row's task")
    shapes = place.regions(region_file)
    with naming(fixations[0]):
        found = analyse_regions(table, shapes, place.scene, margin_deg)
    tables = analyse_tasks(table, found["region_metrics"], seed) | {
        "region_fixations": found["region_fixations"]
    }
    write_results(output, tables, figures, [*fixations, region_file, panorama])


@app.command()
def search(
    fixations: FixationsArgument,
    region_file: Annotated[Path, REGIONS],
    panorama: Annotated[Path, PANORAMA],
    output: FolderOption,
    trials: Annotated[Path | None, typer.Option(help="A table of each trial's target and times.")] = None,
    target: Annotated[str | None, typer.Option(help="The region searched for in every trial.")] = None,
    margin_deg: MarginOption = 0,
    max_reaction_ms: Annotated[float | None, typer.Option(min=1, help="Leave out slower trials.")] = None,
    skip_first_trial: Annotated[bool, typer.Option(help="Leave out each participant's first.")] = False,
    location: LocationOption = None,
    figures: FiguresOption = True,
    projection: ProjectionOption = None,
    width_deg: WidthDegOption = None,
) -> None:
    """Split search times at the first fixation on the target, and compare conditions."""
    from etgtools.cli.analysis_files import Place, naming
    from etgtools.cli.results import write_results
    from etgtools.files.places import read_trials
    from gazemodel.errors import InputError
    from gazemodel.scoring.search import SearchSettings, analyse_search, search_trials

    settings = SearchSettings(margin_deg, max_reaction_ms, skip_first_trial)
    place = Place.of(panorama, fixations, projection, width_deg, location, needs_degrees=margin_deg > 0)
    table, shapes = place.fixations(fixations, location), place.regions(region_file)
    declared = read_trials(trials, location, target) if trials else None
    with naming(trials or fixations[0]):
        found = search_trials(
            table.assign(target=target) if target else table, declared, shapes, place.scene, settings
        )
        if found.empty:
            raise InputError("no trial has a target; give --target, or --trials")
        tables = analyse_search(found, settings)
    for reason, count in tables["search_trials"]["excluded"].value_counts().items():
        typer.echo(f"Trials excluded, {reason}: {count}" if reason else f"Trials kept: {count}")
    write_results(output, tables, figures, [*fixations, region_file, panorama, trials])
