"""The report's plots, each as the address of an SVG image that holds the image itself.

An image has one panel, so that the page can set them side by side or, on a narrow screen, one under another.
"""

import base64
import functools
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from ..evaluation.trial import Trial
from .progress import Curve
from .text import Facts

_BLUE, _GREY, _INK = "#1667b1", "#a9b1ba", "#1d2733"
COLOURS = (_BLUE, "#d9822b", "#2e9367", "#8a4fb5", "#c93c50", "#12a5b8", "#8c6d31", "#d46fb3")
_MARKS: dict[str, dict[str, Any]] = {"ensemble": {"marker": "D"}, "single": {"marker": "*", "s": 90}}
_WIDE, _SMALL = 4.7, 3.3  # Inches.
_UNIT = -0.02, 1.02  # So that a line along an edge shows.
_GUESS: dict[str, Any] = {"color": "#7d8792", "linestyle": ":", "linewidth": 1}
_POINT: dict[str, Any] = {"marker": "o", "color": COLOURS[1], "clip_on": False, "zorder": 3}
_PERCENT = FuncFormatter(lambda share, _: f"{100 * share:.3g}%")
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
    "legend.fontsize": 8,
}


def _image[**P](draw: Callable[P, Axes]) -> Callable[P, str]:
    @functools.wraps(draw)
    def address(*arguments: P.args, **keywords: P.kwargs) -> str:
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The browser sets the text, in its own fonts.
            figure: Any = draw(*arguments, **keywords).figure
            figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

    return address


def _label(text: object, most: int = 32) -> str:
    """Return text that fits a plot, and that XML can hold."""
    shown = "".join(character if character.isprintable() else " " for character in str(text))
    return shown if len(shown) <= most else f"{shown[: most - 1]}…"


def _panel(width: float, height: float, **settings: Any) -> Axes:
    panel: Axes = Figure(figsize=(width, height), layout="constrained").add_subplot(**settings)
    return panel


def _name_rows(panel: Axes, names: Sequence[object]) -> None:
    panel.set_yticks(range(len(names)), [_label(name) for name in names])
    panel.set_ylim(len(names) - 0.4, -0.6)
    panel.xaxis.set_major_locator(MaxNLocator(4))


def _log_seconds(panel: Axes, label: str) -> None:
    panel.set(xscale="log", xlabel=label)
    low, high = panel.get_xlim()
    steps = LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,))
    panel.xaxis.set_major_locator(MaxNLocator(4) if high < 6 * low else steps)
    panel.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:g}"))
    panel.xaxis.set_minor_locator(NullLocator())


def histograms(trials: Mapping[str, Sequence[Trial]], axis: str, is_small: bool = False) -> list[str]:
    """Draw each strategy's scores over the same bins."""
    everything = [trial.score for own in trials.values() for trial in own if trial.score is not None]
    low, high = min(everything), max(everything)
    margin = 0.01 * (high - low) if high - low > 1e-9 * abs(high) else 0.01 * (abs(high) or 1)
    edges = np.linspace(low - margin, high + margin, 41).tolist()
    size = (_SMALL, 1.9) if is_small else (_WIDE, 2.9)
    return [_histogram(name, own, edges, axis, size) for name, own in trials.items()]


@_image
def _histogram(
    name: str, trials: Sequence[Trial], edges: Sequence[float], axis: str, size: tuple[float, float]
) -> Axes:
    panel, below = _panel(*size, xlabel=axis, ylabel="trials"), np.zeros(len(edges) - 1)
    for state, colour in (("complete", _BLUE), ("stopped", _GREY)):
        if scores := [trial.score for trial in trials if trial.state == state and trial.score is not None]:
            above = below + np.histogram(scores, edges)[0]
            panel.stairs(above, edges, baseline=below, fill=True, color=colour)
            below = above
    stopped = sum(trial.state == "stopped" for trial in trials)
    title = f"{_label(name)}: {len(trials):,} trials" + f", {stopped:,} stopped (grey)" * bool(stopped)
    panel.set(title=title, xlim=(edges[0], edges[-1]))
    panel.xaxis.set_major_locator(MaxNLocator(4))
    panel.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    return panel


