"""What a search optimises. An objective goes to each worker once, and is asked there for scores."""

import hashlib

from ..learners.base import Plan, Tunable
from ..learners.params import Params, identity
from .trial import Outcome


class Fit:
    """One candidate on one fold, scored as it grows."""

    def score_at(self, size: int) -> Outcome:
        """Train on to this fidelity, which is 0 where there is none. A failure is an outcome too."""
        raise NotImplementedError

    def proxy(self, outcome: Outcome) -> float:
        """Return a smooth stand-in for the latest score, which may move in jumps."""
        return outcome.score

    def export(self) -> object:
        """Return the model so far, if it is of a kind that can be saved."""


class Objective:
    tunable = Tunable()  # What is known of its parameters.
    fold_count = 1
    shape = 0, 0  # The rows and columns of the largest training set.
    has_costs = True  # Whether settings foretell the cost of a fit.
    needs_callers_thread = False  # With one job. Only there can Ctrl-C stop code that is not ours.
    can_subsample = False  # Whether a fit on a sample of the rows is worth a first look.

    def plan(self, params: Params) -> tuple[str, Plan]:
        """Return the name of the fit that serves a candidate, and its plan."""
        plan = self.tunable.plan(params, self.shape[0])
        return hashlib.sha256(identity(plan.params).encode()).hexdigest()[:20], plan

    def start(self, params: Params, fold: int, subsample: bool = False) -> Fit:
        """Begin the fit of a plan's `params`."""
        raise NotImplementedError
