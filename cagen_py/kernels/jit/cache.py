"""Where compiled kernels are kept. Looking there does not import Numba."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path


@cache
def folder() -> Path:
    """Numba notices changes to a kernel's own file only, so the folder is named after all of them."""
    # Nor would Numba tell code that checks its indices from code that does not.
    sources = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        sources.update(source.read_bytes())
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return (Path(chosen) / "cagen-py" if chosen else user_cache_path("cagen-py")) / sources.hexdigest()[:16]


def holds(function: Callable[..., Any]) -> bool:
    """Tell whether a kernel has been compiled before. A wrong answer only costs time."""
    with suppress(OSError, RuntimeError):
        return any(folder().glob(f"*/{function.__module__.rpartition('.')[2]}.{function.__name__}-*.nbi"))
    return False
