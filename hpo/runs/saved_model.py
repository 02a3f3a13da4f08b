"""A run's saved model: a JSON manifest beside a file in the learner's own format. Loading runs no code."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cagen_py.support.errors import InputError
from cagen_py.support.files import replacing

from ..data.cells import Dialect
from ..data.column_types import ColumnType
from ..data.preparation import Preparation
from ..data.table import Table
from ..data.target import Scale, Target
from ..evaluation.table_folds import Trained
from ..executors.row_blocks import RowBlocks
from ..learners import member
from ..learners.base import Builtin
from ..learners.coding import CODING, Coding
from ..learners.mixing import mix
from ..learners.params import Params
from ..learners.predictions import Predictor
from .store import STORE, read_fact, read_run
from .voting import Tally, concatenated, tally

FORMAT = 2
MANIFEST = "model.json"


class _LaterFormatError(InputError):
    """A model that this release must neither read nor replace."""


@dataclass(frozen=True, repr=False)
class SavedModel:
    target: Target
    scale: Scale
    dialect: Dialect | None  # Of the training file.
    types: dict[str, ColumnType]  # Of the columns that the features are made from.
    preparation: Preparation
    identifiers: list[str]  # Not features, but worth repeating beside predictions.
    members: list[tuple[str | None, Predictor]]  # Each with the name of its coding.
    codings: dict[str | None, Coding]
    weights: list[float]
    power: float | None  # A blend has one,
    vote: str | None  # and an ensemble this.
    is_final: bool
    threshold: float | None  # Above this probability, a row is of the positive class.
    blocks: RowBlocks  # The last, so that unpickling has imported the members' libraries by then.

    def output(self, batches: Iterable[Any], prepare: Callable[[Any], Any]) -> Tally:
        """Return the probabilities or values of rows. `prepare` makes the members' matrix of a block of them."""
        if found := self.blocks.map(lambda block: self._output(prepare(block)), iter(batches)):
            return concatenated(found)
        return Tally(np.empty((0, len(self.target.classes)) if self.target.classes else 0), None)

    def _output(self, plain: Any) -> Tally:
        matrices = {name: coding.apply(plain) for name, coding in self.codings.items()}
        outputs = (predict(matrices[coding]) for coding, predict in self.members)
        if self.vote:
            output, votes = tally(outputs)
        else:
            output, votes = mix(outputs, self.weights, self.power) if self.power else next(outputs), None
        if not self.target.classes:
            return Tally(self.scale.undo(output), None)
        if output.dtype != np.float64:  # NumPy would round a threshold to XGBoost's 32 bits.
            output = output.astype(np.float64)
            if output.shape[1] == 2:
                output[:, 0] = 1 - output[:, 1]
            else:
                output /= output.sum(axis=1, keepdims=True)
        return Tally(output, votes)

    def chosen(self, output: Tally, threshold: float | None) -> NDArray[np.intp]:
        """Return each row's position among the classes."""
        if threshold is None:
            return np.asarray(output.decision(str(self.vote)).argmax(axis=1))
        return (output.mean[:, 1] > threshold).astype(np.intp)

    def columns(self, output: Tally, threshold: float | None) -> dict[str, Any]:
        """Return what `hpo predict` writes."""
        if not (classes := self.target.classes):
            return {"prediction": output.mean}
        chosen = self.chosen(output, threshold)
        columns = {"prediction": np.array(classes)[chosen]}
        columns |= {f"probability_{label}": output.mean[:, code] for code, label in enumerate(classes)}
        if output.votes is not None and self.vote == "majority":
            columns["votes"] = output.votes[np.arange(len(chosen)), chosen]
        return columns


@dataclass(frozen=True)
class Member:
    learner: str
    params: Params
    model: Trained
    weight: float = 1.0


def save_model(
    folder: Path,
    members: Sequence[Member],
    table: Table,
    scale: Scale,
    power: float | None = None,
    is_final: bool = True,
    threshold: float | None = None,
) -> None:
    """Save one model, or a blend with its `power`. Whatever was there stays whole until this is."""
    files, listed = dict[str, str](), []

    def write(stem: str, suffix: str, content: bytes) -> str:
        sha256 = hashlib.sha256(content).hexdigest()
        name = f"{stem}{suffix}" if is_final else f"early-{sha256[:8]}{suffix}"
        if name not in files:
            with replacing(folder / name) as scratch:
                scratch.write_bytes(content)
        files[name] = sha256
        return name

    for number, one in enumerate(members, 1):
        file = write(f"member-{number}" if power else "model", member(one.learner).suffix, one.model.exported)
        coding = one.model.coding
        coding_file = (
            write(f"coding-{one.params[CODING]}", ".npz", coding.export())
            if coding.sources or coding.pairs
            else None
        )
        listed.append(
            {
                "learner": one.learner,
                "file": file,
                "coding": coding_file,
                "weight": one.weight,
                "params": one.params,
            }
        )
    preparation = members[0].model.preparation
    save_manifest(
        folder, files, listed, table, scale, preparation, power=power, is_final=is_final, threshold=threshold
    )
    for stale in folder.glob("early-*"):
        if stale.name not in files:
            stale.unlink()


