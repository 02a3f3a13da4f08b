"""The largest input that is accepted, each limit far above real use, and the check on memory."""

from pathlib import Path

lazy import psutil

from .errors import InputError

MAX_PARAMETERS = 50_000  # Hidden ones included.
MAX_LEVELS = 10_000
MAX_CELLS = 1_000_000  # Values of all parameters together.
MAX_TUPLES = 10**13
MAX_LAMBDA = 1_000
MAX_NESTING = 100
MAX_MODEL_BYTES = 64 << 20
MAX_ARRAY_BYTES = 8 << 30
MAX_DIAGRAM_STEPS = 20_000_000  # To compile one set of linked rules, in all the orders tried: some seconds.
MAX_CLAUSE_STEPS = 20_000_000  # To write out as clauses all the rules that are not clauses already.
# In the units of `Budget`: some seconds for one question, and a minute or so to find the values that rules allow.
MAX_SOLVER_WORK = 5 * 10**9
MAX_PROBING_WORK = 5 * 10**10
MAX_CALLABLE_CALLS = 1_000_000
MAX_RULE_CELLS = 20_000_000  # Each mention of a parameter in a rule counts its values.

_SURELY_AVAILABLE = 128 << 20  # Up to here, psutil is not worth importing.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_rule_cells(cells: int, place: str) -> None:
    if cells > MAX_RULE_CELLS:
        raise InputError(
            f"{place}: the rules are larger than the limit of {MAX_RULE_CELLS:,}, where each mention of a "
            "parameter counts its values; use fewer values, or test membership in a set"
        )


def available_memory() -> int:
    available = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        return min(available, int(limit))
    return available


def fits_in_memory(size: float) -> bool:
    return size <= _SURELY_AVAILABLE or size <= available_memory()


def about(amount: float) -> str:
    return f"{amount:,.0f}" if 100 <= amount < 1e12 else f"{amount:.3g}"


def require_memory(size: float, job: str) -> None:
    if not fits_in_memory(size):
        raise InputError(
            f"{job} needs about {about(size / 2**30)} GB of memory and "
            f"{about(available_memory() / 2**30)} GB is available; lower the strength, use fewer values "
            "for the largest parameters, or raise the strength only for a group"
        )
