"""Covering arrays: few rows that hold every t-way combination of values."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .suites.formulas import guard_formula
from .support.errors import InputError, suggestion
from .support.files import EncodingError, check_not_input, read_text, replacing

if TYPE_CHECKING:
    from .api.comparison import Comparison, compare
    from .api.generation import generate, shrink
    from .api.model import Model, load
    from .api.pytest_cases import parametrize
    from .formats import read_spec
    from .formats.python_rules import Predicate, predicate
    from .suites.array import CoveringArray
    from .suites.array_reader import read_array, read_suite
    from .suites.array_writer import check_output
    from .suites.suite import Suite
    from .suites.verification import Report, verify

# The rest is imported on first use, so that `--help` does not wait for NumPy.
_MODULES = {
    "Comparison": "api.comparison",
    "CoveringArray": "suites.array",
    "Model": "api.model",
    "Predicate": "formats.python_rules",
    "Report": "suites.verification",
    "Suite": "suites.suite",
    "check_output": "suites.array_writer",
    "compare": "api.comparison",
    "generate": "api.generation",
    "load": "api.model",
    "parametrize": "api.pytest_cases",
    "predicate": "formats.python_rules",
    "read_array": "suites.array_reader",
    "read_spec": "formats",
    "read_suite": "suites.array_reader",
    "shrink": "api.generation",
    "verify": "suites.verification",
}

__all__ = [
    "Comparison",
    "CoveringArray",
    "EncodingError",
    "InputError",
    "Model",
    "Predicate",
    "Report",
    "Suite",
    "check_not_input",
    "check_output",
    "compare",
    "generate",
    "guard_formula",
    "load",
    "parametrize",
    "predicate",
    "read_array",
    "read_spec",
    "read_suite",
    "read_text",
    "replacing",
    "shrink",
    "suggestion",
    "verify",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
