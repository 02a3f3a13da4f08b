"""The one error that bad input raises."""

from __future__ import annotations

from collections.abc import Iterable


class InputError(ValueError):
    """A model, file or option that cannot be used. The message is one line: the place, then the cause."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return text to append to an "unknown word" message: the nearest known word, or a few of them."""
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(word.casefold()[:100], by_folded, n=1):
        return f"; did you mean {by_folded[close[0]]!r}?"
    choices = [repr(candidate) for candidate in by_folded.values()]
    if not choices:
        return ""
    return f"; choose from {', '.join(choices[:8])}{', ...' if len(choices) > 8 else ''}"
