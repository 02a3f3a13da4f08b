"""Where rows come from: CSV (plain, compressed or zipped), Parquet or a data frame, as Arrow batches."""

from __future__ import annotations

import csv
import os
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cagen_py import InputError, suggestion

from .cells import Dialect
from .layout import find_layout

Data = str | os.PathLike[str] | pd.DataFrame

_HEAD_BYTES = 1 << 20
_BLOCK_BYTES = 4 << 20
_BATCH_ROWS = 1 << 17


class Source:
    """A table that can be read, any number of times, in batches of rows."""

    label: str
    names: list[str]
    dialect = Dialect()
    notes: Sequence[str] = ()  # On rows that were skipped.

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        """Yield the named columns, a batch of rows at a time."""
        raise NotImplementedError

    def find(self, name: str) -> str | None:
        """Return the table's spelling of a column's name. Letter case counts only where it must."""
        if name in self.names:
            return name
        matches = [known for known in self.names if known.casefold() == name.strip().casefold()]
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise InputError(f"{self.label}: there is no column {name!r}{suggestion(name, self.names)}")
        return found

    def _name_columns(self, header: Sequence[object]) -> None:
        self.names = [str(cell).strip() or f"column {number}" for number, cell in enumerate(header, 1)]
        for name, count in Counter(self.names).items():
            if count > 1:
                raise InputError(
                    f"{self.label}: {count} columns are named {name!r}; the first row must hold the names"
                )


def open_source(data: Data) -> Source:
    if isinstance(data, pd.DataFrame):
        return _Frame(data)
    with _opened(Path(data)) as file:
        head = file.read(_HEAD_BYTES)
    return _Parquet(Path(data)) if head.startswith(b"PAR1") else _Csv(Path(data), head)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, the only file in a zip, or `archive.zip/member`. Any fault in reading names the path."""
    archive = next((part for part in (path, *path.parents) if part.suffix.lower() == ".zip"), None)
    try:
        if archive and archive.is_file():
            with zipfile.ZipFile(archive) as zipped, zipped.open(_member(zipped, archive, path)) as file:
                yield file
        elif path.is_dir():
            raise InputError(f"{path}: this is a folder; name one CSV or Parquet file")
        elif not path.is_file():
            raise InputError(f"{path}: {'this is not a regular file' if path.exists() else 'no such file'}")
        elif {".tar", ".tgz"} & set(path.suffixes):
            with tarfile.open(path) as tar:
                raise InputError(
                    f"{path}: unpack this archive and name one of: {', '.join(tar.getnames()[:20])}"
                )
        else:
            packing = "gzip" if path.suffix.lower() == ".gz" else "detect"
            # In a name such as data.parquet.gz, the suffix tells how the columns inside are packed.
            with pa.input_stream(path, None if ".parquet" in path.suffixes[-2:] else packing) as file:
                yield file
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: this is neither Parquet nor UTF-8 text; unpack it, or save it as CSV in UTF-8"
        ) from None
    except (
        OSError,
        EOFError,
        RuntimeError,
        csv.Error,
        zlib.error,
        zipfile.BadZipFile,
        tarfile.TarError,
    ) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    except pa.ArrowException as error:
        advice = "; save it as CSV in UTF-8" if "UTF8" in str(error) else ""
        raise InputError(f"{path}: {str(error)[:160]}{advice}") from None


def _member(zipped: zipfile.ZipFile, archive: Path, path: Path) -> str:
    members = [
        name
        for name in zipped.namelist()
        if not name.endswith(("/", ".DS_Store")) and not name.startswith("__MACOSX/")
    ]
    if path == archive and len(members) == 1:
        return members[0]
    if (wanted := path.relative_to(archive).as_posix()) in members:
        return wanted
    if not members:
        raise InputError(f"{archive}: the archive is empty")
    raise InputError(
        f"{archive}: the archive holds {', '.join(members[:20])}; name one, as in {archive / members[0]}"
    )


class _Csv(Source):
    def __init__(self, path: Path, head: bytes) -> None:
        self.path, self.label = path, str(path)
        if len(head) == _HEAD_BYTES:
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
        with _opened(path):
            text = head.decode("utf-8-sig")
        self.dialect, header, self._skip, self.notes = find_layout(text, self.label)
        self._name_columns(header)
        self._header = [cell.strip() for cell in header]

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        def on_ragged_row(row: Any) -> str:
            return "error" if row.text.strip(f" \t\x1a{self.dialect.separator}") else "skip"

        with _opened(self.path) as file:
            reader = pyarrow.csv.open_csv(
                file,
                # Without threads, Arrow's messages give the row's number.
                pyarrow.csv.ReadOptions(
                    column_names=self.names, skip_rows=self._skip, block_size=_BLOCK_BYTES, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.dialect.separator,
                    newlines_in_values=True,
                    invalid_row_handler=on_ragged_row,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            for batch in reader:
                if all(column.null_count for column in batch.columns):
                    batch = batch.filter(_any_filled(batch))
                yield _without_row(batch, self._header).select(columns).columns


def _without_row(batch: pa.RecordBatch, header: Sequence[str]) -> pa.RecordBatch:
    """Drop the copies of the header that joining files leaves."""
    same = pa.scalar(True)
    for column, name in zip(batch.columns, header, strict=True):
        same = pc.and_(same, pc.equal(pc.utf8_trim(column, " \ufeff"), name).fill_null(not name))
        if not pc.any(same).as_py():
            return batch
    return batch.filter(pc.invert(same))


def _any_filled(batch: pa.RecordBatch) -> pa.Array:
    filled = batch.column(0).is_valid()
    for column in batch.columns[1:]:
        filled = pc.or_(filled, column.is_valid())
    return filled


class _Parquet(Source):
    def __init__(self, path: Path) -> None:
        import pyarrow.parquet

        self.path, self.label = path, str(path)
        with _opened(path) as file:
            self._stored = pyarrow.parquet.ParquetFile(file).schema_arrow.names
        self._name_columns(self._stored)

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        import pyarrow.parquet

        stored = [self._stored[self.names.index(name)] for name in columns]
        with _opened(self.path) as file:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(_BATCH_ROWS, columns=stored):
                yield batch.select(stored).columns


class _Frame(Source):
    def __init__(self, frame: pd.DataFrame) -> None:
        self.label = "the data frame"
        self._name_columns(list(frame.columns))
        self.frame = frame.set_axis(self.names, axis="columns")

    def batches(self, columns: Sequence[str]) -> Iterator[list[pa.Array]]:
        mixed = {name: "str" for name in columns if self.frame[name].dtype == object}
        table = pa.Table.from_pandas(self.frame[list(columns)].astype(mixed), preserve_index=False)
        for batch in table.to_batches(_BATCH_ROWS):
            yield batch.columns
