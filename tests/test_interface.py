"""interface.txt lists what users are promised. A line may be added or gain arguments, but never lose any."""

import dataclasses
import importlib
import inspect
from pathlib import Path

import typer

from ipd_benchmarks._cli import app

PACKAGES = ("ipd_env", "ipd_wrappers", "ipd_baselines", "ipd_llm_policies", "ipd_benchmarks")


def arguments(function):
    parameters = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=")


def members(kind):
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("ipd_")]
    found = {field.name: None for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
    found |= {name: member for base in ours for name, member in vars(base).items()}
    for name, member in sorted(found.items()):
        if not name.startswith("_") and name != "model_config":
            yield name + (arguments(member) if inspect.isfunction(member) else "")


def interface():
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in sorted(module.__all__):
            thing = getattr(module, name)
            if inspect.isclass(thing):
                yield f"{package}.{name}: {' '.join(members(thing))}".rstrip(": ")
            else:
                yield f"{package}.{name}{arguments(thing) if callable(thing) else ''}"
    for name, command in typer.main.get_command(app).commands.items():
        yield " ".join(
            ["ipd", name, *(flag for each in command.params for flag in each.opts + each.secondary_opts)]
        )


def test_the_interface_is_the_promised_one():
    assert list(interface()) == Path(__file__).with_name("interface.txt").read_text().splitlines()
