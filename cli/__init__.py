"""The two command lines, `cagen-py` and `hpo`: they parse options, call the libraries and print."""

import atexit
import gc
import os
import sys
from types import TracebackType

INTERRUPTED = 130
_report = sys.excepthook


def _end_quietly_on_ctrl_c(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    if isinstance(error, KeyboardInterrupt) or isinstance(error.__cause__, KeyboardInterrupt):
        os._exit(INTERRUPTED)
    _report(kind, error, trace)


# Here, because a command's imports come before its `main`.
sys.excepthook = _end_quietly_on_ctrl_c
# Imports make many objects that last. Looking through them for garbage is a sixth of a small job's time.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
