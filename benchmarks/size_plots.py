"""The array-size report's plots."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .harness import Record

_OURS, _THEIRS = "#1667b1", "#c9772b"


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(5 * count, 3.6), dpi=110, layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_xscale("log")
    return figure, panels


def draw_rows(path: Path, beside_cagen: dict[str, Record], grid: dict[str, Record]) -> None:
    figure, panels = _panels(2 if grid else 1)
    points = [
        (r["published"]["cagen"], r["rows"]) for r in beside_cagen.values() if "cagen" in r["published"]
    ]
    panels[0].scatter([x for x, _ in points], [y / x for x, y in points], s=10, color=_OURS, alpha=0.6)
    panels[0].set(
        title=f"Against cAgen, {len(points)} cases", xlabel="cAgen's rows", ylabel="our rows / cAgen's"
    )
    if grid:
        best = [r["published"]["best"] for r in grid.values()]
        for label, color, rows in (
            ("greedy IPOG (quoted)", _THEIRS, [r["published"]["ipog"] for r in grid.values()]),
            ("cagen-py", _OURS, [r["rows"] for r in grid.values()]),
        ):
            ratios = [count / least for count, least in zip(rows, best, strict=True)]
            panels[1].scatter(best, ratios, s=12, color=color, alpha=0.75, label=label)
        title = f"Against the best known, {len(best)} cases"
        panels[1].set(title=title, xlabel="best-known rows", ylabel="rows / best known")
        panels[1].legend(frameon=False, loc="upper left", handletextpad=0)
    for panel in panels:
        panel.axhline(1, color="gray", linewidth=0.8)
    figure.savefig(path)


def draw_times(path: Path, libreca: dict[str, Record], cagen: dict[str, Record]) -> None:
    figure, (panel,) = _panels(1)
    for name, color, group in (("LibreCA", _OURS, libreca), ("cAgen", _THEIRS, cagen)):
        theirs = [r["published"][f"{name.lower()}_seconds"] for r in group.values()]
        if theirs:
            panel.scatter(theirs, [r["seconds"] for r in group.values()], s=14, color=color, label=name)
    for factor, style in ((1, "-"), (10, "--"), (100, ":")):
        label = f"{factor}x as fast" if factor > 1 else "as fast"
        panel.plot([0.1, 300], [0.1 / factor, 300 / factor], style, color="gray", linewidth=0.8, label=label)
    panel.set(yscale="log", title="Greedy growth", xlabel="their seconds (quoted)", ylabel="our seconds")
    panel.legend(frameon=False, fontsize=8)
    figure.savefig(path)
