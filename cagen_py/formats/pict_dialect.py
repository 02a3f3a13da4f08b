"""The choices that PICT's command line makes about how a model is read."""

from typing import NamedTuple

NAMELESS = "(no name)"  # PICT lets a name be empty, and a model does not.


class Dialect(NamedTuple):
    value_separator: str = ","
    alias_separator: str = "|"
    negative_prefix: str = "~"
    case_sensitive: bool = False
    # Whether to do as PICT does throughout, where `load` would refuse a likely slip or accept more than PICT.
    faithful: bool = False

    def key(self, text: str) -> str:
        """Return text as PICT compares and orders it."""
        return text if self.case_sensitive else text.upper()
