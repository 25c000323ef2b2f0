"""MkDocs hooks that add the README, each command's help and the API reference to the site."""

import pkgutil
import re
import textwrap
from pathlib import Path
from typing import Any

import griffe
import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[1]
OUTSIDE_PAGES = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "sample_data/README.md": "sample-study.md",
    "LICENSE": "licence.md",
}
DOTTED_NAME = re.compile(r"`((?:etgtools|gazemodel)(?:\.\w+)+)`")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    names = {
        name for page in files.documentation_pages() for name in DOTTED_NAME.findall(page.content_string)
    }
    pages = {page: (ROOT / source).read_text(encoding="utf-8") for source, page in OUTSIDE_PAGES.items()}
    pages["licence.md"] = f"# Licence\n\n{pages['licence.md']}"
    pages["commands.md"] = _commands_page()
    for package in ("etgtools", "gazemodel"):
        pages[f"reference-{package}.md"] = _reference_page(package, names)
    for page, text in pages.items():
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Turn links that work in the repository into the site's, and link dotted names to their docstrings."""
    if page.file.src_uri.startswith("reference-"):
        return markdown

    def site_link(link: re.Match[str]) -> str:
        return f"]({OUTSIDE_PAGES.get(link[1], link[1].removeprefix('docs/'))}"

    markdown = re.sub(r"\]\((?:\.\./)?([^)#]+)", site_link, markdown)
    return DOTTED_NAME.sub(lambda name: f"[{name[0]}][{_defined_as(name[1])}]", markdown)


def _defined_as(name: str) -> str:
    """The packages load their names lazily, which the docstring collector cannot follow."""
    found = pkgutil.resolve_name(name)
    return f"{found.__module__}.{found.__qualname__}"


def _reference_page(package: str, names: set[str]) -> str:
    shown = sorted((name for name in names if name.startswith(package)), key=lambda n: n.rpartition(".")[::2])
    entries = (
        f"::: {_defined_as(name)}\n    options: {{heading: {name}, toc_label: {name.rpartition('.')[2]}}}"
        for name in shown
    )
    return "\n\n".join([f"# {package} reference", *entries])


def _commands_page() -> str:
    from etgtools.cli.main import app

    group: Any = typer.main.get_command(app)
    sections = ["# Commands", "This is the text that `etg COMMAND --help` prints."]
    for name, command in group.commands.items():
        context = typer.Context(command, info_name=f"etg {name}", terminal_width=88)
        sections += [f"## etg {name}", f"```text\n{command.get_help(context)}\n```"]
    return "\n\n".join(sections)


class ProseDocstrings(griffe.Extension):
    """Our docstrings are written for `help`, more loosely than the parsers of their styles expect."""

    EXAMPLE = re.compile(r"^(?:Examples?:\n|(?=>>> ))(.+)", re.DOTALL | re.MULTILINE)
    NUMPY_RETURNS = re.compile(r"^(Returns\n-+\n)((?:.+\n)+)", re.MULTILINE)

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring and "Examples\n---" in obj.docstring.value:
            obj.docstring.value = self.NUMPY_RETURNS.sub(self._without_type, obj.docstring.value)
        elif obj.docstring:
            obj.docstring.value = self.EXAMPLE.sub(self._fenced, obj.docstring.value)

    @staticmethod
    def _without_type(returns: re.Match[str]) -> str:
        return f"{returns[1]}:\n{textwrap.indent(returns[2], '    ')}"

    @staticmethod
    def _fenced(example: re.Match[str]) -> str:
        code = textwrap.dedent(example[1])
        return f"```{'pycon' if code.startswith('>>>') else 'python'}\n{code}\n```"
