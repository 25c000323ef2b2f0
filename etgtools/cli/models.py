"""Commands that learn a gaze model and simulate observers."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from etgtools.cli.analyses import FixationsArgument
from etgtools.cli.maps import ImageArgument, TextModelOption
from etgtools.cli.options import (
    OutputOption,
    OverwriteOption,
    SeedOption,
    Stated,
    geometry,
    option_groups,
    progress_bar,
)
from etgtools.cli.outputs import check_figure_name
from etgtools.files.kinds import is_drawing, is_model, refuse_replacing, table_with
from etgtools.files.writing import write_table
from gazemodel.fixations import SIZE_COLUMNS

if TYPE_CHECKING:
    from gazemodel.learning import GazeModel
    from gazemodel.simulation import SimulationSettings

app = typer.Typer()

ModelOption = Annotated[Path | None, typer.Option(help="A model file from `etg learn` or `etg fit`.")]
MaskOption = Annotated[
    Path | None,
    typer.Option(
        help="The text mask. A model that is given it knows where the text is (an oracle). By default text "
        "is detected."
    ),
]
TaskOption = Annotated[Literal["search", "free"], typer.Option(help="Search for text, or view freely.")]
WithoutOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="LEVEL",
        help="Switch off one level of the model: foveation, saliency, objects, proto-objects, value, "
        "reward, feeding or inhibition.",
    ),
]
PresetOption = Annotated[
    Literal["default", "thesis"],
    typer.Option(
        help="With thesis, observers always take the best of 100 candidate saccades, and no longer keep to "
        "the learned amplitudes and directions."
    ),
]
StartOption = Annotated[
    tuple[float, float] | None,
    typer.Option(
        metavar="X Y",
        help="The pixel at which gaze starts. By default it is the centre, or a random heading on a 360 "
        "degree panorama.",
    ),
]
WholeViewOption = Annotated[
    bool,
    typer.Option(
        "--whole-view", help="Let observers see the whole panorama at once, not only 60x46 degrees."
    ),
]


def _settings(
    without: WithoutOption = None, whole_view: WholeViewOption = False, preset: PresetOption = "default"
) -> "SimulationSettings":
    from gazemodel.simulation.settings import CAMERA_VIEW_DEG, PRESETS

    levels = tuple(level.lower() for level in without or [])
    return replace(PRESETS[preset], without=levels, view_deg=None if whole_view else CAMERA_VIEW_DEG)


@app.command()
@option_groups(stated=Stated)
def learn(
    fixations: FixationsArgument,
    output: OutputOption,
    stated: Stated,
    panorama: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PICTURE", help="The picture that the fixations are on. Leave it out for a walk."
        ),
    ] = None,
    generic: Annotated[
        Path | None,
        typer.Option(
            help="A model of other locations. Its saccade directions help where your data are sparse."
        ),
    ] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Learn the amplitudes and directions of short and long saccades."""
    from etgtools.cli.inputs import naming, open_location
    from etgtools.cli.model_files import walked_fixations
    from etgtools.files.models import read_model, write_model
    from gazemodel.learning import learn_model

    refuse_replacing(output, is_model, overwrite, [*fixations, *(panorama or ()), generic])
    elsewhere = read_model(generic) if generic else None
    if panorama and len(panorama) == 1:
        place = open_location(panorama[0], fixations, stated, needs_degrees=True)
        table, scene, scenes = place.fixations, place.scene, {place.picture: place.scene}
    else:
        table, scene, scenes = walked_fixations(fixations, stated), None, None
    with naming(fixations[0]):
        model = learn_model(table, scene, elsewhere)
    write_model(output, model, scenes)
    _describe(output, model)


