"""Where rows come from: CSV (plain, compressed or zipped), Parquet or a data frame, as Arrow batches."""

import io
import os
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
lazy import pyarrow.parquet

from cagen_py.support.dialect import DECIMAL_MARKS
from cagen_py.support.errors import InputError, option, suggestion
from cagen_py.support.files import checked_encoding, encoding_advice

from .cells import Dialect, unusable
from .layout import find_layout
from .quotes import Unpadded, check_quotes, spans_lines

Data = str | os.PathLike[str] | pd.DataFrame

_HEAD_BYTES = 1 << 20  # In which the layout is looked for.
# A batch is large enough for Python's share of the work to vanish, and small beside the table.
_BLOCK_BYTES = 4 << 20
_BATCH_ROWS = 1 << 17
_UNREADABLE = (
    UnicodeError,
    OSError,
    EOFError,
    RuntimeError,
    zlib.error,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class Source:
    """A table that can be read, any number of times, in batches of rows."""

    label: str
    names: list[str]
    dialect: Dialect | None = None  # Only CSV has one.
    declared: Mapping[str, str] = {}  # Columns that are stored as "category", "text" or "bool".
    notes: Sequence[str] = ()  # On rows that were skipped.

    def batches(self, columns: Sequence[str], keep_blank_rows: bool = False) -> Iterator[list[pa.Array]]:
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


def open_source(data: Data, encoding: str | None = None, decimal: str | None = None) -> Source:
    """Open a table. `encoding` (by default UTF-8) and `decimal` describe a CSV file."""
    if decimal not in (None, *DECIMAL_MARKS):
        raise InputError(f"{option('decimal')} must be . or , and not {decimal!r}")
    encoding = checked_encoding(encoding)
    if isinstance(data, pd.DataFrame):
        return _Frame(data)
    with _opened(Path(data)) as file:
        is_parquet = file.read(4) == b"PAR1"
    return _Parquet(Path(data)) if is_parquet else _Csv(Path(data), encoding, decimal)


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
        elif path.suffix.lower() in (".xlsx", ".xlsm", ".ods"):
            raise InputError(f"{path}: workbooks are not read; save the sheet as CSV")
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
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: this is neither Parquet nor {error.encoding.upper()} text; unpack it, or {encoding_advice()}"
        ) from None
    except _UNREADABLE as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    except pa.ArrowException as error:
        advice = f"; {encoding_advice()}" if "UTF8" in str(error) else ""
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
    def __init__(self, path: Path, encoding: str, decimal: str | None) -> None:
        self.path, self.label, self._encoding = path, str(path), encoding
        with self._as_utf8() as file:
            head = file.read(_HEAD_BYTES)
            if len(head) == _HEAD_BYTES:
                head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
            text = head.decode("utf-8-sig")
        dialect, header, self._skip, self.notes = find_layout(text, self.label)
        self.dialect: Dialect = dialect._replace(decimal=decimal or dialect.decimal)
        self._is_padded = f"{dialect.separator} " in text
        self._name_columns(header)
        self._header = [cell.strip() for cell in header]

    @contextmanager
    def _as_utf8(self) -> Iterator[IO[bytes]]:
        with _opened(self.path) as file:
            yield pa.transcoding_input_stream(pa.input_stream(file, None), self._encoding, "utf-8")

    def batches(self, columns: Sequence[str], keep_blank_rows: bool = False) -> Iterator[list[pa.Array]]:
        quotes_checked = False
        try:
            for batch in self._whole_batches(keep_blank_rows and len(self.names) == 1):
                if not quotes_checked and spans_lines(batch):
                    quotes_checked = True
                    self._check_quotes()
                if not keep_blank_rows and all(column.null_count for column in batch.columns):
                    batch = batch.filter(reduce(pc.or_, (column.is_valid() for column in batch.columns)))
                yield _without_row(batch, self._header).select(columns).columns
        except InputError:
            self._check_quotes()  # Arrow would name only what an open quote leads to.
            raise

    def _check_quotes(self) -> None:
        with self._as_utf8() as file:
            check_quotes(file, self.label, self.dialect.separator, self._skip, len(self.names))

    def _whole_batches(self, keep_empty_lines: bool) -> Iterator[pa.RecordBatch]:
        def on_ragged_row(row: Any) -> str:
            return "error" if row.text.strip(f" \t\x1a{self.dialect.separator}") else "skip"

        with self._as_utf8() as file:
            yield from pyarrow.csv.open_csv(
                io.BufferedReader(Unpadded(file, self.dialect.separator)) if self._is_padded else file,
                # Without threads, Arrow's messages give the row's number.
                pyarrow.csv.ReadOptions(
                    column_names=self.names, skip_rows=self._skip, block_size=_BLOCK_BYTES, use_threads=False
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.dialect.separator,
                    newlines_in_values=True,
                    ignore_empty_lines=not keep_empty_lines,
                    invalid_row_handler=on_ragged_row,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(self.names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )


def _without_row(batch: pa.RecordBatch, header: Sequence[str]) -> pa.RecordBatch:
    """Drop the copies of the header that joining files leaves."""
    same = pa.scalar(True)
    for column, name in zip(batch.columns, header, strict=True):
        same = pc.and_(same, pc.equal(pc.utf8_trim(column, " \ufeff"), name).fill_null(not name))
        if not pc.any(same).as_py():
            return batch
    return batch.filter(pc.invert(same))


def _declared_kind(stored: pa.DataType) -> str | None:
    kinds = {"string": "text", "large_string": "text", "string_view": "text", "bool": "bool"}
    return "category" if pa.types.is_dictionary(stored) else kinds.get(str(stored))


class _Parquet(Source):
    def __init__(self, path: Path) -> None:
        self.path, self.label = path, str(path)
        with _opened(path) as file:
            schema = pyarrow.parquet.ParquetFile(file).schema_arrow
        self._stored = schema.names
        self._name_columns(self._stored)
        # Parquet itself forgets that numbers were categories.
        described = (schema.pandas_metadata or {}).get("columns", ())
        categorical = {one.get("field_name") for one in described if one.get("pandas_type") == "categorical"}
        self.declared = {
            name: kind
            for name, stored in zip(self.names, schema, strict=True)
            if (kind := "category" if stored.name in categorical else _declared_kind(stored.type))
        }

    def batches(self, columns: Sequence[str], keep_blank_rows: bool = False) -> Iterator[list[pa.Array]]:
        stored = [self._stored[self.names.index(name)] for name in columns]
        with _opened(self.path) as file:
            for batch in pyarrow.parquet.ParquetFile(file).iter_batches(_BATCH_ROWS, columns=stored):
                yield batch.select(stored).columns


def _as_text(column: pd.Series[Any]) -> pd.Series[Any]:
    """Among words, the float 1.234 is spelled 1.2340, which no decimal mark takes for a thousand."""
    text = column.astype("str")
    is_doubtful = text.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}").to_numpy(copy=True)
    is_doubtful[is_doubtful] = [not isinstance(cell, str) for cell in column[is_doubtful]]
    return text.mask(is_doubtful, text + "0") if is_doubtful.any() else text


class _Frame(Source):
    def __init__(self, frame: pd.DataFrame) -> None:
        self.label = "the data frame"
        self._name_columns(list(frame.columns))
        self.frame = frame.set_axis(self.names, axis="columns")
        # The type "str" declares nothing: pandas gives it to any column of numbers with one stray word.
        kinds = {"category": "category", "string": "text", "bool": "bool", "boolean": "bool"}
        self.declared = {
            name: kinds[dtype.name]
            for name, dtype in zip(self.names, frame.dtypes, strict=True)
            if dtype.name in kinds
        }

    def batches(self, columns: Sequence[str], keep_blank_rows: bool = False) -> Iterator[list[pa.Array]]:
        def arrow(column: pd.Series[Any]) -> pa.Array:
            if isinstance(column.dtype, pd.SparseDtype):
                column = pd.Series(np.asarray(column), name=column.name)
            if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "O":
                column = column.astype(object)  # Intervals, or values of several types.
            if column.dtype == object or isinstance(column.dtype, pd.PeriodDtype):
                column = _as_text(column)
            try:
                cells = pa.array(column, from_pandas=True)
            except pa.ArrowException:
                raise unusable(column.name, column.dtype) from None
            return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells

        for start in range(0, len(self.frame), _BATCH_ROWS):
            rows = self.frame.iloc[start : start + _BATCH_ROWS]
            yield [arrow(rows[name]) for name in columns]