@_image
def best_against_time(curves: Mapping[str, Curve], axis: str) -> Axes:
    legend_rows = (len(curves) + 2) // 3 if len(curves) > 1 else 0
    panel = _panel(_WIDE, 2.9 + 0.2 * legend_rows, title="The best so far", ylabel=axis)
    chance = [name for name in curves if name.startswith("random ")]
    others = [name for name in curves if name not in chance]
    for name, (seconds, scores) in curves.items():
        look: dict[str, Any] = (
            {"linestyle": ":", "color": str(0.7 - 0.6 * chance.index(name) / len(chance))}
            if name in chance
            else {"color": COLOURS[others.index(name) % len(COLOURS)]}
        )
        panel.step(seconds, scores, where="post", label=_label(name, 18), marker="o", markevery=[-1], **look)
    if len(heights := np.unique(np.concatenate([curve.scores for curve in curves.values()]))) == 1:
        panel.set_yticks(heights)  # Matplotlib would make up a range, such as accuracies above 1.
    _log_seconds(panel, "seconds")
    if legend_rows:
        panel.figure.legend(loc="outside lower center", ncols=3)
    return panel


def _strategy_panel(strategies: Sequence[Facts], title: str, axis: str) -> Axes:
    panel = _panel(_WIDE, 0.9 + 0.27 * len(strategies), title=title, xlabel=axis)
    _name_rows(panel, [row["name"] + " (sample)" * bool(row["sample"]) for row in strategies])
    return panel


@_image
def winners(strategies: Sequence[Facts], axis: str) -> Axes:
    panel = _strategy_panel(strategies, "Each run's winner, and their mean", axis)
    for place, row in enumerate(strategies):
        if scores := [one["test_score"] for one in row["winners"] if one["test_score"] is not None]:
            heights = place + np.linspace(-0.2, 0.2, len(scores) + 2)[1:-1]
            panel.scatter(scores, heights, s=18, color=_BLUE, alpha=0.55, linewidths=0)
            panel.vlines(row["test_score"], place - 0.35, place + 0.35, color=_INK)
    return panel


@_image
def gains(strategies: Sequence[Facts], reference: str, axis: str) -> Axes:
    panel = _strategy_panel(
        strategies, f"Against {_label(reference, 18)}, with 95% interval", f"gain in {axis}"
    )
    for place, row in enumerate(strategies):
        if row["gain_interval"]:
            _whisker(panel, place, row["gain"], row["gain_interval"])
    panel.axvline(0, color=_GREY, linewidth=1, zorder=0)
    return panel


def _whisker(panel: Axes, place: int, value: float, interval: Sequence[float]) -> None:
    panel.plot(interval, [place, place], color=_BLUE, linewidth=1.3)
    panel.plot(value, place, "o", color=_BLUE, markersize=5)


def level_effects(effects: Sequence[Facts]) -> list[str]:
    """Draw each parameter's levels on the same scale."""
    ends = [end for effect in effects for level in effect["levels"] for end in level["interval"]]
    return [_level_effect(effect, (1.08 * min(ends), 1.08 * max(ends))) for effect in effects]


@_image
def _level_effect(effect: Facts, limits: tuple[float, float]) -> Axes:
    height = 0.75 + 0.17 * min(len(effect["levels"]), 30)
    panel = _panel(_SMALL, height, title=_label(effect["parameter"], 26), xlim=limits)
    for place, level in enumerate(effect["levels"]):
        _whisker(panel, place, level["size"], level["interval"])
    panel.axvline(0, color=_GREY, linewidth=1, zorder=0)
    _name_rows(panel, [_label(level["level"], 18) for level in effect["levels"]])
    panel.xaxis.set_major_locator(MaxNLocator(3))
    return panel


