"""The tables and the plot of docs/benchmarks/tuning.md, from the results of `held_out`."""

from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from .harness import Results, options
from .held_out import OURS, PEERS
from .held_out_ablation import PARTS, WHOLE

NAMES = {
    "auto 5": "hpo tune --time 5",
    "auto 20": "hpo tune --time 20",
    WHOLE: "hpo tune --time 20",
    "auto": "hpo tune",
    "lgbm": "hpo tune lgbm",
    "autogluon": "AutoGluon, 80 s",
    "flaml": "FLAML, 80 s",
    "optuna": "Optuna, 80 s",
    "untuned": "untuned LightGBM",
    "bagged": "one bagged LightGBM",
}
PAIRS = [
    ("auto 20", "autogluon"),
    (WHOLE, "flaml"),
    (WHOLE, "optuna"),
    ("lgbm", "untuned"),
    ("lgbm", "bagged"),
]


def _line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def _heading(*cells: str) -> None:
    print()
    _line(*cells)
    print("|---" * len(cells) + "|")


def plot(wide: pd.DataFrame, path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for panel, part in zip(figure.subplots(1, 2), ("aside", "design"), strict=True):
        own: Any = wide.loc[part]
        for tool in (
            tool for tool in (*OURS, *PEERS) if tool in own["loss"] and own["loss"][tool].notna().all()
        ):
            point = own["seconds"][tool].mean(), geometric_mean(own["loss"][tool] / own["loss"]["untuned"])
            panel.plot(*point, "o", color="#1667b1" if tool in OURS else "#777")
            offset, side = ((-6, -6), "right") if tool in (*OURS, "flaml") else ((-4, 5), "left")
            panel.annotate(NAMES[tool], point, offset, textcoords="offset points", ha=side, fontsize=8)
        title = f"{len(own)} tables " + ("set aside" if part == "aside" else "used in the design")
        panel.set(
            xscale="log",
            xlim=(1, 500),
            title=title,
            xlabel="mean seconds",
            ylabel="loss over untuned LightGBM's",
        )
        panel.margins(y=0.12)
    figure.savefig(path, dpi=100)


def main() -> None:
    results = Results(options(__doc__).parse_args().results, "held-out")
    wide: Any = pd.DataFrame(results.records.values()).pivot(index=["part", "table"], columns="tool")
    loss, tools = wide["loss"], [tool for tool in (*OURS, *PEERS) if tool in wide["loss"]]
    _heading("Ours", "Against", "Tables", "Loss", "Lower on", "Worst", "Error rates, %")
    for ours, peer in PAIRS:
        for part in ("aside", "design") if {ours, peer} <= {*loss} else ():
            if len(ratios := (loss[ours] / loss[peer]).loc[part].dropna()):
                errors = " / ".join(
                    f"{100 * wide['errors'][tool].loc[part][ratios.index].mean():.2f}"
                    for tool in (ours, peer)
                )
                lower, worst = (
                    f"{(ratios < 1).sum()} of {len(ratios)}",
                    f"{ratios.max():.3f} ({ratios.idxmax()})",
                )
                _line(
                    f"`{NAMES[ours]}`",
                    NAMES[peer],
                    part,
                    f"{geometric_mean(ratios):.3f}",
                    lower,
                    worst,
                    errors,
                )
    _heading("Tool", "Mean seconds", "Most seconds", "Most memory, MB")
    for tool in tools:
        seconds = wide["seconds"][tool]
        _line(
            NAMES[tool],
            f"{seconds.mean():.1f}",
            f"{seconds.max():.1f}",
            f"{wide['megabytes'][tool].max():,.0f}",
        )
    _heading("With", "Tables", "Loss", "Higher on")
    whole = loss[WHOLE].fillna(loss["auto 20"]) if WHOLE in loss else loss["auto 20"]
    for part in (part for part in PARTS if part in loss and part != WHOLE):
        ratios = (loss[part] / whole).dropna()
        _line(part, len(ratios), f"{geometric_mean(ratios):.3f}", (ratios > 1).sum())
    plot(wide, Path(__file__).parents[1] / "docs/benchmarks/loss-against-time.png")


if __name__ == "__main__":
    main()
