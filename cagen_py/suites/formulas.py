"""Keeping text from being run as a formula when a spreadsheet opens a file."""

import re
from collections.abc import Sequence

_FORMULA = re.compile(
    r"""
    (?! \s*+ [+-] (\d++\.?\d*+ | \.\d++) ([eE][+-]?\d++)? \s*+ $ )  # A signed number is none.
    ( (\s*+ [=+@] | [\t\r]) \s*+ \S
    # After a minus: a call, a link or arithmetic, but not an option such as -x or --std=c++17.
    | \s*+ - ( .* [(|!] | [^=]* [+*^&] | [\d.]++ \s*+ [-/] ) )
    """,
    re.VERBOSE | re.DOTALL,
)


def guard_formula(text: str) -> str:
    """Return the text, with a `'` in front if a spreadsheet would run it.

    That goes for `=1+1`, `+cmd`, `@SUM(A1)` and `-2+3`, but not for numbers and options such as `-1` and `-x`.
    """
    return f"'{text}" if _FORMULA.match(text) else text


def guards(texts: Sequence[str]) -> dict[str, str]:
    """Map each of the texts that needs a guard to a guarded form that no other text has."""
    taken, found = set(texts), {}
    for text in filter(_FORMULA.match, texts):
        guarded = guard_formula(text)
        while guarded in taken:
            guarded = f"'{guarded}"
        taken.add(guarded)
        found[text] = guarded
    return found
