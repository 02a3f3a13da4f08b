"""The report's plots, each as the address of an SVG image that holds the image itself."""

from __future__ import annotations

import base64
import functools
import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from ..evaluation.trial import Trial
from .progress import Curve
from .text import Facts

P = ParamSpec("P")

_BLUE, _GREY, _INK = "#1667b1", "#a9b1ba", "#1d2733"
_COLOURS = (_BLUE, "#d9822b", "#2e9367", "#8a4fb5", "#c93c50", "#12a5b8", "#8c6d31", "#d46fb3")
_MARKS: dict[str, dict[str, Any]] = {"ensemble": {"marker": "D"}, "single": {"marker": "*", "s": 90}}
_WIDTH = 10.4
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hpo",  # The same run gives the same bytes.
    "text.parse_math": False,  # A user's "$" is a dollar.
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
}


def _image(draw: Callable[P, Figure]) -> Callable[P, str]:
    @functools.wraps(draw)
    def address(*arguments: P.args, **keywords: P.kwargs) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The browser sets the text, in its own fonts.
            draw(*arguments, **keywords).savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

    return address


def _label(text: object, most: int = 32) -> str:
    """Return text that fits a plot, and that XML can hold."""
    shown = "".join(character if character.isprintable() else " " for character in str(text))
    return shown if len(shown) <= most else f"{shown[: most - 1]}…"


def _panels(count: int, height: float, columns: int = 3, **shared: Any) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(_WIDTH, height * rows + 0.3), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _name_rows(panel: Axes, names: Sequence[object]) -> None:
    panel.set_yticks(range(len(names)), [_label(name) for name in names])
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.xaxis.set_major_locator(MaxNLocator(5))


def _log_seconds(panel: Axes, label: str) -> None:
    panel.set(xscale="log", xlabel=label)
    plain = FuncFormatter(lambda seconds, _: f"{seconds:g}")
    low, high = panel.get_xlim()
    panel.xaxis.set_major_formatter(plain)
    panel.xaxis.set_minor_formatter(plain if high < 12 * low else NullFormatter())


@_image
def histograms(trials: Mapping[str, Sequence[Trial]], axis: str) -> Figure:
    """Draw each strategy's scores over the same bins."""
    figure, panels = _panels(len(trials), 1.7 if len(trials) > 1 else 2.4)
    everything = [trial.score for own in trials.values() for trial in own if trial.score is not None]
    low, high = min(everything), max(everything)
    margin = 0.01 * (high - low) if high - low > 1e-9 * abs(high) else 0.01 * (abs(high) or 1)
    edges = np.linspace(low - margin, high + margin, 41).tolist()
    for panel, (name, own) in zip(panels, trials.items(), strict=True):
        below = np.zeros(len(edges) - 1)
        for state, colour in (("complete", _BLUE), ("stopped", _GREY)):
            if scores := [trial.score for trial in own if trial.state == state and trial.score is not None]:
                above = below + np.histogram(scores, edges)[0]
                panel.stairs(above, edges, baseline=below, fill=True, color=colour, label=state)
                below = above
        panel.set(title=f"{_label(name)}: {len(own):,} trials", xlim=(edges[0], edges[-1]))
        panel.xaxis.set_major_locator(MaxNLocator(4))
        panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        if any(trial.state == "stopped" for trial in own):
            panel.legend(loc="upper left")
    figure.supxlabel(axis, fontsize=9)
    return figure


@_image
def best_against_time(curves: Mapping[str, Curve], axis: str) -> Figure:
    figure, (panel,) = _panels(1, 3.3)
    chance = [name for name in curves if name.startswith("random ")]
    others = [name for name in curves if name not in chance]
    for name, (seconds, scores) in curves.items():
        look: dict[str, Any] = (
            {"linestyle": ":", "color": str(0.7 - 0.6 * chance.index(name) / len(chance))}
            if name in chance
            else {"color": _COLOURS[others.index(name) % len(_COLOURS)]}
        )
        panel.step(seconds, scores, where="post", label=_label(name), marker="o", markevery=[-1], **look)
    if len(heights := np.unique(np.concatenate([curve.scores for curve in curves.values()]))) == 1:
        panel.set_yticks(heights)  # Matplotlib would make up a range, such as accuracies above 1.
    panel.set_ylabel(f"best {axis}")
    _log_seconds(panel, "seconds")
    figure.legend(loc="outside right upper")
    return figure


