"""One experiment: choose the features, train whichever models the run's folder lacks, and score them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cagen_py.support.errors import InputError, option
from cagen_py.support.files import replacing
from hpo.analysis.assessment import finite, intervals
from hpo.analysis.curves import describe_outputs
from hpo.analysis.measures import scores
from hpo.data.preparation import Preparation, Rows
from hpo.evaluation.loop import Loop
from hpo.executors.pool import MAX_THREADS
from hpo.learners.params import Params
from hpo.learners.predictions import Output
from hpo.runs.store import Store
from hpo.runs.voting import tally

from ..study import Study
from .members import Job, Member, importances, train_member

EXPERIMENTS = {"none": "A", "lgbm": "B", "rf": "C"}
MIN_IMPORTANCE = 0.005
_SELECTION_ROWS = 200_000
_CHECK_ROWS = 20_000


@dataclass(frozen=True)
class Design:
    """What all of a run's experiments share."""

    study: Study
    preparation: Preparation
    shards: list[Rows]
    params_for: Callable[[int], Params]  # From the number of rows that a model trains on.
    vote: str
    compare: bool
    cores: int

    @property
    def shard_params(self) -> Params:
        return self.params_for(len(self.shards[0]))


def deal_shards(study: Study, count: int) -> list[Rows]:
    """Divide the training rows into disjoint shards, equal in size and in their mix of labels."""
    rows = np.random.default_rng(study.options.seed).permutation(study.splits.train)
    labels = study.table.labels
    if study.classes and np.count_nonzero(np.bincount(labels[rows]) >= count) < 2:
        raise InputError(
            f"too few training rows to give each of {count} shards two classes; use fewer {option('shards')}"
        )
    if len(rows) < 2 * count:
        raise InputError(
            f"{len(rows)} training rows are too few for {count} shards; use fewer {option('shards')}"
        )
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return [np.sort(rows[number::count]) for number in range(count)]


def _sample(rows: Rows, most: int, seed: int) -> Rows:
    return (
        rows if len(rows) <= most else np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))
    )


