"""The site's reference pages, which are generated from docstrings and from the commands' help."""

import importlib
from collections.abc import Iterator
from pathlib import Path

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from typer.cli import get_docs_for_click

from ipd_benchmarks._cli import app

PACKAGES = ("ipd_env", "ipd_wrappers", "ipd_baselines", "ipd_llm_policies", "ipd_benchmarks")


def public_modules() -> Iterator[str]:
    for package in PACKAGES:
        yield package
        folder = Path(str(importlib.import_module(package).__file__)).parent
        yield from (f"{package}.{file.stem}" for file in sorted(folder.glob("[a-z]*.py")))


def on_files(files: Files, config: MkDocsConfig) -> None:
    for name in public_modules():
        files.append(File.generated(config, f"api/{name}.md", content=_module_page(name)))
    files.append(File.generated(config, "api/commands.md", content=_commands_page()))


def _module_page(name: str) -> str:
    module = importlib.import_module(name)
    entries = (f"::: {name}.{member}" for member in sorted(module.__all__, key=str.lower))
    return "\n\n".join([f"# `{name}`", str(module.__doc__), *entries])


def _commands_page() -> str:
    command = typer.main.get_command(app)
    return get_docs_for_click(obj=command, ctx=typer.Context(command), name="ipd", title="The ipd command")
