"""The code behind a user's Python player, and a hash that changes when it is edited."""

import ast
import dis
import hashlib
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ipd_env.hosting import FunctionPolicy

_OURS = {"ipd_env", "ipd_wrappers", "ipd_baselines", "ipd_llm_policies", "ipd_benchmarks"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_MOST_PARTS = 2_000
_ITEMS_LOOKED_AT = 50
_DEEPEST_VALUE = 6


def is_ours(thing: Any) -> bool:
    """Whether ipd-env defines this class or function."""
    return _package(thing) in _OURS


def is_users(policy: object) -> bool:
    """Whether code from outside ipd-env decides its moves, itself or in a role that a study gave it."""
    if not is_ours(type(policy)) or isinstance(policy, FunctionPolicy):
        return True
    return hasattr(policy, "policy") and is_users(policy.policy)


def parts_of(policy: object) -> Iterator[Any]:
    """The policy, what it holds and what its code names, nearest first. Libraries are not entered."""
    home = _home_package(policy)
    queue, seen = deque([policy]), {id(policy): policy}
    while queue:
        yield (part := queue.popleft())
        for inner in _within(part, home):
            if id(inner) not in seen and len(seen) < _MOST_PARTS and not _is_scalar(inner):
                seen[id(inner)] = inner
                queue.append(inner)


def source_hash(policy: object) -> str:
    """Of its source files, its constants and its arguments. Without a file, as in a notebook, of its code."""
    home, facts = _home_package(policy), set[str]()
    for part in parts_of(policy):
        facts.update(map(repr, _facts(part, home)))
    for file in _source_files(policy):
        with suppress(OSError):  # the same file has other line endings on Windows
            facts.add(hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest())
    return hashlib.sha256(repr(sorted(facts)).encode(errors="replace")).hexdigest()[:12]


def last_edited(policy: object) -> float:
    """When its source files last changed. If it has none, that could be now."""
    return max((file.stat().st_mtime for file in _source_files(policy)), default=float("inf"))


def _source_files(policy: object) -> set[Path]:
    home = _home_package(policy)
    code = [part for part in parts_of(policy) if isinstance(part, FunctionType | type | ModuleType)]
    files = {file for part in code if _is_own(part, home) and (file := _file(part))}
    unread = list(files)
    while unread:
        fresh = set(_imported_by(unread.pop())) - files
        files |= fresh
        unread += fresh
    return files


def _imported_by(file: Path) -> Iterator[Path]:
    """The modules of its own project that a file imports anywhere. Its data may come from those."""
    root = next((folder for folder in file.parents if not (folder / "__init__.py").exists()), file.parent)
    with suppress(OSError, SyntaxError, ValueError, IndexError):
        for level, name in _imports(file.read_bytes()):
            path = (file.parents[level - 1] if level else root).joinpath(*name.split("."))
            is_a_library = root.name in _LIBRARY_FOLDERS and not path.is_relative_to(
                root / file.relative_to(root).parts[0]
            )
            if not is_a_library and (level or name.partition(".")[0] not in _OURS):
                yield from filter(Path.is_file, (path.with_suffix(".py"), path / "__init__.py"))


@lru_cache(maxsize=256)
def _imports(source: bytes) -> list[tuple[int, str]]:
    """Each name that may be a module's, with the number of its leading dots."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module or ""
            names += [(node.level, f"{module}.{alias.name}") for alias in node.names]
            names.append((node.level, module or "__init__"))
    return names


def _within(part: Any, home: str) -> Iterator[Any]:
    if isinstance(part, list | tuple | dict):
        yield from list(islice(part.values() if isinstance(part, dict) else part, _ITEMS_LOOKED_AT))
    elif isinstance(part, MethodType):
        yield from (part.__func__, part.__self__)
    elif isinstance(part, partial):
        yield from (part.func, part.args, part.keywords)
    elif isinstance(part, property):
        yield part.fget
    elif isinstance(part, FunctionType):
        yield getattr(part, "__wrapped__", None)
        if _is_own(part, home):
            yield from (
                *_closure(part),
                part.__defaults__,
                part.__kwdefaults__,
                *_globals_read(part).values(),
            )
    elif isinstance(part, type):
        if _is_own(part, home):
            yield from (*part.__bases__, *vars(part).values())
    elif not isinstance(part, ModuleType):
        yield type(part)
        attributes = getattr(part, "__dict__", {})
        if is_ours(type(part)) or _is_own(type(part), home):
            yield from [value for name, value in attributes.items() if name != "journal"]
        else:  # such as a cached function, or a namespace
            yield from [value for value in attributes.values() if callable(value) or hasattr(value, "act")]


def _facts(part: Any, home: str) -> Iterator[Any]:
    if isinstance(part, FunctionType) and _is_own(part, home):
        # Constants count even with a file, which may have been edited since it was imported.
        codes = list(_codes(part.__code__))
        yield [_value(code.co_consts) for code in codes], _value([part.__defaults__, part.__kwdefaults__])
        assigned = _names_in(part.__code__, "STORE_GLOBAL", "STORE_DEREF")
        named = {**dict(zip(part.__code__.co_freevars, _closure(part), strict=True)), **_globals_read(part)}
        yield [
            (name, _value(value))
            for name, value in named.items()
            if name not in assigned and not name.startswith("__") and _is_constant(name, value, part)
        ]
        if not _file(part):
            yield [(code.co_code, code.co_names) for code in codes]
    elif isinstance(part, partial):
        yield _value([part.args, part.keywords])
    elif isinstance(part, type) and _is_own(part, home) and not _file(part):
        members = [(name, value) for name, value in vars(part).items() if not name.startswith("__")]
        yield [(name, _value(value)) for name, value in members if _is_constant(name, value, part)]
    elif is_ours(type(part)) and hasattr(part, "act") and callable(getattr(part, "describe", None)):
        if not is_users(part):
            yield {key: value for key, value in part.describe().items() if not key.endswith("fingerprint")}
    elif _is_own(type(part), home):
        yield _settings(part)


def _settings(instance: object) -> list[tuple[str, Any]]:
    """What its constructor or its user set for good. Other attributes are likely to be memory of a match."""
    kind = type(instance)
    methods = [
        each for base in kind.__mro__ for each in vars(base).values() if isinstance(each, FunctionType)
    ]
    stores = [(method.__name__, _names_in(method.__code__, "STORE_ATTR")) for method in methods]
    changed = {name for method, names in stores if method != "__init__" for name in names}
    fixed = {name for method, names in stores if method == "__init__" for name in names} - changed
    code = getattr(kind.__init__, "__code__", None)
    arguments = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount + 2] if code else ()
    held = getattr(instance, "__dict__", None) or {name: getattr(instance, name, None) for name in fixed}
    return [
        (name, _value(value))
        for name, value in sorted(held.items())
        if name.removeprefix("_") in arguments or (name not in changed and _is_immutable(value))
    ]


def _is_constant(name: str, value: Any, code: Any) -> bool:
    """Lists and dicts may be logs or caches. Those named in capitals count, if no file has their text."""
    is_table = name.isupper() and isinstance(value, list | dict | np.ndarray)
    return _is_immutable(value) or (is_table and not _file(code))


def _is_immutable(value: Any) -> bool:
    return _is_scalar(value) or isinstance(value, tuple | frozenset)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, bool | int | float | str | bytes | np.generic | None)


def _value(value: Any, depth: int = _DEEPEST_VALUE) -> Any:
    """Plain data in a form that is the same in every process. Anything else counts for nothing."""
    if _is_scalar(value):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return hashlib.sha256(value.tobytes()).hexdigest()
    if depth and isinstance(value, list | tuple | dict | set | frozenset):
        items = [_value(item, depth - 1) for item in (value.items() if isinstance(value, dict) else value)]
        return sorted(items, key=repr) if isinstance(value, set | frozenset) else items
    return None


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


@lru_cache(maxsize=4_096)
def _names_in(code: CodeType, *operations: str) -> tuple[str, ...]:
    steps = (step for each in _codes(code) for step in dis.get_instructions(each))
    return tuple(step.argval for step in steps if step.opname in operations)


def _closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # a variable that is not bound yet
            yield None


def _globals_read(function: FunctionType) -> dict[str, Any]:
    """With those that it may take from a module, as in `helpers.decide`."""
    codes = list(_codes(function.__code__))
    names = _names_in(function.__code__, "LOAD_GLOBAL")
    found = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for prefix, module in [*found.items()]:
        if isinstance(module, ModuleType) and _is_own(module, _package(function)):
            members = [name for code in codes for name in code.co_names if name in vars(module)]
            found.update({f"{prefix}.{name}": vars(module)[name] for name in members})
    return found


def _home_package(policy: object) -> str:
    """A player from an installed package counts that package as its own."""
    return _package(policy._function if isinstance(policy, FunctionPolicy) else type(policy))


def _package(thing: Any) -> str:
    module = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return str(module).partition(".")[0]


def _is_own(code: Any, home: str) -> bool:
    package = _package(code)
    if package in _OURS:
        return False
    if (file := _file(code)) is None:
        return package not in sys.stdlib_module_names
    if _LIBRARY_FOLDERS.intersection(file.parts):
        return package == home
    return not file.is_relative_to(_STANDARD_LIBRARY)


def _file(code: Any) -> Path | None:
    """The file of its module. A notebook's cells have none, though their code names temporary ones."""
    if isinstance(code, FunctionType):
        name = code.__globals__.get("__file__")
    else:
        module = code if isinstance(code, ModuleType) else sys.modules.get(str(code.__module__))
        name = getattr(module, "__file__", None)
    return Path(name) if isinstance(name, str) and Path(name).is_file() else None
