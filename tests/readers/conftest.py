import pytest


@pytest.fixture
def saved(tmp_path):
    """Write text to a file, byte for byte, and return its path."""

    def save(text, name="model.txt"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save
