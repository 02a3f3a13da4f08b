"""A run's folder: a SQLite store that every trial is committed to as it ends, and a lock."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cagen_py.support.errors import InputError, option

from ..evaluation.loop import OutcomeKey
from ..evaluation.trial import NO_SCORES, Outcome, Scores, Trial
from .summary import Summary

FORMAT = 2  # Format 1 lacks the facts' checksums and the sample of tuned rows, and see `_trial`.
STORE = "run.sqlite"
_LOCK = "run.lock"
_SCHEMA = (
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT)",
    "CREATE TABLE outcomes (fit TEXT, size INTEGER, fold INTEGER, outcome TEXT,"
    " PRIMARY KEY (fit, size, fold))",
    "CREATE TABLE trials (strategy TEXT, number INTEGER, state TEXT, score REAL, trial TEXT,"
    " PRIMARY KEY (strategy, number))",
)


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database

    def get(self, name: str) -> Any:
        """Return a stored JSON value, such as "settings" or "summary", or None."""
        text, checksum = (self._text(fact) for fact in (name, f"{name} checksum"))
        with self._undamaged(name):
            if text and checksum and int(checksum) != zlib.crc32(text):
                raise ValueError
            return text and json.loads(text)

    def _text(self, name: str) -> bytes | None:
        row = self._database.execute(
            "SELECT CAST(value AS BLOB) FROM facts WHERE name = ?", (name,)
        ).fetchone()
        return row and row[0]  # type: ignore[no-any-return]

    @contextmanager
    def _undamaged(self, part: str) -> Iterator[None]:
        try:
            yield
        except ValueError, TypeError, KeyError:
            advice = (
                "repeat the run's command to rebuild it"
                if part == "summary"
                else f"give {option('out')} another folder"
            )
            raise InputError(
                f"{self.folder / STORE}: the run's record of its {part} is damaged; {advice}"
            ) from None

    def put(self, name: str, value: Any) -> None:
        text = json.dumps(value)
        with self._database:
            facts = [(name, text), (f"{name} checksum", str(zlib.crc32(text.encode())))]
            self._database.executemany("REPLACE INTO facts VALUES (?, ?)", facts)

    def commit(self, trials: Sequence[Trial], outcomes: Mapping[OutcomeKey, Outcome]) -> None:
        with self._database:
            self._database.executemany(
                "REPLACE INTO outcomes VALUES (?, ?, ?, ?)",
                [(*key, json.dumps(vars(outcome))) for key, outcome in outcomes.items()],
            )
            self._database.executemany(
                "REPLACE INTO trials VALUES (?, ?, ?, ?, ?)",
                [(t.strategy, t.number, t.state, t.score, json.dumps(vars(t), default=vars)) for t in trials],
            )

    def outcomes(self) -> dict[OutcomeKey, Outcome]:
        rows = self._database.execute("SELECT fit, size, fold, outcome FROM outcomes")
        with self._undamaged("fits"):
            return {(fit, size, fold): Outcome(**json.loads(outcome)) for fit, size, fold, outcome in rows}

    def trials(self) -> list[Trial]:
        rows = self._database.execute("SELECT trial FROM trials ORDER BY strategy, number")
        with self._undamaged("trials"):
            return [_trial(json.loads(text)) for (text,) in rows]


def _trial(fields: dict[str, Any]) -> Trial:
    if race := fields.pop("race", None):  # Format 1 kept an adaptive search's fields together.
        fields |= {"origin": race["kind"], "key": race["key"], "point": race["point"]}
        fields |= {"intermediate_values": race["marks"], "extrapolated": race["doubt"]}
    values = {stage: Scores(*scores) for stage, scores in fields.get("intermediate_values", {}).items()}
    fields |= {"intermediate_values": values, "extrapolated": Scores(*fields.get("extrapolated", NO_SCORES))}
    fields["outcomes"] = [Outcome(**outcome) for outcome in fields["outcomes"]]
    return Trial(**fields)


@contextmanager
def _connected(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(folder / STORE, timeout=10)) as database:
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise InputError(f"{folder}: this run has format {version}, which needs a later cagen-py")
            yield database
    except sqlite3.Error as error:
        raise InputError(f"{folder / STORE}: {error}") from None


def _is_new(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


@contextmanager
def open_store(folder: str | os.PathLike[str], settings: Mapping[str, Any]) -> Iterator[Store]:
    """Start a run in a folder, or resume the one there. `settings` is all that its results depend on."""
    folder = Path(folder)
    if folder.is_file() or (
        folder.is_dir() and not (folder / STORE).exists() and set(os.listdir(folder)) - {_LOCK}
    ):
        raise InputError(
            f"{folder}: this exists and is not a run's folder; give {option('out')} another folder"
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder}: another process is working on this run") from None
    with lock, _connected(folder) as database:
        store = Store(folder, database)
        if _is_new(database):
            database.execute("BEGIN")
            for statement in _SCHEMA:
                database.execute(statement)
            store.put("settings", settings)
        stored, given = store.get("settings") or {}, json.loads(json.dumps(settings))
        if other := [
            name for name in given | stored if json.dumps(stored.get(name)) != json.dumps(given.get(name))
        ]:
            raise InputError(
                f"{folder}: this run was made with other settings ({', '.join(other)}); "
                f"give {option('out')} another folder"
            )
        database.execute(f"PRAGMA user_version = {FORMAT}")
        try:
            store.get("summary")
        except InputError:  # The trials hold all that it was made from.
            store.put("summary", None)
        # With a write-ahead log a commit survives a killed process without waiting for the disk.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        yield store
        database.execute("PRAGMA busy_timeout = 0")
        try:
            database.execute("PRAGMA journal_mode = DELETE")  # One file again, readable from anywhere.
        except sqlite3.OperationalError:
            return  # Somebody is reading it, and the log does no harm.


@dataclass(frozen=True)
class Run:
    """What `read_run` returns."""

    folder: Path
    settings: dict[str, Any]  # "kind" names the command that made it.
    summary: Summary | None  # None until the run has finished.
    trials: list[Trial]


def read_fact(folder: str | os.PathLike[str], name: str) -> Any:
    with _connected(Path(folder)) as database:
        return Store(Path(folder), database).get(name)


def read_run(folder: str | os.PathLike[str]) -> Run:
    """Read the run in `folder`, finished or not, without disturbing a process that is working on it."""
    folder = Path(folder)
    if not (folder / STORE).is_file():
        raise InputError(f"{folder}: this is not a run's folder; it has no {STORE}")
    with _connected(folder) as database:
        store = Store(folder, database)
        return Run(folder, store.get("settings"), store.get("summary"), store.trials())


def stored_name(name: str, run: int) -> str:
    """Each run of a comparison is stored as a strategy, so that runs can be added and samples enlarged."""
    return f"{name}/{run}"


def by_strategy_and_run(trials: Iterable[Trial]) -> list[Trial]:
    """Return a comparison's stored trials under their strategies' plain names."""
    parts = ((trial, trial.strategy.rsplit("/", 1)) for trial in trials)
    return [replace(trial, strategy=name, run=int(run)) for trial, (name, run) in parts]
