"""The generator's benchmark cases, with the published results that they are compared with."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import cagen_py

# The spaces of "Covering Arrays ML HPO for Static Malware Detection", with cAgen's rows at t=2, 3 and 4.
PAPER_SPACES = {
    "RF": ("3,4,2,2,2,4", (16, 50, 96)),
    "LightGBM": ("2,2,3,2,6", (18, 36, 72)),
    "XGBoost": ("8,2,6,6,6", (48, 288, 1728)),
    "DT": ("4,2,2,2,4", (16, 32, 64)),
}
TCAS = "10^2,4,3^2,2^7"


class Case(NamedTuple):
    name: str
    strength: int
    load: Callable[[], cagen_py.Model]
    published: dict[str, Any]

    @property
    def key(self) -> str:
        return f"{self.name} t={self.strength}"


def of_levels(levels: str, strength: int, name: str | None = None, **published: Any) -> Case:
    return Case(name or levels, strength, partial(cagen_py.load, levels), published)


def _table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def paper(_: Path | None = None) -> Iterator[Case]:
    for name, (levels, rows) in PAPER_SPACES.items():
        for strength, count in enumerate(rows, 2):
            yield of_levels(levels, strength, name, cagen=count)


def size_grid(corpus: Path) -> Iterator[Case]:
    for row in _table(corpus / "tables/size-grid.csv"):
        sizes = {"best": int(row["best_known"]), "ipog": int(row["plain_ipog"])}
        yield of_levels(f"{row['v']}^{row['k']}", int(row["t"]), **sizes)  # type: ignore[arg-type]


def off_grid(corpus: Path) -> Iterator[Case]:
    """Draw 25 cases that the grid lacks, from between its least and most levels and columns at each strength."""
    grid = {(int(row["t"]), int(row["v"]), int(row["k"])) for row in _table(corpus / "tables/size-grid.csv")}
    region: set[tuple[int, int, int]] = set()
    for strength in {case[0] for case in grid}:
        _, vs, ks = zip(*(case for case in grid if case[0] == strength), strict=True)
        region.update(product([strength], range(min(vs), max(vs) + 1), range(min(ks), max(ks) + 1)))
    known = [[int(row[key]) for key in "tvkN"] for row in _table(corpus / "tables/best-known.csv")]
    for strength, levels, columns in sorted(Random(0).sample(sorted(region - grid), 25)):
        best = min(rows for t, v, k, rows in known if (t, v) == (strength, levels) and k >= columns)
        yield of_levels(f"{levels}^{columns}", strength, best=best)


def competition(corpus: Path, strengths: tuple[int, ...] = (2, 3)) -> Iterator[Case]:
    results: dict[tuple[str, int], dict[str, dict[str, str]]] = defaultdict(dict)
    for row in _table(corpus / "ct2023/results.csv"):
        results[row["instance"], int(row["strength"])][row["tool"]] = row
    for strength in strengths:
        for path in sorted((corpus / "ct2023/acts").glob("*.txt")):
            entrants, published = results[path.stem, strength], dict[str, Any]()
            if entrants:
                published["best"] = min(int(entry["rows"]) for entry in entrants.values())
            if cagen := entrants.get("cagen"):
                published |= {"cagen": int(cagen["rows"]), "cagen_seconds": float(cagen["seconds"])}
            yield Case(path.stem, strength, partial(_competition_model, path), published)


def _competition_model(acts: Path) -> cagen_py.Model:
    try:
        return cagen_py.load(acts)
    except cagen_py.InputError:  # One ACTS file uses a value that it does not declare.
        return cagen_py.load(next((acts.parents[1] / "ctwedge").glob(f"{acts.stem}.*")))


def cohen(corpus: Path, strength: int) -> Iterator[Case]:
    for row in _table(corpus / "cohen/best-published.csv"):
        if int(row["strength"]) == strength:
            load = partial(cagen_py.load, corpus / f"cohen/{row['instance']}.model")
            yield Case(row["instance"], strength, load, {"best": int(row["rows"])})


def hsca(corpus: Path, strength: int) -> Iterator[Case]:
    """Cohen's real systems; at strength 4 also every third synthetic one, and at 5 only the three smallest."""
    names = ["spins", "bugzilla", "spinv"] + ["apache", "gcc"] * (strength < 5)
    names += [f"syn_{number}" for number in range(3, 31, 3)] * (strength == 4)
    for row in _table(corpus / "cohen/hsca.csv"):
        if int(row["strength"]) == strength and row["instance"] in names:
            load = partial(cagen_py.load, corpus / f"cohen/{row['instance']}.model")
            yield Case(row["instance"], strength, load, {"best": int(row["rows"])})


