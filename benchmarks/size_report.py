"""Writes the array-size report, in Markdown with two plots, from the results of `sizes` and `speed`."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean, median

from . import harness, peers, size_plots, sizes, speed, suites
from .harness import Record, Results

Group = dict[str, Record]

_SETS = [
    ("size-grid", "best", "Uniform grid, t=2..5", "best known (Colbourn's tables)"),
    ("off-grid", "best", "25 random uniform cases off that grid", "best known (Colbourn's tables)"),
    ("competition", "cagen", "Competition 2023, t=2 and 3", "cAgen"),
    ("competition", "best", "Competition 2023, t=2 and 3", "the best entrant (300 s each)"),
    ("cohen-t2", "best", "Cohen's 35, t=2", "best published (up to 1,000 s)"),
    ("cohen-t3", "best", "Cohen's 35, t=3", "best published (up to 1,000 s)"),
    ("hsca-t3", "best", "Cohen's five real systems, t=3", "HSCA (1,000 s)"),
    ("hsca-t4", "best", "Those and every third synthetic one, t=4", "HSCA (1,000 s)"),
    ("hsca-t5", "best", "SPIN-S, SPIN-V and Bugzilla, t=5", "HSCA (10,000 s)"),
    ("peers", "best", "Other generators' cases", "the best of them (searches had 2 s)"),
    ("cagen-exports", "cagen", "cAgen's exports", "cAgen"),
]


def groups_in(folder: Path, name: str) -> Callable[[str], Group]:
    records = Results(folder, name).records

    def group(prefix: str) -> Group:
        return {key.partition(": ")[2]: r for key, r in records.items() if key.partition(": ")[0] == prefix}

    return group


def _table(header: str, rows: Iterable[Sequence[object]]) -> str:
    def cell(value: object) -> str:
        return (
            f"{value:,}"
            if isinstance(value, int)
            else f"{value:.3g}"
            if isinstance(value, float)
            else str(value)
        )

    lines = [f"| {' | '.join(map(cell, row))} |" for row in rows]
    if not lines:
        return "Left out: this needs the reference folder."
    return "\n".join([f"| {header} |", "|" + "---|" * (header.count("|") + 1), *lines])


def _is_disproved(record: Record, published: str) -> bool:
    return bool(record["published"].get(published, math.inf) < record["bound"])


def _against(group: Group, published: str) -> list[str]:
    cases = [r for r in group.values() if published in r["published"] and not _is_disproved(r, published)]
    ratios = [r["rows"] / r["published"][published] for r in cases]
    if not ratios:
        return ["", ""]
    return [f"**{geometric_mean(ratios):.3f}**", f"{sum(ratio > 1 for ratio in ratios)} of {len(ratios)}"]


def _same_cases(group: Group, sample: Group) -> Group:
    """Return the group's records of the sample's cases, or none unless it has them all."""
    return {key: group[key] for key in sample} if sample.keys() <= group.keys() else {}


def _size_sections(default: Callable[[str], Group], timed: Callable[[str], Group]) -> Iterator[str]:
    yield "## Rows against published arrays"
    yield "Geometric means of our rows over theirs, so below 1 is smaller, and in how many cases ours is larger."
    yield _table(
        "Cases | Against† | Default | larger in",
        (
            [title, against, *_against(default(suite), key)]
            for suite, key, title, against in _SETS
            if default(suite)
        ),
    )
    if solved := list(default("competition").values()):
        everything = [r for suite in suites.SUITES for r in default(suite).values()]
        searched = [r for r in everything if r["rows"] > r["bound"]]
        over = [r for r in searched if r["seconds"] > max(1.2, 3 * r["greedy_seconds"])]
        yield (
            f"All {len(solved)} competition cases were solved, where cAgen solved "
            f"{sum('cagen' in r['published'] for r in solved)}†; the slowest took "
            f"{max(r['seconds'] for r in solved):.1f} s, and {sum(r['rows'] == r['bound'] for r in solved)} are "
            f"proven optimal. The {len(searched)} default runs that did not meet their bound took "
            f"{median(r['seconds'] for r in searched):.2f} s at the median. {len(over)} of them took over both "
            f"1.2 s and three times the greedy time, {sum(r['cpu_seconds'] < 2.4 for r in over)} of those while "
            "using under 1.2 s of each core on average."
        )
    cases = {f"{suite} {key}": r for suite in suites.SUITES for key, r in default(suite).items()}
    if disproved := [key for key, r in cases.items() if _is_disproved(r, "best")]:
        yield f"Left out, because the published size is below our proven bound: {', '.join(disproved)}."
    yield "### With more time"
    yield "Of the uniform grid, every fourth case was run. The default's figures here are for the same cases."
    yield _table(
        "Cases | Against† | Default | larger in | `--time` | With that | larger in",
        (
            [
                title,
                against,
                *_against(_same_cases(default(suite), timed(suite)), key),
                sizes.SECONDS[suite],
                *_against(timed(suite), key),
            ]
            for suite, key, title, against in _SETS
            if timed(suite)
        ),
    )
    yield "### Real systems"
    yield _table(
        "Model | HSCA† | Default | Seconds | With `--time`",
        (
            [key, r["published"]["best"], r["rows"], r["seconds"], timed(suite).get(key, {}).get("rows", "")]
            for suite in ("hsca-t4", "hsca-t5")
            for key, r in default(suite).items()
            if not key.startswith("syn_")
        ),
    )
    for suite, title in (
        ("paper", "The tuning paper's spaces"),
        ("cagen-exports", "Arrays exported by cAgen"),
    ):
        yield f"### {title}"
        yield _table(
            "Model | Full grid | cAgen† | Default | Lower bound | Seconds",
            (
                [key, r["grid"], r["published"]["cagen"], r["rows"], r["bound"], r["seconds"]]
                for key, r in default(suite).items()
            ),
        )


def _peer(record: Record, name: str) -> str:
    peer = record["peers"][name]
    return str(peer.get("failure") or f"{peer['rows']:,} / {peer['seconds']:.3g}")


def _ours(record: Record, prefix: str = "") -> str:
    return f"{record[prefix + 'rows']:,} / {record[prefix + 'seconds']:.2g}"


def speedups(group: Group, tool: str) -> list[float]:
    return [r["published"][f"{tool}_seconds"] / r["seconds"] for r in group.values()]


def _margin(group: Group, tool: str, name: str) -> str:
    faster = speedups(group, tool)
    rows = geometric_mean(r["rows"] / r["published"][tool] for r in group.values())
    return (
        f"Over these {len(group)} cases `fipog` is **{geometric_mean(faster):.0f}x** as fast as {name}† "
        f"(geometric mean; at least {min(faster):.1f}x), with {rows:.3f} times its rows."
    )


def _speed_sections(group: Callable[[str], Group]) -> Iterator[str]:
    yield "## Speed of greedy growth"
    yield "`--algorithm fipog`, in process and warm, on one core. Cells are rows / seconds."
    yield _table(
        "Model | LibreCA† | `fipog` | Speed-up | `verify`, s | coverwise",
        (
            [
                key,
                f"{r['published']['libreca']:,} / {r['published']['libreca_seconds']}",
                _ours(r),
                f"{faster:.0f}x",
                r["verify_seconds"],
                _peer(r, "coverwise"),
            ]
            for (key, r), faster in zip(
                group("libreca").items(), speedups(group("libreca"), "libreca"), strict=True
            )
        ),
    )
    optimal = sum(r["rows"] == r["bound"] for r in group("paper").values())
    yield f"{_margin(group('libreca'), 'libreca', 'LibreCA')} It is optimal on {optimal} of the paper's 12 cases."
    yield "### Constrained models"
    if group("hard"):
        yield (
            "An even spread of the competition's cases at t=4..6 for which cAgen needed over a second, on other "
            f"hardware (two Xeon E5-2620 v4). {_margin(group('hard'), 'cagen', 'cAgen')} Cases that cAgen solved "
            "within a second are not in this figure. The slowest of Cohen's 35 "
            f"models at t=3 takes {max(r['seconds'] for r in group('cohen-t3').values()):.2f} s."
        )
    else:
        yield "Left out: this needs the reference folder."
    yield "### Other shapes"
    yield _table(
        "Model | `fipog` | `verify`, s",
        ([key, _ours(r), r["verify_seconds"]] for key, r in group("shapes").items()),
    )
    yield "## Beside generators that install with pip"
    yield f"Rows / seconds, without start-up. A peer's array is verified, and it is given {speed.PEER_LIMIT} s."
    yield _table(
        " | ".join(["Model", *peers.PEERS, "`fipog`", "Default"]),
        (
            [key, *(_peer(r, name) for name in peers.PEERS), _ours(r), _ours(r, "auto_")]
            for key, r in group("peers").items()
        ),
    )
    yield "## Whole commands"
    yield "From start to exit. A first run starts with an empty compile cache."
    yield _table(
        "`cagen-py` ... | Seconds | Peak MB | Exit status",
        ([f"`{key}`", r["seconds"], r["peak_mb"], r["status"]] for key, r in group("command").items()),
    )
    for key, record in group("start").items():
        yield f"For comparison, `{key}` takes {record['seconds']:.3g} s."


def write(results: Path, page: Path) -> None:
    default, timed, fast = (groups_in(results, name) for name in ("sizes-default", "sizes-timed", "speed"))
    size_plots.draw_rows(
        page.with_name("array-sizes.png"), default("competition") or default("paper"), default("size-grid")
    )
    size_plots.draw_times(page.with_name("array-times.png"), fast("libreca"), fast("hard"))
    introduction = [
        "# Array sizes and speed",
        "Written by `make bench`; [benchmarks](README.md) has the method, the hardware and the sources. "
        "Figures marked † are quoted from elsewhere. All others were measured, and every array was verified.",
        "![Our rows over those of other tools](array-sizes.png)",
    ]
    plot = "![Our seconds against those of other tools](array-times.png)"
    sections = [*introduction, *_size_sections(default, timed), plot, *_speed_sections(fast)]
    page.write_text("\n\n".join(sections) + "\n", encoding="utf-8")


def main() -> None:
    parser = harness.options(__doc__)
    parser.add_argument("--run", action="store_true", help="first measure whatever the results lack")
    parser.add_argument("--page", type=Path, help="default: array-sizes.md among the results")
    options = parser.parse_args()
    if options.run:
        speed.run(options.results, options.reference)
        for timed in (False, True):
            sizes.run(options.results, options.reference, timed)
    page = options.page or options.results / "array-sizes.md"
    write(options.results, page)
    print(f"wrote {page}")
    if options.run and not options.reference:
        print(
            "left out, for want of REFERENCE: cAgen's exports, the competition, Cohen's models, best-known sizes"
        )


if __name__ == "__main__":
    main()
