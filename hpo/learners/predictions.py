"""A model's output, and a stand-in that shows it to scikit-learn's scorers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags

Output = NDArray[Any]  # Class probabilities (rows x classes), or a regression's values.
Predictor = Callable[[Any], Output]


class Predictions(BaseEstimator):  # type: ignore[misc]
    """Stands in for a fitted estimator before scikit-learn's scorers. `output` does the predicting."""

    def __init__(self, output: Predictor, classes_: NDArray[Any] | None) -> None:
        self.output, self.classes_ = output, classes_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.classes_ is None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def predict(self, x: Any) -> NDArray[Any]:
        output = self.output(x)
        return output if self.classes_ is None else self.classes_[output.argmax(axis=1)]

    def predict_proba(self, x: Any) -> Output:
        return self.output(x)


def needs_only_predictions(scorer: Any) -> bool:
    """Whether a scorer is one of scikit-learn's own. Any other may look at the features, or inside the model."""
    return type(scorer).__module__.startswith("sklearn.metrics")


def both_classes(output: Output, classifies: bool) -> Output:
    """Boosters give one probability for two classes; return both."""
    return np.column_stack((1 - output, output)) if classifies and output.ndim == 1 else output