def peers(corpus: Path) -> Iterator[Case]:
    best: dict[tuple[str, int], int] = {}
    for row in _table(corpus / "tables/peers.csv"):
        if row["valid"] == "True":
            key = row["instance"], int(row["t"])
            best[key] = min(int(row["rows"]), best.get(key, int(row["rows"])))
    named = {name: levels for name, (levels, _) in PAPER_SPACES.items()} | {"TCAS": TCAS}
    for (name, strength), rows in best.items():
        yield of_levels(named.get(name, name), strength, name, best=rows)


def cagen_exports(corpus: Path) -> Iterator[Case]:
    """An export's strength is the highest at which it verifies."""
    folder = corpus / "cagen-exports"
    definitions = {path.name.lower(): path for path in folder.glob("fhir/*-definition.txt")}
    for export in sorted(folder.rglob("*.csv")):
        stem = export.stem.removesuffix("-params")
        if export.parent.name == "fhir":
            sources = [next(path for name, path in definitions.items() if name.startswith(stem.lower()))]
        else:
            stem, sources = (
                export.parent.name,
                [export.with_name("parameter_space.txt"), export.with_name("constraints.txt")],
            )
        load = partial(_joined_model, sources)
        model = load()
        rows = cagen_py.read_array(export, model)
        strength = next(t for t in range(4, 0, -1) if cagen_py.verify(model, rows, t))
        yield Case(stem, strength, load, {"cagen": len(rows)})


def _joined_model(sources: list[Path]) -> cagen_py.Model:
    with tempfile.TemporaryDirectory() as folder:
        joined = Path(folder) / "model.txt"
        joined.write_bytes(b"\n".join(source.read_bytes() for source in sources))
        return cagen_py.load(joined)


SUITES: dict[str, Callable[[Path], Iterator[Case]]] = {
    "paper": paper,
    "cagen-exports": cagen_exports,
    "size-grid": size_grid,
    "off-grid": off_grid,
    "cohen-t2": partial(cohen, strength=2),
    "cohen-t3": partial(cohen, strength=3),
    **{f"hsca-t{strength}": partial(hsca, strength=strength) for strength in (3, 4, 5)},
    "competition": competition,
    "peers": peers,
}


def cases_of(suite: str, reference: Path | None) -> list[Case]:
    """Without the reference folder, only the paper's spaces are at hand."""
    if reference is None:
        return list(paper()) if suite == "paper" else []
    return list(SUITES[suite](reference / "corpus"))


def check(model: cagen_py.Model, array: cagen_py.CoveringArray, case: Case) -> None:
    if not (report := cagen_py.verify(model, array, case.strength)):
        raise AssertionError(f"{case.key}: {report}")


def warm_up() -> None:
    """Have every kernel compiled and loaded, so that no case pays for it."""
    model = cagen_py.Model([5] * 14, constraints=["p0 != p1 or p2 > 0"])
    for algorithm in ("auto", "fipog-f"):
        cagen_py.verify(model, cagen_py.generate(model, 4, algorithm=algorithm), 4)
    cagen_py.generate(model, 3)
    cagen_py.generate(model, 5)
