"""Packing a caller's objects for workers. cloudpickle alone fails on lazy imports and deferred annotations."""

import io
import sys
from contextlib import suppress
from types import CodeType, FunctionType, LazyImportType, ModuleType
from typing import Any

import cloudpickle


def dumps(value: Any) -> bytes:
    _Pickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def resolve_imports(function: FunctionType) -> None:
    """Carry out the lazy imports that a function uses, as calling it would. Until then they are placeholders."""
    names, scope = _names(function.__code__), function.__globals__
    for name in names & scope.keys():
        with suppress(ImportError):  # Perhaps no call gets that far.
            if isinstance(scope[name], LazyImportType):
                scope[name] = scope[name].resolve()
            _resolve_submodules(scope[name], names)


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(one) for one in code.co_consts if isinstance(one, CodeType)))


def _resolve_submodules(package: Any, names: set[str]) -> None:
    if isinstance(package, ModuleType):
        for name in names:
            path = f"{package.__name__}.{name}"
            if any(f"{lazy}.".startswith(f"{path}.") for lazy in [*sys.lazy_modules]):
                _resolve_submodules(getattr(package, name, None), names - {name})


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, FunctionType):
            return super().reducer_override(value)
        try:
            if super().reducer_override(value) is NotImplemented:  # Workers import it by its name.
                return NotImplemented
        except NameError:  # An annotation names what only a type checker imports.
            value = _unannotated(value)
        resolve_imports(value)
        return super().reducer_override(value)


def _unannotated(function: FunctionType) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copy.__defaults__, copy.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    vars(copy).update(vars(function))
    return copy
