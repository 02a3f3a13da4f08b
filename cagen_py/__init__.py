"""Covering arrays: few rows that hold every t-way combination of values."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError, suggestion
from .files import EncodingError, check_not_input, read_text, replacing
from .formulas import guard_formula

if TYPE_CHECKING:
    from .array import CoveringArray
    from .array_reader import read_array, read_suite
    from .array_writer import check_output
    from .comparison import Comparison, compare
    from .generation import generate, shrink
    from .model import Model
    from .pytest_cases import parametrize
    from .python_rules import Predicate, predicate
    from .readers import load, read_spec
    from .suite import Suite
    from .verification import Report, verify

# The rest is imported on first use, so that `--help` does not wait for NumPy.
_MODULES = {
    "Comparison": "comparison",
    "CoveringArray": "array",
    "Model": "model",
    "Predicate": "python_rules",
    "Report": "verification",
    "Suite": "suite",
    "check_output": "array_writer",
    "compare": "comparison",
    "generate": "generation",
    "load": "readers",
    "parametrize": "pytest_cases",
    "predicate": "python_rules",
    "read_array": "array_reader",
    "read_spec": "readers",
    "read_suite": "array_reader",
    "shrink": "generation",
    "verify": "verification",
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
