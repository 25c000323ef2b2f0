"""Tell each kind of output by its content, so that a command replaces nothing else."""

from collections.abc import Callable, Iterable
from pathlib import Path

from etgtools.files.writing import refuse_overwriting
from gazemodel.errors import InputError

Kind = Callable[[bytes], bool]
SIGNATURE = "Drawn by etgtools"  # In the metadata of figures and rendered videos.
DRAFT_NOTE = "Drafted by etg detect-text"  # In the metadata of a mask.
END_BYTES = 1 << 20


def table_with(*columns: str, share: float = 1.0) -> Kind:
    """A table of ours whose first line has this `share` of these columns."""

    def fits(content: bytes) -> bool:
        found = content.partition(b"\n")[0].decode(errors="replace").strip().split(",")
        return len(set(columns) & set(found)) >= share * len(set(columns))

    return fits


def is_model(content: bytes) -> bool:
    return all(key in content for key in (b'"format_version"', b'"threshold_deg"'))


def is_drawing(content: bytes) -> bool:
    return SIGNATURE.encode() in content


def is_drafted_mask(path: Path) -> bool:
    with path.open("rb") as file:
        return DRAFT_NOTE.encode() in file.read(END_BYTES)


def refuse_replacing(
    output: Path | None, kind: Kind, overwrite: bool, inputs: Iterable[Path | None] = ()
) -> None:
    """Stop unless `output` is new or of this kind. With `overwrite`, only the `inputs` are spared."""
    if output is None:
        return
    refuse_overwriting(output, *inputs)
    if overwrite or not output.is_file() or not (size := output.stat().st_size):
        return
    with output.open("rb") as file:
        start = file.read(END_BYTES)
        file.seek(max(file.tell(), size - END_BYTES))  # PDF and MP4 keep their metadata at the end.
        if not kind(start + file.read()):
            raise InputError(
                f"{output}: it exists, and is not an earlier result of this command; choose another name, "
                "or use `overwrite`"
            )
