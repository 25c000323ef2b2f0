"""The one look of every figure: print-sized, and safe for colour-blind readers."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager
from matplotlib.rcsetup import cycler

from etgtools.files.images import write_png_quickly
from etgtools.files.kinds import SIGNATURE
from etgtools.files.writing import replacing
from gazemodel.arrays import Array

# Okabe and Ito's palette.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#F0E442")
MARKERS = "os^Dv<>P"
PAGE_WIDTH_IN = 7.0
DPI = 200
POINTS_PER_IN = 72
RANDOM_PDF_ID = re.compile(rb"/ID\s*\[.*?\]")  # Without it, the same figure is the same file.
# Every PDF reads the whole of its font to embed a part: with all of DejaVu that took a sixth of a report.
LATIN_FONT = FontEntry(fname=str(Path(__file__).parent / "fonts/DejaVuSans-Latin.ttf"), name="DejaVu Latin")
fontManager.ttflist.append(LATIN_FONT)
# Where Matplotlib's own font lacks the letters of a name, these systems' fonts fill in.
WIDE_FONTS = {
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Arial Unicode MS",
    "Noto Sans CJK JP",
    "Droid Sans Fallback",
}
SIGNED: dict[str, dict[str, Any]] = {
    **{suffix: {"metadata": {"Creator": SIGNATURE}} for suffix in (".png", ".pdf", ".svg")},
    **{suffix: {"pil_kwargs": {"comment": SIGNATURE}} for suffix in (".jpg", ".jpeg")},
}
STYLE: Any = {
    "font.family": [LATIN_FONT.name, "DejaVu Sans", *sorted(WIDE_FONTS & set(fontManager.get_font_names()))],
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titley": 1.0,  # Nothing stands above the axes, and looking for it is slow.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.frameon": False,
    "image.cmap": "viridis",
    "pdf.fonttype": 42,
    "savefig.dpi": DPI,
    "text.parse_math": False,  # A dollar sign in a user's name stays a dollar sign.
}


class NotebookFigure(Figure):
    """A notebook shows it without pyplot."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        with matplotlib.rc_context(STYLE), io.BytesIO() as content:
            self.savefig(content, format="png")
            return content.getvalue(), {"width": round(120 * self.get_figwidth())}


@contextmanager
def styled_figure(height_in: float, width_in: float = PAGE_WIDTH_IN) -> Iterator[Figure]:
    """Yield a figure to draw on inside the block. It needs no pyplot and no screen."""
    with matplotlib.rc_context(STYLE):
        yield NotebookFigure(figsize=(width_in, height_in), dpi=DPI, layout="constrained")


def save_figure(figure: Figure, path: Path | str) -> None:
    """Save a figure in the format that the suffix names: PDF, SVG, PNG or JPEG.

    >>> save_figure(results.plot(), "hit_rates.pdf")
    """
    with matplotlib.rc_context(STYLE), replacing(path) as draft:
        figure.savefig(draft, **SIGNED.get(draft.suffix.lower(), {}))


def save_for_print(figure: Figure, folder: Path, name: str) -> Array:
    """Save `NAME.pdf`, and `NAME.png` from it; return its RGB pixels."""
    import pypdfium2  # It packs a PDF and turns it into pixels several times as fast as Matplotlib.

    with closing(pypdfium2.PdfDocument(_unpacked_pdf(figure))) as document:
        document.save(packed := io.BytesIO())
        # Sizes are rounded up, so a hair less keeps 7 inches at 1400 px.
        picture = document[0].render(DPI / POINTS_PER_IN * (1 - 1e-6), rev_byteorder=True).to_numpy().copy()
    body, mark, trailer = packed.getvalue().rpartition(b"trailer")
    with replacing(folder / f"{name}.pdf") as draft:
        draft.write_bytes(body + mark + RANDOM_PDF_ID.sub(b"", trailer))
    write_png_quickly(folder / f"{name}.png", picture, DPI, SIGNATURE)
    return picture


class _MeasuringCanvas(FigureCanvasAgg):
    """Lays figures out with one renderer, which remembers the size of each text."""

    _measurer = RendererAgg(1, 1, DPI)

    def get_renderer(self) -> RendererAgg:
        return self._measurer


def _unpacked_pdf(figure: Figure) -> bytes:
    with matplotlib.rc_context(STYLE | {"pdf.compression": 0}), warnings.catch_warnings():
        # A letter that no font has shows as a box; a warning for each would bury the run's own messages.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        _MeasuringCanvas(figure)
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            if not axis.get_label_text():  # Placing even an empty label measures every tick label again.
                axis.set_label_coords(0.5, 0.5)
        if layout := figure.get_layout_engine():  # Left to `savefig`, it would cost a drawing of its own.
            layout.execute(figure)
        figure.set_layout_engine(None)
        FigureCanvasAgg(figure)
        content = io.BytesIO()
        figure.savefig(content, format="pdf", metadata={"CreationDate": None, "Creator": SIGNATURE})
    return content.getvalue()


def shortened(name: str, width: int = 34) -> str:
    """A name that fits a label. Both ends are kept, since names often differ only in their last letters."""
    return name if len(name) <= width else f"{name[: width // 2]}…{name[1 - width // 2 :]}"
