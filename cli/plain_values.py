"""Reads plain option values without Pydantic, whose import takes Typer longer than a small job runs.

Anything unusual, and so every error, is still Typer's to handle.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, get_args, get_origin

import typer.core

_PLAIN_TEXT = {int: r"[0-9]{1,18}", float: r"[0-9]{1,18}(\.[0-9]+)?"}


@contextmanager
def reading_plain_values() -> Iterator[None]:
    """It serves options that have a type and no further checks, such as `min` or `exists`."""
    typers_reader = getattr(typer.core, "build_runtime_param", None)
    vars(typer.core)["build_runtime_param"] = partial(_Reader, typers_reader)
    try:
        yield
    finally:
        vars(typer.core)["build_runtime_param"] = typers_reader


class _Reader:
    def __init__(self, typers_reader: Any, described: Any) -> None:
        self._typers_reader, self._described = typers_reader, described

    def coerce(self, value: Any, *where: Any, **named: Any) -> Any:
        try:
            return None if value is None else _plain(value, self._described.annotation)
        except ValueError, AttributeError:
            return self._typers_reader(self._described).coerce(value, *where, **named)


def _plain(value: Any, kind: Any) -> Any:
    if get_origin(kind) is list and isinstance(value, list | tuple):
        return [_plain(item, get_args(kind)[0]) for item in value]
    if type(value) is kind:
        return value
    if isinstance(value, str):
        if kind is Path and value.isprintable() and (os.access(value, os.R_OK) or not os.path.exists(value)):
            return Path(value)
        if kind in _PLAIN_TEXT and re.fullmatch(_PLAIN_TEXT[kind], value):
            return kind(value)
    raise ValueError
