"""A threshold with a promise, by Neyman-Pearson classification (Tong, Feng and Li, 2018).

The k-th highest of n held-back negatives' scores lets more than `rate` of new negatives through only if fewer than
k of the n fell among the top `rate`. That count is binomial, whatever the model and the data.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from ..data.held_back import CONFIDENCE

# A probability's last digits differ between a batch and a single row. Its twins must stay below it all the same.
_MARGIN = 1e-4


def promised_threshold(scores: NDArray[Any], rate: float) -> float:
    """Return the probability above which rows are flagged. `scores` are one model's, for held-back negatives."""
    rank = int(np.count_nonzero(bdtr(np.arange(len(scores)), len(scores), rate) <= 1 - CONFIDENCE))
    assert rank, "too few negatives were held back"
    score = np.sort(scores)[-rank]
    return min(1.0, float(score) + _MARGIN * float(min(score, 1 - score)) + float(np.spacing(score)))
