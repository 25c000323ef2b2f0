"""Draw the pictures of the manual from the results of the sample studies.

etg run sample_data
etg run sample_data/walk
python -m benchmarks.manual_pictures sample_data docs/images
"""

import argparse
import io
import re
import shutil
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from benchmarks import readme_picture
from etgtools import load_results, run_study
from etgtools.plots.gaze import draw_scanpath
from etgtools.plots.model_step import step_figure
from etgtools.plots.style import COLOURS, styled_figure
from gazemodel.simulation import trace_step

WIDTH_PX = 1100
VARIANTS_PAGE = Path(__file__).parents[1] / "docs/variants.md"


def _save(path: Path, *parts: Path | Figure) -> None:
    """Stack the parts into one small JPEG."""
    images = []
    for part in parts:
        if isinstance(part, Figure):
            part.savefig(drawn := io.BytesIO(), format="png", dpi=200)
        image = Image.open(part if isinstance(part, Path) else drawn).convert("RGB")
        images.append(image.resize((WIDTH_PX, image.height * WIDTH_PX // image.width), Image.LANCZOS))
    stack, top_px = Image.new("RGB", (WIDTH_PX, sum(image.height for image in images))), 0
    for image in images:
        stack.paste(image, (0, top_px))
        top_px += image.height
    stack.save(path, quality=80, optimize=True)


def _walker(results: Path) -> Figure:
    places = load_results(results).locations
    with styled_figure(2) as figure:
        for axes, place in zip(figure.subplots(1, len(places)), places.values(), strict=True):
            axes.imshow(place.image())
            draw_scanpath(axes, place.fixations.query("participant == 'P01'"), place.scene, COLOURS[7])
            axes.collections[1].set(sizes=3 * axes.collections[1].get_sizes(), edgecolor="black")
            axes.set_title(f"P01 on {place.name}")
            axes.set_axis_off()
    return figure


def draw(sample: Path, folder: Path) -> None:
    figures, walk = sample / "results/figures", sample / "walk/results"
    readme_picture.draw(sample / "results", folder / "sample_study.jpg")
    _save(folder / "standing.jpg", figures / "heat_map_high_street.png", figures / "relaxation.png")
    _save(folder / "walk.jpg", _walker(walk), walk / "figures/picture_visits.png")
    _save(folder / "regions.jpg", figures / "region_dwell_1_high_street.png")
    _save(folder / "groups.jpg", figures / "group_heat_maps_group_high_street.png")

    with tempfile.TemporaryDirectory() as scratch:  # The variant is the one that the page defines.
        copy = Path(shutil.copytree(sample, Path(scratch, "sample")))
        variant = re.findall(r"```toml\n(.*?)```", VARIANTS_PAGE.read_text("utf-8"), re.DOTALL)[0]
        (copy / "study.toml").write_text(f"{(sample / 'study.toml').read_text('utf-8')}\n{variant}", "utf-8")
        run_study(copy, jobs=1)
        _save(folder / "variants.jpg", copy / "results/figures/relaxation.png")

    street = load_results(sample).locations["high_street"]
    steps = (trace_step(street.prepared, street.model, "search", n, 0, (2500, 1020)) for n in range(1, 100))
    flight = next(step for step in steps if not step.is_feeding)  # It shows the most patches.
    _save(folder / "model_step.jpg", step_figure(street.image(4000), flight))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sample", type=Path)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    draw(given.sample.resolve(), given.folder)