@app.command()
@option_groups(stated=Stated)
def fit(
    fixations: Annotated[list[Path], typer.Argument(metavar="FIXATIONS...", help="Tables of the fixations.")],
    panorama: Annotated[
        Path, typer.Option(help="The picture, or a folder of pictures that are named after the locations.")
    ],
    output: OutputOption,
    stated: Stated,
    mask: Annotated[
        Path | None,
        typer.Option(help="The text mask, or a folder of masks that are named after the locations."),
    ] = None,
    text_model: TextModelOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Fit a model of what attracts fixations and how long they last (the fitted variant)."""
    from etgtools.cli.inputs import naming
    from etgtools.cli.model_files import find_locations, prepared
    from etgtools.files.models import write_model
    from gazemodel.simulation import ViewedScene, fit_model

    found = find_locations(fixations, panorama, mask, stated)
    pictures = [file for one in found for file in (one.picture, one.mask_file)]
    refuse_replacing(output, is_model, overwrite, [*fixations, text_model, *pictures])
    locations: list[ViewedScene] = []
    with progress_bar("Fitting") as show:
        for place in found:
            seen = prepared(place, text_model, always_detect=True)
            locations.append(ViewedScene(place.picture.stem, seen, place.fixations))
            show(len(locations) / len(found) / 2)
        with naming(fixations[0]):
            model = fit_model(locations, seed=seed)
    write_model(output, model, None if panorama.is_dir() else {panorama: locations[0].prepared.scene})
    _describe(output, model)
    typer.echo(f"  fitted with text from the {' and the '.join(model.fitted)}")


@app.command()
@option_groups(settings=_settings, stated=geometry)
def simulate(
    image: ImageArgument,
    output: OutputOption,
    settings: "SimulationSettings",
    stated: Stated,
    model: ModelOption = None,
    mask: MaskOption = None,
    task: TaskOption = "free",
    observers: Annotated[
        int, typer.Option("--observers", "-n", min=1, help="The number of observers to simulate.")
    ] = 14,
    fixations: Annotated[
        int, typer.Option(min=1, help="The number of fixations that each observer makes.")
    ] = 30,
    variant: Annotated[
        Literal["thesis", "fitted", "itti-koch"] | None,
        typer.Option(
            help="The kind of observer. The default is fitted for a model from `etg fit`, or for free "
            "viewing without a model. Otherwise it is thesis (Clavelli 2014)."
        ),
    ] = None,
    start: StartOption = None,
    text_model: TextModelOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Simulate observers on a picture, and write their fixations."""
    from etgtools.cli.inputs import naming
    from etgtools.cli.model_files import modelled_location, prepared
    from etgtools.files.models import read_model
    from gazemodel.simulation import simulator

    refuse_replacing(
        output, table_with("location", *SIZE_COLUMNS), overwrite, [image, model, mask, text_model]
    )
    simulator.check_counts(observers, fixations)
    parameters, variant = simulator.chosen_model(
        read_model(model) if model else None, task, variant, settings
    )
    seen = prepared(modelled_location(image, mask, model, stated), text_model)
    with naming(model or image), progress_bar("Simulating") as show:
        table = simulator.simulate(
            seen, parameters, observers, fixations, task, seed, variant, None, start, settings, show
        )
    table.insert(0, "location", image.stem)
    table[SIZE_COLUMNS] = seen.scene.width_px, seen.scene.height_px
    write_table(output, table, decimals=2)
    fed = "given the true mask (an oracle)" if mask else "using the text detector"
    by = {
        "thesis": f"the thesis's model, task {task}, {fed}",
        "fitted": f"the fitted variant, with the task of the people it was fitted to, {fed}",
        "itti-koch": "the Itti-Koch control, which gives every observer the same scanpath",
    }
    typer.echo(f"{output}: {observers} observers of {fixations} fixations by {by[variant]}")


@app.command()
@option_groups(stated=Stated)
def likelihood(
    image: ImageArgument,
    fixations: FixationsArgument,
    output: OutputOption,
    stated: Stated,
    model: Annotated[
        Path | None,
        typer.Option(help="A model file from `etg fit`. By default, the built-in model of free viewing."),
    ] = None,
    mask: MaskOption = None,
    text_model: TextModelOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure how well a fitted model predicts each fixation, in bits over uniform chance."""
    from etgtools.cli.inputs import naming, open_location, with_scene_file
    from etgtools.cli.model_files import prepared, stated_or_learned
    from etgtools.files.models import read_model
    from gazemodel.learning import scanpath_numbers
    from gazemodel.simulation import density, simulator

    refuse_replacing(
        output, table_with("pano_x", "bits"), overwrite, [image, *fixations, model, mask, text_model]
    )
    parameters = read_model(model) if model else simulator.free_viewing_model()
    with naming(model or image):
        simulator.preferences_for(parameters, "mask" if mask else "detector")
    if not with_scene_file(fixations, stated.location):
        stated = stated_or_learned(stated, image, model)
    place = open_location(image, fixations, stated, True, mask)
    with naming(model or image), progress_bar("Predicting") as show:
        table = density.likelihood(prepared(place, text_model), place.fixations, parameters, None, show)
    write_table(output, table, decimals=4)
    scored = table[table["bits"].notna()]
    later = scored["bits"][scored.assign(scanpath=scanpath_numbers(scored))["scanpath"].duplicated()]
    fed = "the true mask (an oracle)" if mask else "the text detector"
    typer.echo(f"{output}: {len(scored):,} fixations, predicted with {fed}")
    if len(later):
        typer.echo(f"  those after the first of a scanpath earn {later.mean():.2f} bits each over uniform")


@app.command()
@option_groups(settings=_settings, stated=geometry)
def draw_step(
    image: ImageArgument,
    output: OutputOption,
    settings: "SimulationSettings",
    stated: Stated,
    model: ModelOption = None,
    mask: MaskOption = None,
    task: TaskOption = "search",
    step: Annotated[int, typer.Option(min=1, max=1000, help="The number of the saccade to draw.")] = 1,
    start: StartOption = None,
    text_model: TextModelOption = None,
    seed: SeedOption = 0,
    overwrite: OverwriteOption = False,
) -> None:
    """Draw how Clavelli's model chooses one saccade."""
    from etgtools.cli.model_files import modelled_location, prepared
    from etgtools.files.models import read_model
    from etgtools.plots.model_step import step_figure
    from etgtools.plots.style import save_figure
    from gazemodel.simulation import trace_step

    refuse_replacing(output, is_drawing, overwrite, [image, model, mask, text_model])
    check_figure_name(output)
    parameters = read_model(model) if model else None
    place = modelled_location(image, mask, model, stated)
    trace = trace_step(prepared(place, text_model), parameters, task, step, seed, start, settings)
    save_figure(step_figure(place.image(4000), trace), output)
    typer.echo(f"{output}: step {step}")


def _describe(output: Path, model: "GazeModel") -> None:
    typer.echo(
        f"{output}: {model.short.saccade_count:,} short saccades and {model.long.saccade_count:,} long ones"
    )
    for state, name, value, low, high in model.parameters().to_numpy():
        interval = f" [{low:.2f}, {high:.2f}]" if model.intervals else ""
        typer.echo(f"  {state:5} {name:16} {value:6.2f}{interval}")
    typer.echo(
        "Brackets hold 95% intervals over participants."
        if model.intervals
        else 'There are no intervals, since they need 3 or more names in the column "participant".'
    )
    if not model.two_kinds:
        typer.echo(
            "These data do not show two kinds of saccade. The two distributions describe the "
            "amplitudes together, but the split between them is arbitrary."
        )
