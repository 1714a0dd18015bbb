"""The API reference is generated from docstrings, so every public name needs one."""

import importlib
import inspect

import griffe
import pytest

from tests.test_interface import PACKAGES, folder_of, public_modules


@pytest.fixture(scope="module")
def source():
    loader = griffe.GriffeLoader(search_paths=[folder_of(package).parent for package in PACKAGES])
    for package in PACKAGES:
        loader.load(package)
    return loader.modules_collection


def undocumented(path, thing):
    """A class's docstring may explain its attributes; methods and properties need their own."""
    if not thing.has_docstring:
        yield path
    for name, member in thing.all_members.items() if thing.is_class else ():
        is_code = member.is_function or "property" in member.labels
        if is_code and not name.startswith("_") and not member.has_docstring:
            yield f"{path}.{name}"


def test_every_public_name_has_a_docstring(source):
    missing = []
    for module in map(importlib.import_module, public_modules()):
        assert inspect.getdoc(module), module.__name__
        for path in (f"{module.__name__}.{name}" for name in module.__all__):
            missing += undocumented(path, source[path])
    assert not missing, "\n".join(missing)
