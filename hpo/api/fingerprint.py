"""Telling one Python function from another, in any process: by its code and by the values that it reads."""

import dis
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import partial
from types import CodeType
from typing import Any

import joblib

from ..executors.pickling import resolve_imports

_MOST_ITEMS = 100  # A longer collection is data, and is hashed whole.
_DEEPEST = 20  # So is whatever lies so deep, well within Python's limit on recursion.


def fingerprint(value: Any, name: str) -> dict[str, str]:
    """Return a digest of each part of a value, by its path from `name`."""
    found: dict[str, str] = {}
    entered: dict[int, Any] = {}  # It keeps them alive, so that no address comes twice.

    def visit(path: str, value: Any, depth: int) -> None:
        own, parts = _split(value) if depth < _DEEPEST else (value, {})
        found[path] = _hash(own)
        if parts and id(value) not in entered:
            entered[id(value)] = value
            for key, part in parts.items():
                visit(f"{path}.{key}", part, depth + 1)

    visit(name, value, 0)
    return found


def _split(value: Any) -> tuple[Any, dict[Any, Any]]:
    """Return what a value is in itself, and the values that it refers to."""
    if inspect.ismodule(value):
        return value.__name__, {}
    if isinstance(value, partial):
        return "partial", {"func": value.func, "args": value.args, "keywords": value.keywords}
    if inspect.ismethod(value):
        return "method", {"func": value.__func__, "self": value.__self__}
    if isinstance(value, staticmethod | classmethod | property):
        return "descriptor", {"func": value.fget if isinstance(value, property) else value.__func__}
    if inspect.isfunction(value):
        steps = list(_instructions(value.__code__))
        if is_own := not _is_installed(value.__code__.co_filename):
            resolve_imports(value)
        names = [name for step, name in steps if is_own and step == "LOAD_GLOBAL"]
        read = {name: value.__globals__[name] for name in names if name in value.__globals__}
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            try:
                read[name] = cell.cell_contents
            except ValueError:  # It is not assigned yet.
                continue
        return repr(steps), read | {"(defaults)": (value.__defaults__, value.__kwdefaults__)}
    if inspect.isclass(value):
        members = vars(value).items() if _is_own(value) else ()
        parts = {k: v for k, v in members if inspect.isfunction(v) or not k.startswith(("__", "_abc_"))}
        parts.pop("__annotate_func__", None)  # It refers to the class's line, and to caches.
        return value.__qualname__, parts | ({"(bases)": value.__bases__} if members else {})
    if isinstance(value, dict) and len(value) <= _MOST_ITEMS:
        return [_hash(key) for key in value], dict(enumerate(value.values()))
    if isinstance(value, list | tuple) and len(value) <= _MOST_ITEMS:
        return len(value), dict(enumerate(value))
    if hasattr(value, "__dict__") and (
        callable(value) or _is_own(type(value)) or hasattr(type(value), "get_params")
    ):
        # A compiled or cached function keeps its source here, beside caches that differ in each process.
        state = {"func": vars(value)["__wrapped__"]} if "__wrapped__" in vars(value) else vars(value)
        if state or _is_own(type(value)):
            return "object", {"(class)": type(value), **state}
    return value, {"(class)": type(value)} if _is_own(type(value)) or hasattr(value, "__dict__") else {}


def _is_installed(file: str) -> bool:
    return file.startswith(sysconfig.get_path("stdlib")) or "site-packages" in file or "dist-packages" in file


def _is_own(kind: type) -> bool:
    """Whether a class is the user's, and not a library's."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return not _is_installed(file) if file else kind.__module__ not in sys.stdlib_module_names


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Yield the code without its file and lines, which change when it is only moved."""
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        else:
            is_set = isinstance(step.argval, frozenset)  # Its order differs between processes.
            yield step.opname, sorted(map(repr, step.argval)) if is_set else step.argval


def _hash(value: Any) -> str:
    try:
        return str(joblib.hash(value))
    except Exception:  # A lock, a connection or the like.
        return type(value).__qualname__
