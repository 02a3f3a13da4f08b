"""The one error that bad input raises, and the wording that its messages share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
lazy from difflib import get_close_matches

_flags: list[Mapping[str, str]] = []  # Of the running command, if any. Its threads see them too.


class InputError(ValueError):
    """A model, file or option that cannot be used. The message is one line: the place, then the cause."""


def option(name: str, value: object = None) -> str:
    """Spell an option as its user would: `cells="indices"` in Python, `--cells indices` on the command line.

    `name` is the keyword. A list stands for a flag that is repeated, and True for one that takes no value.
    """
    if not _flags:
        return name if value is None else f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"
    flag = _flags[-1].get(name, f"--{name.replace('_', '-')}")
    if value is None or value is True:
        return flag
    return " ".join(f"{flag} {one}" for one in (value if isinstance(value, list) else [value]))


@contextmanager
def spelling_flags(flags: Mapping[str, str]) -> Iterator[None]:
    """Have `option` spell flags. `flags` has those that are not just the keyword with dashes."""
    _flags.append(flags)
    try:
        yield
    finally:
        _flags.pop()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return text to append to an "unknown word" message: the nearest known word, or a few of them."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(word.casefold()[:100], by_folded, n=1):
        return f"; did you mean {by_folded[close[0]]!r}?"
    choices = [repr(candidate) for candidate in by_folded.values()]
    if not choices:
        return ""
    return f"; choose from {', '.join(choices[:8])}{', ...' if len(choices) > 8 else ''}"