@_image
def winners(strategies: Sequence[Facts], reference: str, axis: str) -> Figure:
    """Draw each run's winner and, if there are intervals, each strategy's gain over the reference."""
    gains = [(place, row) for place, row in enumerate(strategies) if row["gain_interval"]]
    figure, panels = _panels(1 + bool(gains), 0.5 + 0.27 * len(strategies), sharey=True)
    for place, row in enumerate(strategies):
        if scores := [one["test_score"] for one in row["winners"] if one["test_score"] is not None]:
            heights = place + np.linspace(-0.2, 0.2, len(scores) + 2)[1:-1]
            panels[0].scatter(scores, heights, s=18, color=_BLUE, alpha=0.55, linewidths=0)
            panels[0].vlines(row["test_score"], place - 0.35, place + 0.35, color=_INK)
    panels[0].set(title="Each run's winner, and their mean", xlabel=axis)
    for place, row in gains:
        _whisker(panels[1], place, row["gain"], row["gain_interval"])
    if gains:
        panels[1].axvline(0, color=_GREY, linewidth=1, zorder=0)
        panels[1].set(title=f"Against {_label(reference)}, with 95% interval", xlabel=f"gain in {axis}")
    for panel in panels:
        _name_rows(panel, [row["name"] + " (sample)" * bool(row["sample"]) for row in strategies])
    return figure


def _whisker(panel: Axes, place: int, value: float, interval: Sequence[float]) -> None:
    panel.plot(interval, [place, place], color=_BLUE, linewidth=1.3)
    panel.plot(value, place, "o", color=_BLUE, markersize=5)


@_image
def level_effects(effects: Sequence[Facts], axis: str) -> Figure:
    most = max(len(effect["levels"]) for effect in effects)
    figure, panels = _panels(len(effects), 0.7 + 0.17 * min(most, 30))
    ends = [end for effect in effects for level in effect["levels"] for end in level["interval"]]
    for panel, effect in zip(panels, effects, strict=True):
        for place, level in enumerate(effect["levels"]):
            _whisker(panel, place, level["size"], level["interval"])
        panel.axvline(0, color=_GREY, linewidth=1, zorder=0)
        _name_rows(panel, [_label(level["level"], 18) for level in effect["levels"]])
        panel.set(title=_label(effect["parameter"]), xlim=(1.08 * min(ends), 1.08 * max(ends)))
        panel.xaxis.set_major_locator(MaxNLocator(4))
    figure.supxlabel(f"{axis} at each level less the mean, with 95% interval", fontsize=9)
    return figure


@_image
def ensemble_models(models: Mapping[str, Sequence[Facts]], metric: str) -> Figure:
    """Draw each kind of model's test scores, and the same against their training time."""
    figure, (spread, cost) = _panels(2, max(2.6, 0.5 + 0.27 * len(models)))
    learners = list(dict.fromkeys(own[0]["learner"] for own in models.values()))
    for place, own in enumerate(models.values()):
        look: dict[str, Any] = _MARKS.get(own[0]["kind"], {"alpha": 0.5}) | {
            "color": _COLOURS[learners.index(own[0]["learner"])]
        }
        scores = np.array([model[metric] for model in own], dtype=float)
        spread.scatter(scores, [place] * len(own), linewidths=0, **look)
        cost.scatter([model["seconds"] for model in own], scores, linewidths=0, **look)
    _name_rows(spread, list(models))
    spread.set_xlabel(f"test {metric}")
    cost.set_ylabel(f"test {metric}")
    _log_seconds(cost, "seconds of training")
    return figure


@_image
def importances(shares: Mapping[str, float]) -> Figure:
    figure, (panel,) = _panels(1, 0.4 + 0.19 * len(shares))
    panel.barh(range(len(shares)), [100 * share for share in shares.values()], color=_BLUE)
    _name_rows(panel, list(shares))
    panel.set_xlabel("importance, %")
    return figure
