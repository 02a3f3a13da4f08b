"""Reading users' text files, and writing files whole or not at all."""

import codecs
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy from tempfile import TemporaryDirectory

from .errors import InputError, option

_ZIP_START = b"PK\x03\x04"
_MOST_LINKS = 40  # In a chain, as on Linux.


class EncodingError(InputError):
    """A file that is not in the encoding that it was read with."""


def checked_encoding(encoding: str | None) -> str:
    """Return Python's name for a text encoding. The default is UTF-8."""
    try:
        "".encode(encoding or "utf-8")  # Unlike `lookup`, it refuses codecs that are not for text.
    except LookupError, ValueError:
        raise InputError(
            f"{option('encoding')}: there is no encoding {encoding!r}; try cp1252 or utf-16"
        ) from None
    return codecs.lookup(encoding or "utf-8").name


def encoding_advice() -> str:
    return f"name its encoding, as in {option('encoding', 'cp1252')} or {option('encoding', 'utf-16')}"


@contextmanager
def utf8_only() -> Iterator[None]:
    """Around the reading of a file that no option names the encoding of, give advice that can be followed."""
    try:
        yield
    except EncodingError as error:
        raise InputError(str(error).replace(encoding_advice(), "save it as UTF-8")) from None


def read_text(
    path: str | os.PathLike[str], max_bytes: int, *, encoding: str | None = None, errors: str = "strict"
) -> str:
    """Return a file's text, without its BOM and with its line ends as they are. The default is UTF-8."""
    try:
        with open(path, "rb") as file:
            # A file tells its size at once. A pipe does not.
            too_large = os.fstat(file.fileno()).st_size > max_bytes
            data = b"" if too_large else file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if too_large or len(data) > max_bytes:
        raise InputError(f"{path}: the file is larger than the limit of {max_bytes >> 20} MB")
    try:
        text = data.decode(checked_encoding(encoding), errors)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
    else:
        if "\0" not in text:  # UTF-16 without a BOM can pass for UTF-8.
            return text.removeprefix("\ufeff")
        line = text.count("\n", 0, text.index("\0")) + 1
    if data.startswith(_ZIP_START):
        raise InputError(f"{path}: this is a workbook or a zip archive, where a text file is needed")
    raise EncodingError(f"{path}:{line}: this is not {encoding or 'UTF-8'} text; {encoding_advice()}")


def check_not_input(output: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse an output that is one of the input files, under any name or link."""
    for path in inputs:
        with suppress(OSError):  # What does not exist cannot be lost.
            if os.path.isfile(path) and os.path.samefile(output, path):
                raise InputError(f"{output}: the output would replace the input {path}; name another file")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has ended without an error.

    A stream such as /dev/stdout is continued instead, so that `>> log` appends.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # A pipe or device cannot be swapped for a file.
        return
    if (descriptor := _descriptor(Path(path))) is not None:
        with TemporaryDirectory() as folder:
            yield (scratch := Path(folder, "output"))
            with scratch.open("rb") as source, open(descriptor, "wb", closefd=False) as stream:
                shutil.copyfileobj(source, stream)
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


def _descriptor(path: Path) -> int | None:
    """Return the open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
