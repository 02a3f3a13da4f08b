"""Covering arrays: few rows that hold every t-way combination of values."""

from .support.errors import InputError
lazy from .api.comparison import Comparison, compare
lazy from .api.diagnosis import Diagnosis
lazy from .api.generation import generate, shrink
lazy from .api.location import locate
lazy from .api.model import Model, load
lazy from .api.pytest_cases import parametrize
lazy from .api.updating import Update, update
lazy from .api.verification import Report, verify
lazy from .formats.json_spec import read_spec
lazy from .formats.python_rules import Predicate, predicate
lazy from .suites.array import CoveringArray
lazy from .suites.array_reader import read_array, read_suite
lazy from .suites.array_writer import check_output
lazy from .suites.formulas import guard_formula
lazy from .suites.suite import Suite

__all__ = [
    "Comparison",
    "CoveringArray",
    "Diagnosis",
    "InputError",
    "Model",
    "Predicate",
    "Report",
    "Suite",
    "Update",
    "check_output",
    "compare",
    "generate",
    "guard_formula",
    "load",
    "locate",
    "parametrize",
    "predicate",
    "read_array",
    "read_spec",
    "read_suite",
    "shrink",
    "update",
    "verify",
]


def __dir__() -> list[str]:
    return __all__
