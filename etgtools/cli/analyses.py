"""Commands that score fixations against masks, regions, tasks and each other."""

from pathlib import Path
from typing import Annotated

import typer

from etgtools.cli.options import OutputOption, OverwriteOption, SeedOption, Stated, option_groups
from etgtools.cli.outputs import write_results
from etgtools.files.kinds import refuse_replacing, table_with
from etgtools.files.writing import write_table
from gazemodel.errors import InputError

app = typer.Typer()

FixationsArgument = Annotated[
    list[Path], typer.Argument(metavar="FIXATIONS...", help="Tables of fixations, all on the same picture.")
]
FolderOption = Annotated[Path, typer.Option("--output", "-o", help="The folder for the tables and figures.")]
MarginOption = Annotated[
    float, typer.Option(min=0, help="Count a fixation within this many degrees of a region as inside it.")
]
FiguresOption = Annotated[bool, typer.Option(help="Draw figures, as PNG and PDF, beside the tables.")]
MASK = typer.Option(help="The text mask: white on black, at the picture's size.")
PANORAMA = typer.Option(help="The panorama or flat picture.")
REGIONS = typer.Option("--regions", help="The regions (AOIs): a LabelMe or COCO file, or a label image.")


@app.command()
@option_groups(stated=Stated)
def score(
    fixations: FixationsArgument,
    mask: Annotated[Path, MASK],
    output: OutputOption,
    stated: Stated,
    panorama: Annotated[Path | None, typer.Option(help="The picture that the mask belongs to.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure the share of fixations that fall on or near text (the hit rate)."""
    from etgtools.cli.inputs import open_location
    from etgtools.files.images import read_mask
    from gazemodel.scoring.relaxation import RelaxationMap, relaxation_curve

    refuse_replacing(output, table_with("level_pct", "area_pct"), overwrite, [*fixations, mask, panorama])
    place = open_location(panorama or mask, fixations, stated, mask=mask)
    curve = relaxation_curve(place.fixations, RelaxationMap(read_mask(mask, place.size_px), place.scene))
    write_table(output, curve)
    typer.echo(
        curve.loc[:, :"distance_deg"]
        .iloc[:, :-1]
        .to_string(index=False, float_format="{:.3f}".format, na_rep="")
    )
    if curve["unmapped"].any():
        typer.echo(
            'The columns "hit_rate_min" and "hit_rate_max" give the hit rate if all unmapped fixations '
            "missed, or all hit."
        )
    for note, levels in curve[curve["note"] != ""].groupby("note", sort=False)["level_pct"]:
        typer.echo(f"At {', '.join(map(str, levels))}%: {note}.")
    if not panorama:
        typer.echo(
            f"Without --panorama the mask is taken as the picture, {place.size_px[0]}x{place.size_px[1]} px."
        )


@app.command()
@option_groups(stated=Stated)
def compare(
    people: Annotated[Path, typer.Argument(metavar="PEOPLE", help="The participants' fixation table.")],
    others: Annotated[
        list[Path],
        typer.Argument(metavar="OTHERS...", help="A fixation table for each model or other group."),
    ],
    output: FolderOption,
    stated: Stated,
    panorama: Annotated[Path | None, PANORAMA] = None,
    mask: Annotated[Path | None, MASK] = None,
    first_fixations: Annotated[
        int,
        typer.Option(
            min=1, help="How many of a scanpath's fixations count for the true and false positive rates."
        ),
    ] = 10,
    radius_deg: Annotated[
        float,
        typer.Option(help="The radius that a fixation covers. Two fixations this close count as a match."),
    ] = 2,
    scanpath_fixations: Annotated[
        int, typer.Option(min=1, help="How many of a scanpath's fixations count for scanpath similarity.")
    ] = 100,
    partners: Annotated[
        int, typer.Option(min=1, help="How many other scanpaths each person's is compared with.")
    ] = 15,
    paired: Annotated[
        bool | None,
        typer.Option(
            help="Whether a participant's name means the same person in every table. By default it "
            "does, unless the name is only a number."
        ),
    ] = None,
    figures: FiguresOption = True,
    overwrite: OverwriteOption = False,
) -> None:
    """Compare the saccade amplitudes, scanpaths and hit rates of several fixation tables."""
    from etgtools.cli.inputs import open_location, read_at
    from gazemodel.scoring.comparison import ScanpathSettings, compare_location, summarise_comparison
    from gazemodel.scoring.relaxation import CHANCES, RelaxationMap, score_location, score_tables
    from gazemodel.scoring.statistics import WELCH
    from gazemodel.scoring.trials import PEOPLE

    if (image := panorama or mask) is None:
        raise InputError("no picture was given; give --panorama, --mask or both")
    settings = ScanpathSettings(first_fixations, radius_deg, scanpath_fixations, partners)
    place = open_location(image, [people, *others], stated, True, mask, read=False)
    names = [PEOPLE, *CHANCES, *(path.stem for path in others)]
    sources = {PEOPLE: read_at(place, [people], stated)}
    for number, path in enumerate(others, start=1):
        is_unique = names.count(path.stem) == 1
        name = path.stem if is_unique else f"{number}: {path.resolve().parent.name}/{path.stem}"
        sources[name] = read_at(place, [path], stated._replace(fixations_size=None))
    marked = place.mask()
    tables = summarise_comparison(
        [compare_location(sources, place.scene, marked, place.name, settings, paired)]
    )
    if marked is not None:
        tables |= score_tables(
            score_location(RelaxationMap(marked, place.scene), sources, place.name, paired)
        )
    tests = tables["amplitude_tests"].drop_duplicates("source")
    for name, test in tests.loc[tests["test"] != "", ["source", "test"]].to_numpy():
        apart = "not paired with the people; if they are the same individuals, give --paired"
        typer.echo(
            f"{name}: its participants are {apart if test == WELCH else 'paired with the people by name'}"
        )
    write_results(output, tables, figures, overwrite, inputs=[people, *others, panorama, mask])


@app.command()
@option_groups(stated=Stated)
def regions(
    fixations: FixationsArgument,
    region_file: Annotated[Path, REGIONS],
    panorama: Annotated[Path, PANORAMA],
    output: FolderOption,
    stated: Stated,
    margin_deg: MarginOption = 0,
    figures: FiguresOption = True,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure dwell time, visits, time to first fixation and transitions for regions (AOIs)."""
    from etgtools.cli.inputs import naming, open_location
    from gazemodel.scoring.regions import analyse_regions

    place = open_location(panorama, fixations, stated, margin_deg > 0, None, region_file)
    with naming(fixations[0]):
        tables = analyse_regions(place.fixations, place.regions, place.scene, margin_deg)
    drawn = {"region_overlay": place.region_map}
    write_results(output, tables, figures, overwrite, [*fixations, region_file, panorama], drawn)


@app.command()
@option_groups(stated=Stated)
def tasks(
    fixations: FixationsArgument,
    region_file: Annotated[Path, REGIONS],
    panorama: Annotated[Path, PANORAMA],
    output: FolderOption,
    stated: Stated,
    margin_deg: MarginOption = 0,
    figures: FiguresOption = True,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Test how the task changes fixation durations and the regions looked at."""
    from etgtools.cli.inputs import naming, open_location
    from gazemodel.scoring.regions import analyse_regions
    from gazemodel.scoring.tasks import analyse_tasks

    place = open_location(panorama, fixations, stated, margin_deg > 0, None, region_file)
    if "task" not in place.fixations:
        raise InputError(f'{fixations[0]}: there is no column "task"; add one that names each row\'s task')
    with naming(fixations[0]):
        found = analyse_regions(place.fixations, place.regions, place.scene, margin_deg)
    tables = analyse_tasks(place.fixations, found["region_metrics"], seed) | {
        "region_fixations": found["region_fixations"]
    }
    write_results(output, tables, figures, overwrite, [*fixations, region_file, panorama])


@app.command()
@option_groups(stated=Stated)
def search(
    fixations: FixationsArgument,
    region_file: Annotated[Path, REGIONS],
    panorama: Annotated[Path, PANORAMA],
    output: FolderOption,
    stated: Stated,
    trials: Annotated[Path | None, typer.Option(help="A table of each trial's target and times.")] = None,
    target: Annotated[str | None, typer.Option(help="The region searched for in every trial.")] = None,
    margin_deg: MarginOption = 0,
    max_reaction_ms: Annotated[
        float | None, typer.Option(min=1, help="A search that takes longer counts as not finished.")
    ] = None,
    skip_first_trial: Annotated[bool, typer.Option(help="Leave out each participant's first trial.")] = False,
    figures: FiguresOption = True,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure the time to fixate a search target and to respond, and compare conditions."""
    from etgtools.cli.inputs import naming, open_location
    from etgtools.files.trials import read_trials
    from gazemodel.scoring.search import SearchSettings, analyse_search, search_trials

    settings = SearchSettings(margin_deg, max_reaction_ms, skip_first_trial)
    place = open_location(panorama, fixations, stated, margin_deg > 0, None, region_file)
    table = place.fixations.assign(target=target) if target else place.fixations
    declared = read_trials(trials, stated.location, target) if trials else None
    with naming(trials or fixations[0]):
        found = search_trials(table, declared, place.regions, place.scene, settings)
        if found.empty:
            raise InputError("no trial has a target; give --target, or --trials")
        tables = analyse_search(found, settings)
    for reason, count in tables["search_trials"]["excluded"].value_counts().items():
        typer.echo(f"Trials excluded, {reason}: {count}" if reason else f"Trials kept: {count}")
    if late := tables["search_trials"].eval("excluded == '' and not found").sum():
        typer.echo(f"Of those kept, {late} ended before the target was found; their times count as censored.")
    write_results(output, tables, figures, overwrite, [*fixations, region_file, panorama, trials])