class Experiment:
    def __init__(self, design: Design, select: str, loop: Loop, store: Store) -> None:
        self.design, self.select, self.loop, self.store = design, select, loop, store
        self.study, self.name = design.study, EXPERIMENTS[select]
        self.importances = None if select == "none" else self._importances()
        self.preparation = design.preparation
        if self.importances:
            # Among hundreds of features that are all alike, none may reach the threshold.
            least = min(MIN_IMPORTANCE, max(self.importances.values()))
            self.preparation = self.preparation.only(
                [n for n, share in self.importances.items() if share >= least]
            )

    def _importances(self) -> dict[str, float]:
        fact, preparation = f"{self.name}-importances", self.design.preparation
        if self.store.get(fact) is None:
            rows = _sample(self.study.splits.train, _SELECTION_ROWS, self.study.options.seed)
            task = partial(importances, self.select, preparation, rows, self.design.cores)
            (found,) = self.loop.train(f"experiment {self.name}: ranking the features", [(fact, task)])
            self.store.put(fact, dict(zip(preparation.columns, found / (found.sum() or 1), strict=True)))
        return dict(self.store.get(fact))

    def members(self, learner: str) -> list[str]:
        return [f"{self.name}-{learner}-{number}" for number in range(1, len(self.design.shards) + 1)]

    def _baselines(self) -> list[str]:
        return (
            [] if not self.design.compare else ["naive_bayes", "linear"] if self.study.classes else ["linear"]
        )

    def _checked_rows(self, number: int) -> Rows:
        """Rows of the next shard, without twins of this one's, on which this one's model is validated."""
        shards, groups = self.design.shards, self.study.splits.groups
        rows = _sample(shards[(number + 1) % len(shards)], _CHECK_ROWS, self.study.options.seed)
        return rows[~np.isin(groups[rows], groups[shards[number]])]

    def train(self) -> None:
        design, splits = self.design, self.study.splits
        wanted = [(f"{self.name}-single", "lgbm", splits.train, splits.test)] if design.compare else []
        for number, name in enumerate(self.members("lgbm")):
            wanted.append(
                (name, "lgbm", design.shards[number], np.append(splits.test, self._checked_rows(number)))
            )
        for learner in self._baselines():
            pairs = zip(self.members(learner), design.shards, strict=True)
            wanted += [(name, learner, shard, splits.test) for name, shard in pairs]
        missing = [one for one in wanted if not self._is_kept(one[0])]
        if 0 < len(missing) < len(wanted):
            self.study.tell(f"Resuming: {len(wanted) - len(missing)} of {len(wanted)} models are done.")
        # The same for all: LightGBM's thread count is shared by the whole process.
        threads = design.cores // min(design.cores, MAX_THREADS, len(design.shards) + design.compare)
        tasks: list[tuple[str, Callable[[Any], Any]]] = []
        for name, learner, rows, scored in missing:
            params = design.params_for(len(rows)) if rows is splits.train else design.shard_params
            tasks.append(
                (name, partial(train_member, Job(learner, params, self.preparation, rows, scored, threads)))
            )
        self.loop.train(
            f"experiment {self.name}: training", tasks, lambda n, member: self._keep(tasks[n][0], member)
        )

    def _path(self, name: str, suffix: str) -> Path:
        return self.store.folder / f"{name}{suffix}"

    def _keep(self, name: str, member: Member) -> None:
        """Write a model's files, and only then record it as done."""
        paths = [self._path(name, ".npy")]
        with replacing(paths[0]) as scratch, scratch.open("wb") as file:
            np.save(file, member.output)
        if member.exported:
            paths.append(self._path(name, ".txt"))
            with replacing(paths[1]) as scratch:
                scratch.write_bytes(member.exported)
        self.store.put(
            name, {"seconds": member.seconds, "files": {path.name: _sha256(path) for path in paths}}
        )

    def _is_kept(self, name: str) -> bool:
        record = self.store.get(name)
        return bool(record) and all(
            _sha256(self.store.folder / f) == sha for f, sha in record["files"].items()
        )

    def model_files(self) -> dict[str, str]:
        return {f"{name}.txt": self.store.get(name)["files"][f"{name}.txt"] for name in self.members("lgbm")}

    def _output(self, name: str, rows: slice) -> Output:
        return self.study.scale.undo(np.load(self._path(name, ".npy"), allow_pickle=False)[rows])

    def test_outputs(self) -> dict[str, Any]:
        """Describe the members' mean output, which is what `hpo predict` gives as probabilities."""
        test = self.study.splits.test
        mean = tally(self._output(name, slice(len(test))) for name in self.members("lgbm")).mean
        return describe_outputs(self.study.table.labels[test], mean)

    def results(self) -> dict[str, Any]:
        study, test = self.study, self.study.splits.test
        labels, tested = study.table.labels[test], slice(len(test))

        def row(learner: str, kind: str, names: list[str], output: Output) -> dict[str, Any]:
            seconds = sum(self.store.get(name)["seconds"] for name in names)
            return {
                "learner": learner,
                "kind": kind,
                **scores(labels, output, study.classes),
                "seconds": seconds,
            }

        models, gain, interval = [], None, None
        for learner in ("lgbm", *self._baselines()):
            names = self.members(learner)
            models += [
                row(learner, f"shard {n}", [name], self._output(name, tested))
                for n, name in enumerate(names, 1)
            ]
            joined = tally(self._output(name, tested) for name in names).decision(self.design.vote)
            models.append(row(learner, "ensemble", names, joined))
            if learner == "lgbm":
                single = self._output(f"{self.name}-single", tested) if self.design.compare else joined
                interval, gain = intervals(
                    study.metric, test, joined, single, study.splits.groups[test], study.options.seed
                )
                if self.design.compare:
                    models.append(row(learner, "single", [f"{self.name}-single"], single))
        checks = [
            study.metric.on(rows, self._output(name, slice(len(test), None)))
            for number, name in enumerate(self.members("lgbm"))
            if (rows := self._checked_rows(number)).size
        ]
        return {
            "name": self.name,
            "select": self.select,
            "features": self.preparation.columns,
            "importances": self.importances,
            "validation_score": finite(float(np.mean(checks))) if checks else None,
            "test_score": models[len(self.design.shards)][study.metric.name],
            "test_interval": interval,
            "gain_interval": gain if self.design.compare else None,
            "models": models,
        }


def _sha256(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
