"""Covering arrays: few rows that hold every t-way combination of values."""

from typing import TYPE_CHECKING

from .support.errors import InputError as InputError
from .support.lazy import lazy_getattr

if TYPE_CHECKING:
    from .api.comparison import Comparison as Comparison
    from .api.comparison import compare as compare
    from .api.diagnosis import Diagnosis as Diagnosis
    from .api.generation import generate as generate
    from .api.generation import shrink as shrink
    from .api.location import locate as locate
    from .api.model import Model as Model
    from .api.model import load as load
    from .api.pytest_cases import parametrize as parametrize
    from .api.updating import Update as Update
    from .api.updating import update as update
    from .api.verification import Report as Report
    from .api.verification import verify as verify
    from .formats.json_spec import read_spec as read_spec
    from .formats.python_rules import Predicate as Predicate
    from .formats.python_rules import predicate as predicate
    from .suites.array import CoveringArray as CoveringArray
    from .suites.array_reader import read_array as read_array
    from .suites.array_reader import read_suite as read_suite
    from .suites.array_writer import check_output as check_output
    from .suites.formulas import guard_formula as guard_formula
    from .suites.suite import Suite as Suite

_MODULES = {
    "Comparison": "api.comparison",
    "CoveringArray": "suites.array",
    "Diagnosis": "api.diagnosis",
    "Model": "api.model",
    "Predicate": "formats.python_rules",
    "Report": "api.verification",
    "Suite": "suites.suite",
    "Update": "api.updating",
    "check_output": "suites.array_writer",
    "compare": "api.comparison",
    "generate": "api.generation",
    "guard_formula": "suites.formulas",
    "load": "api.model",
    "locate": "api.location",
    "parametrize": "api.pytest_cases",
    "predicate": "formats.python_rules",
    "read_array": "suites.array_reader",
    "read_spec": "formats.json_spec",
    "read_suite": "suites.array_reader",
    "shrink": "api.generation",
    "update": "api.updating",
    "verify": "api.verification",
}

if not TYPE_CHECKING:
    __all__ = sorted([*_MODULES, "InputError"])
    __getattr__ = lazy_getattr(__name__, _MODULES)

    def __dir__() -> list[str]:
        return __all__
