"""Reading users' text files, and writing files whole or not at all."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


def read_text(path: str | os.PathLike[str], max_bytes: int) -> str:
    """Return a UTF-8 file's text, without its BOM and with its line ends as they are."""
    try:
        with open(path, "rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InputError(f"{path}: the file is larger than the limit of {max_bytes >> 20} MB")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has ended without an error."""
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # A pipe or device cannot be swapped for a file.
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        scratch.touch()
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
