"""The sections for a sweep, a tune or a comparison, finished or not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..analysis.leaderboard import leaderboard
from ..evaluation.trial import Trial, any_complete, best_trial
from ..runs.store import Run, by_strategy_and_run
from ..runs.summary import Summary
from . import comparison_text as comparison
from . import figures, progress, tested
from .blocks import (
    Block,
    Card,
    Cards,
    Gallery,
    Lines,
    Listing,
    Picture,
    Section,
    settings_table,
    tested_card,
)
from .text import (
    Format,
    effect_rows,
    final_lines,
    header_lines,
    interval_text,
    leaderboard_rows,
    member_rows,
    number,
    one_line,
    percent,
    promise_lines,
    setting,
    unclear_effects,
)

Strategies = Mapping[str, Sequence[Trial]]

MAX_LISTED_TRIALS = 2000
_MAX_PLOTTED_EFFECTS = 12


def sections(run: Run) -> Iterator[Section]:
    summary, strategies = run.summary, _strategies(run)
    is_paper = run.settings["protocol"] == "paper"
    axis = f"{'test' if is_paper else 'validation'} {run.settings['metric']}"
    if summary is None:
        yield "Result so far", _unfinished([trial for own in strategies.values() for trial in own], axis)
    elif summary["kind"] == "compare":
        yield "Result", _compared(summary, axis if is_paper else f"held-out {summary['metric']}")
        best = [[row["name"], one_line(row["best_params"] or {})] for row in summary["strategies"]]
        yield "Best settings", [Listing([["strategy", f"best of all its runs, by {axis}"], *best], (0, 1))]
    else:
        yield "Result", _winner(summary, axis)
    if summary and summary["kind"] != "compare":
        yield from tested.sections(summary)
        yield "Leaderboard", _leaderboard(summary, run.trials, axis)
    if curves := {
        name: curve for name in strategies if (curve := _curve(run, name, strategies[name])).scores.size
    }:
        how = "A line is the mean of a strategy's runs, as if it ran by itself and took its rows in random order."
        yield (
            "Scores",
            [Lines([how] * (run.settings["kind"] == "compare")), *score_blocks(strategies, curves, axis)],
        )
    if summary:
        yield "Effects and interactions", effect_blocks(summary, axis)
    if summary and summary["kind"] == "compare":
        yield from tested.sections(summary)
    yield "Trials", trial_blocks(strategies, summary is not None)


def _strategies(run: Run) -> Strategies:
    trials, found = run.trials, defaultdict[str, list[Trial]](list)
    is_comparison = run.settings["kind"] == "compare"
    for trial in by_strategy_and_run(trials) if is_comparison else trials:
        found[trial.strategy].append(trial)
    if not (is_comparison and run.summary):
        return found
    # The folder may hold more than its last command asked for.
    runs = run.summary["runs"]
    return {
        row["name"]: [
            t for t in found[row["name"]] if t.run < runs and t.number < (row["sample"] or row["rows"])
        ]
        for row in run.summary["strategies"]
    }


def _curve(run: Run, name: str, trials: Sequence[Trial]) -> progress.Curve:
    if run.settings["kind"] != "compare":
        return progress.as_it_ran(trials)
    summary = run.summary or {"strategies": [], "workers": 1}
    timed = {row["name"]: row["run_seconds"] for row in summary["strategies"] if not row["sample"]}
    return progress.replayed(trials, timed.get(name), summary["workers"])


def _unfinished(trials: Sequence[Trial], axis: str) -> list[Block]:
    blocks: list[Block] = [Lines(["This run has not finished. Its command, repeated, carries on."], True)]
    if any_complete(trials):
        best = best_trial(trials)
        cards = [Card(f"best {axis}", number(best.score)), Card("trials", f"{len(trials):,}")]
        blocks += [Cards(cards), settings_table(best.params)]
    return blocks


def _winner(summary: Summary, axis: str) -> list[Block]:
    test, untuned = summary["test_score"], summary["untuned_test_score"]
    cards = [
        tested_card(f"test {summary['metric']}", summary),
        Card("untuned, on the same rows", number(untuned)),
    ]
    if test is not None and untuned is not None:
        cards.append(Card("gain", number(test - untuned), interval_text(summary["gain_interval"])))
    if summary["protocol"] == "paper":
        verdict = "These scores are optimistic, as the test split chose the winner."
    else:
        cards.append(Card(axis, number(summary["validation_score"]), "which chose the winner"))
        verdict = {
            "better": "The tuned model beats the library's defaults by more than noise.",
            "worse": "The tuned model is worse than the library's defaults.",
        }.get(
            comparison.verdict(summary),
            "The test rows cannot tell the tuned model from the library's defaults.",
        )
    if promise := summary.get("threshold"):
        remark = f"with {percent(promise['test_fpr'])} false positives on the test rows"
        cards.insert(
            0,
            Card(
                f"detection, held to {100 * promise['fpr']:g}% false positives",
                percent(promise["test_detection"]),
                remark,
            ),
        )
    plan = Lines(list(header_lines(summary))[1:])
    if "test_accuracy" in summary:
        cards.append(Card("test accuracy", number(summary["test_accuracy"])))
    verdicts = [] if untuned is None else [verdict]
    shown = [card for card in cards if card.value not in (number(None), percent(None))]
    blocks: list[Block] = [tested.giveaway_warning(summary), Lines(verdicts, True), Cards(shown)]
    blocks += [plan, Lines([*final_lines(summary), *promise_lines(summary)])]
    if "blend" not in summary:
        return [*blocks, settings_table(summary["best_params"])]
    return [*blocks, Lines(["The blend's members, as refitted:"]), Listing(member_rows(summary), (2, 3, 4))]


def _leaderboard(summary: Summary, trials: Sequence[Trial], axis: str) -> list[Block]:
    order = Lines([f"The leaderboard ranks complete trials by {axis}. Seconds are those of one core."])
    if "blend" in summary:
        return [order, Listing(leaderboard_rows(summary), (4, 5, 6))]
    rows = [
        [str(row["trial"]), number(row["score"]), f"{row['seconds']:.3f}", one_line(row["params"])]
        for row in leaderboard(trials)
    ]
    return [order, Listing([["trial", "score", "seconds", "settings"], *rows], (3,))]


def _compared(summary: Summary, axis: str) -> list[Block]:
    rows, strategies = comparison.table(summary), summary["strategies"]
    pictures = [Picture(figures.winners(strategies, axis), f"Each winner's {axis}")]
    if any(row["gain_interval"] for row in strategies):
        pictures.append(
            Picture(figures.gains(strategies, summary["reference"], axis), "Each strategy's gain")
        )
    return [
        tested.giveaway_warning(summary),
        Lines(list(comparison.findings(summary)), True),
        Listing(rows, (0, len(rows[0]) - 1)),
        Lines(list(comparison.legend(summary))),
        Gallery(pictures),
    ]


def score_blocks(strategies: Strategies, curves: Mapping[str, progress.Curve], axis: str) -> list[Block]:
    best = Picture(figures.best_against_time(curves, axis), f"The best {axis} against time")
    are_many = len(strategies) > 1
    histograms = [
        Picture(address, f"A histogram of the {axis} for {name}")
        for name, address in zip(strategies, figures.histograms(strategies, axis, are_many), strict=True)
    ]
    return [Gallery([best]), Gallery(histograms, True)] if are_many else [Gallery([best, *histograms])]


def effect_blocks(summary: Summary, axis: str, sign: int = 1, shown: Format = number) -> list[Block]:
    if not summary["effects"]:
        return [Lines(["The trials are too few, or their scores too alike, to show any."])]
    if line := unclear_effects(summary):
        return [Lines([line])]
    higher, lower = ("best", "worst")[::sign]
    meaning = (
        f"An effect is the {axis} at a parameter's {higher} level less that at its {lower}. "
        "An interaction (a x b) is the most by which such a gap changes with a second parameter."
    )
    plotted = summary["effects"][:_MAX_PLOTTED_EFFECTS]
    pictures = [
        Picture(address, f"The effect of each level of {effect['parameter']}")
        for effect, address in zip(plotted, figures.level_effects(plotted), strict=True)
    ]
    return [
        Lines([f"The {axis} at each level less the mean, with its 95% interval."]),
        Gallery(pictures, is_small=True),
        Listing([["parameter", "size", "95% interval", ""], *effect_rows(summary, None, shown)], (0, 3)),
        Lines([meaning]),
    ]


def trial_blocks(
    strategies: Strategies, is_finished: bool, sign: int = 1, shown: Format = number
) -> list[Block]:
    def rank(trial: Trial) -> tuple[bool, float]:
        return trial.state != "complete", -sign * (trial.score or 0)

    listed: list[Trial] = []
    for place, own in enumerate(
        sorted(strategies.values(), key=len)
    ):  # What small ones leave, large ones get.
        listed += sorted(own, key=rank)[: (MAX_LISTED_TRIALS - len(listed)) // (len(strategies) - place)]
    if not listed:
        return []
    names = list(dict.fromkeys(name for trial in listed for name in trial.params))
    errors = ["error"] * any(trial.error for trial in listed)
    origin = [name for name in ("strategy", "run") if len({getattr(trial, name) for trial in listed}) > 1]
    rows = [
        [*(str(getattr(trial, name)) for name in origin), str(trial.number), trial.state]
        + ["" if trial.score is None else shown(trial.score), f"{trial.seconds:.3f}"]
        + [setting(trial.params[name]) if name in trial.params else "" for name in names]
        + [trial.error or "" for _ in errors]
        for trial in sorted(listed, key=rank)
    ]
    heading = [*origin, "trial", "state", "score", "seconds", *names, *errors]
    total = sum(map(len, strategies.values()))
    extent = f"All {total:,} trials, best first."
    if len(listed) < total:
        extent = f"The best of each strategy: {len(listed):,} of {total:,} trials."
        extent += " The run's trials.csv has them all." * is_finished
    if any(trial.state == "stopped" for trial in listed):
        extent += " A stopped trial shows the score of an early, cheaper stage, and cannot win."
    text_columns = [place for place, name in enumerate(heading) if name in ("strategy", "state", "error")]
    return [
        Lines([f"{extent} A heading sorts by its column."]),
        Listing([heading, *rows], text_columns, True),
    ]
