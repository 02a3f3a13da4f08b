"""What every format's reader is given."""

from pathlib import Path

from ..support import limits
from ..support.dialect import LINE_END
from ..support.files import read_text


class ModelFile:
    """A model's text, with each line ended by a newline, and the options of `load` that a reader may need."""

    def __init__(self, path: str, *, encoding: str | None, match: str | None, format_is_named: bool) -> None:
        self.path, self.encoding, self.match, self.format_is_named = path, encoding, match, format_is_named
        self.files: list[Path] = []  # All that were read, so that no array is written over them.
        self.text = LINE_END.sub("\n", self.read(path))

    def read(self, path: str) -> str:
        """Return the text of a file that belongs to the model, such as a companion with its rules."""
        self.files.append(Path(path).absolute())
        return read_text(path, limits.MAX_MODEL_BYTES, encoding=self.encoding)
