"""Digests of our own code, so that a cached result lasts until the code that made it changes."""

import hashlib
import platform
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGES = ("etgtools", "gazemodel")
# Those that can change a result, by the name under which they are imported.
LIBRARIES = {name: name for name in ("av", "matplotlib", "numpy", "pandas", "pypdfium2", "scipy")}
LIBRARIES |= {"cv2": "opencv-contrib-python-headless", "PIL": "pillow"}
# Patterns find the imports of formatted code many times as fast as parsing it does.
IMPORT = re.compile(r"\n *(?:from (\S+) )?import (\([^)]*\)|.*)")
IMPORTED_NAME = re.compile(r"#.*|([\w.*]+)(?: as \w+)?")
# Methods that only show a result. What they import cannot change it.
VIEW = re.compile(r"\n( +)def (?:plot|_repr_html_)\(.*(?:\n+\1[ )].*)*")


def files_under(path: Path) -> list[Path]:
    """A folder's files, hidden ones aside, or else the path itself."""
    if not path.is_dir():
        return [path]
    found = (file for file in path.rglob("*") if file.is_file())
    return sorted(f for f in found if not any(p.startswith((".", "__py")) for p in f.relative_to(path).parts))


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in sorted(LIBRARIES.values())} | {
        "python": platform.python_version()
    }


@cache
def code_digest(module: str | None = None) -> str:
    """Changes with a module, all that it imports and their data files; without a module, with any file."""
    if module is None:
        return _digest([file for name in PACKAGES for file in files_under(ROOT / name)], versions())
    names, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in names:
            names.add(name)
            waiting += _imports(name)
    sources = {file for name in names if (file := _source(name))}
    data = {file for source in sources for file in _data_files(source.parent)}
    libraries = {LIBRARIES.get(name.partition(".")[0], "python") for name in names}
    return _digest(sorted(sources | data), sorted(libraries))


def _digest(files: list[Path], libraries: Iterable[str]) -> str:
    digest = hashlib.sha256(repr([(name, versions()[name]) for name in libraries]).encode())
    for file in files:
        digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()


@cache
def _source(module: str) -> Path | None:
    path = ROOT.joinpath(*module.split("."))
    candidates = (path.with_suffix(".py"), path / "__init__.py") if module.startswith(PACKAGES) else ()
    return next((file for file in candidates if file.is_file()), None)


@cache
def _data_files(package: Path) -> list[Path]:
    """Templates, fonts and weights, in the package's folder or in a plain folder inside it."""
    own = (
        path for path in package.iterdir() if not (path.name[0] in "._" or (path / "__init__.py").exists())
    )
    return [file for path in own for file in files_under(path) if file.suffix != ".py"]


@cache
def _imports(module: str) -> list[str]:
    """The modules that one imports anywhere in its text, or the one that a lazily loaded name comes from."""
    if source := _source(module):
        names = list(_imported(source))
        if "importlib.import_module" in names and source.stem != "__init__":  # It chooses among its siblings.
            names += [f"{module.rpartition('.')[0]}.{file.stem}" for file in source.parent.glob("*.py")]
        return names
    package, _, name = module.rpartition(".")
    if (source := _source(package)) and (stub := source.with_suffix(".pyi")).is_file():
        offered = _imported(stub)
        return [package, *(f"{package}.{found}" for found in offered if found.endswith(f".{name}"))]
    return [package] if source else []


def _imported(source: Path) -> Iterator[str]:
    for module, names in IMPORT.findall(VIEW.sub("", "\n" + source.read_text(encoding="utf-8"))):
        start = f"{module.lstrip('.')}." if module else ""
        yield from (start + name for name in IMPORTED_NAME.findall(names) if name)