def save_manifest(
    folder: Path,
    files: dict[str, str],
    members: Sequence[Mapping[str, Any]],
    table: Table,
    scale: Scale,
    preparation: Preparation,
    *,
    power: float | None = None,
    vote: str | None = None,
    is_final: bool = True,
    threshold: float | None = None,
) -> None:
    """Describe the model in `files`, which maps their names to their SHA-256."""
    used = set(preparation.columns)
    manifest = {
        "format": FORMAT,
        "is_final": is_final,
        "libraries": {one["learner"]: member(one["learner"]).library_version() for one in members},
        "files": files,
        "members": members,
        "power": power,
        "vote": vote,
        "threshold": None if threshold is None else float(threshold),
        "target": asdict(table.target),
        "scale": asdict(scale),
        "identifiers": table.identifiers,
        "dialect": table.dialect,
        "types": {
            name: asdict(one) for name, one in table.types.items() if used & {*one.feature_names(name)}
        },
        "preparation": asdict(preparation),
    }
    with replacing(folder / MANIFEST) as scratch:
        scratch.write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def equal_members(learner: str, files: Iterable[str], params: Params) -> list[dict[str, Any]]:
    return [
        {"learner": learner, "file": file, "coding": None, "weight": 1.0, "params": params} for file in files
    ]


@contextmanager
def _manifest(run: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Read a run's manifest. Any fault in using it names the file."""
    if not isinstance(run, str | os.PathLike):
        raise InputError(
            f'a run is named by its folder, such as summary["folder"], not a {type(run).__name__}'
        )
    path = Path(run, MANIFEST)
    if not path.is_file():
        if Path(run, STORE).is_file() and read_fact(run, "settings")["kind"] == "optimize":
            raise InputError(f"{run}: this run optimised a function, and has no model")
        raise InputError(f"{run}: there is no {MANIFEST} here; name the folder of a run that has finished")
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise _LaterFormatError(
                f"{path}: this model has format {manifest['format']}, which needs a later cagen-py"
            )
        yield manifest if manifest["format"] == FORMAT else _from_format_1(manifest, Path(run))
    except InputError, OSError:
        raise
    except Exception as error:
        raise InputError(f"{path}: the saved model cannot be loaded: {error!r:.200}") from None


def _from_format_1(manifest: dict[str, Any], run: Path) -> dict[str, Any]:
    """Format 1 knew numbers, categories and an ensemble's versions. Only its store names the library."""
    ensemble, preparation = manifest["ensemble"] or {}, manifest["preparation"]
    types: dict[str, Any] = {
        name: {"kind": "category" if name in preparation["categories"] else "number"}
        for name in preparation["columns"]
    }
    for name, parts in ensemble.get("versions", {}).get("numeric", {}).items():
        version = ColumnType("version", version=parts)
        if [types.pop(part) for part in version.feature_names(name) if part in types]:
            types[name] = asdict(version)
    libraries = {}
    with suppress(InputError):
        libraries[manifest["learner"]] = read_run(run).settings["library"]
    return manifest | {
        "is_final": True,
        "libraries": libraries,
        "members": equal_members(manifest["learner"], manifest["files"], manifest["params"]),
        "power": None,
        "vote": ensemble.get("vote"),
        "scale": {},
        "dialect": None,
        "types": types,
    }


def saved_files(run: str | os.PathLike[str]) -> list[str]:
    """Return the names of the files that make up a run's model."""
    with _manifest(run) as manifest:
        return [MANIFEST, *manifest["files"]]


def has_model(run: Path) -> bool:
    """Whether a run's model is there and undamaged."""
    try:
        with _manifest(run) as manifest:
            return _described(manifest).is_final and all(
                _checked(run / name, sha256) for name, sha256 in manifest["files"].items()
            )
    except _LaterFormatError:
        raise
    except InputError:
        return False


def load_model(run: str | os.PathLike[str]) -> SavedModel:
    with _manifest(run) as manifest:
        for learner, library in manifest["libraries"].items():
            _check_library(run, member(learner), library.split()[1])
        learners = [member(one["learner"]) for one in manifest["members"]]
        model = _described(manifest)

        def read(name: str) -> bytes:
            return _checked(Path(run, MANIFEST).with_name(name), manifest["files"][name])

        for learner, one in zip(learners, manifest["members"], strict=True):
            if (coding := one["coding"]) not in model.codings:
                model.codings[coding] = Coding.load(read(coding)) if coding else Coding()
            predict = model.blocks.on_one_thread(learner.load, read(one["file"]), len(model.target.classes))
            model.members.append((coding, predict))
        return model


def _described(manifest: dict[str, Any]) -> SavedModel:
    """Return the model, as yet without its predictors."""
    return SavedModel(
        Target(**manifest["target"]),
        Scale(**manifest["scale"]),
        manifest["dialect"] and Dialect(*manifest["dialect"]),
        {name: ColumnType(**fields) for name, fields in manifest["types"].items()},
        Preparation(**manifest["preparation"]),
        manifest["identifiers"],
        [],
        {},
        [one["weight"] for one in manifest["members"]],
        manifest["power"],
        manifest["vote"],
        manifest["is_final"],
        manifest.get("threshold"),
        RowBlocks(),
    )


def _check_library(run: object, learner: type[Builtin], saved: str) -> None:
    (library, installed), parts = learner.library_version().split(), learner.version_parts
    needed, found = (list(map(int, re.findall(r"\d+", version)[:parts])) for version in (saved, installed))
    if found < needed:
        raise InputError(
            f"{run}: this model was saved with {library} {saved}, and the older {installed} may predict "
            f"wrongly with it; install {library} {'.'.join(map(str, needed))} or later"
        )


def _checked(file: Path, sha256: str) -> bytes:
    if not file.is_file():
        raise InputError(f"{file}: this part of the model is missing")
    exported = file.read_bytes()
    if hashlib.sha256(exported).hexdigest() != sha256:  # The boosters can crash on a truncated file.
        raise InputError(f"{file}: the file is damaged, or is not the one that {MANIFEST} was saved with")
    return exported
