"""The sections for a run of `optimize`, finished or not. Values have the function's own sign."""

from collections.abc import Iterator

from ..evaluation.function import SIGNS, oriented
from ..evaluation.trial import best_trial
from ..runs.store import Run
from . import progress
from .blocks import Block, Card, Cards, Lines, Section, settings_table
from .searches import effect_blocks, score_blocks, trial_blocks
from .text import significant


def sections(run: Run) -> Iterator[Section]:
    sign, trials = SIGNS[run.settings["direction"]], {"optimize": run.trials}
    ranked, failed = oriented(run.trials, sign), sum(one.state == "failed" for one in run.trials)
    result: list[Block] = []
    if not run.summary:
        result.append(Lines(["This run has not finished. The same call carries on."], True))
    if has_best := failed < len(ranked):
        best = best_trial(ranked)
        cards = [
            Card(f"{'lowest' if sign < 0 else 'highest'} value", significant(sign * (best.score or 0))),
            Card("trials", f"{len(ranked):,}", f"{failed:,} failed" * bool(failed)),
        ]
        result += [Cards(cards), settings_table(best.params)]
    yield "Result" if run.summary else "Result so far", result
    if has_best:
        seconds, scores = progress.as_it_ran(ranked)
        curves = {"optimize": progress.Curve(seconds, sign * scores)}
        yield "Values", score_blocks(trials, curves, "value")
    if run.summary:
        yield "Effects and interactions", effect_blocks(run.summary, "value", sign, significant)
    yield "Trials", trial_blocks(trials, run.summary is not None, sign, significant)