@_image
def ensemble_models(models: Mapping[str, Sequence[Facts]], metric: str, by_time: bool) -> Axes:
    """Draw each kind of model's test scores: in a row of its own, or against their training time."""
    panel = _panel(_WIDE, max(2.6, 0.6 + 0.27 * len(models)))
    learners = list(dict.fromkeys(own[0]["learner"] for own in models.values()))
    for place, own in enumerate(models.values()):
        look: dict[str, Any] = _MARKS.get(own[0]["kind"], {"alpha": 0.5}) | {
            "color": COLOURS[learners.index(own[0]["learner"])]
        }
        scores = np.array([model[metric] for model in own], dtype=float)
        x, y = ([model["seconds"] for model in own], scores) if by_time else (scores, [place] * len(own))
        panel.scatter(x, y, linewidths=0, **look)
    if by_time:
        panel.set_ylabel(f"test {metric}")
        _log_seconds(panel, "seconds of training")
    else:
        _name_rows(panel, list(models))
        panel.set_xlabel(f"test {metric}")
    return panel


def _rates_panel(curves: Sequence[Facts], x: str, y: str, **settings: Any) -> Axes:
    """Draw one of each curve's rates against another."""
    panel = _panel(_SMALL if len(curves) == 1 else _WIDE, 3.1, xlim=_UNIT, ylim=_UNIT, **settings)
    for curve, colour in zip(curves, COLOURS, strict=False):
        panel.plot(curve[x], curve[y], color=colour, linewidth=1.5)
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(_PERCENT)
    panel.grid(color="#e7ebef")
    return panel


def _measured(promise: Facts | None) -> tuple[float, float] | None:
    """Return the test rows' false-positive rate and detection at a threshold, if they have both."""
    if promise and promise["test_fpr"] is not None and promise["test_detection"] is not None:
        return promise["test_fpr"], promise["test_detection"]
    return None


@_image
def roc(curves: Sequence[Facts], promise: Facts | None, magnified: bool = False) -> Axes:
    title = "ROC, at low rates" if magnified else "ROC"
    panel = _rates_panel(
        curves, "fpr", "detection", title=title, xlabel="false-positive rate", ylabel="detection"
    )
    chance = np.append(0, np.geomspace(1e-6, 1, 60))
    panel.plot(chance, chance, **_GUESS)
    if magnified:  # A log scale, with room for zero below the first false positive.
        first = min(0.01, *(rate for rate in curves[0]["fpr"] if rate), promise["fpr"] if promise else 1)
        power = max(-5, round(np.log10(first)))
        panel.set_xscale("symlog", linthresh=10.0**power, linscale=1)
        panel.set_xlim(-0.1 * 10.0**power, 1.1)
        ticks = [0, *(10.0**n for n in range(0, power - 1, -1 if power > -5 else -2))]
        panel.set_xticks(ticks, [_PERCENT(tick) for tick in ticks], fontsize=8)
        if promise:
            panel.axvline(promise["fpr"], color=COLOURS[1], linewidth=1, linestyle="--")
    if point := _measured(promise):
        panel.plot(*point, **_POINT)
    return panel


@_image
def precision_recall(curves: Sequence[Facts], promise: Facts | None) -> Axes:
    labels = {"title": "Precision and recall", "xlabel": "recall (detection)", "ylabel": "precision"}
    panel, share = _rates_panel(curves, "detection", "precision", **labels), curves[0]["share"]
    if len(curves) == 1:
        panel.axhline(share, **_GUESS)
    if (point := _measured(promise)) and any(point):
        fpr, detection = point
        panel.plot(detection, share * detection / (share * detection + (1 - share) * fpr), **_POINT)
    return panel


@_image
def calibration(bins: Sequence[Facts], predicted: str, observed: str) -> Axes:
    panel = _panel(_WIDE, 3.1, xlabel=predicted, ylabel=observed)
    x, y = ([one[key] for one in bins] for key in ("predicted", "observed"))
    panel.plot(x, y, "o", color=_BLUE, markersize=5)
    if "interval" in bins[0]:
        panel.vlines(x, *np.transpose([one["interval"] for one in bins]), color=_BLUE, linewidth=1.1)
        panel.set(xlim=_UNIT, ylim=_UNIT)
    panel.axline((x[0], x[0]), slope=1, **_GUESS)
    panel.xaxis.set_major_locator(MaxNLocator(5))
    panel.grid(color="#e7ebef")
    return panel
