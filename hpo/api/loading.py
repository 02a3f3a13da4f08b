"""A run's model as an object that predicts, and that scikit-learn takes for a fitted estimator."""

import os
import warnings
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from cagen_py.support.errors import InputError, option

from ..data.new_rows import RowReader, as_rows
from ..data.sparse_rows import SparseReader
from ..learners.params import is_number
from ..runs.saved_model import SavedModel, load_model
from ..runs.voting import Tally


class Model(BaseEstimator):  # type: ignore[misc]
    """Predicting changes nothing in it, so threads can share it.

    Its rows are a data frame, a dict or a list of dicts, by name; or an array or a sparse matrix, with the
    columns of `feature_names_in_`.
    """

    threshold_: float | None = None

    def __init__(self, saved: SavedModel) -> None:
        self.saved, width = saved, saved.preparation.sparse_columns
        self.reader = SparseReader(saved.preparation) if width else RowReader(saved.types, saved.preparation)
        self.n_features_in_ = self.reader.width

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.array(self.reader.names, object)

    def output(self, data: Any) -> Tally:
        """Return what the members make of the rows, with the classes in the order of the run."""
        rows = as_rows(data)
        doubts = self.reader.doubts(rows)
        output = self.saved.output(self.reader.batches(rows, doubts), self.reader.prepare)
        for note in doubts.notes():
            warnings.warn(note, stacklevel=3)
        return output

    def checked_threshold(self, threshold: float | None) -> float | None:
        """Return the threshold to predict with: this one, or else the model's own."""
        if threshold is None:
            return self.threshold_
        if (target := self.saved.target).task != "binary":
            has = f"has {len(target.classes)}" if target.classes else "is a regression"
            raise InputError(
                f"{option('threshold')} needs a target with two classes, and {target.name!r} {has}"
            )
        if not is_number(threshold) or not 0 <= threshold <= 1:
            raise InputError(f"{option('threshold')} is a probability from 0 to 1, not {threshold!r}")
        return float(threshold)

    def fit(self, X: Any, y: Any = None, **params: Any) -> NoReturn:
        """scikit-learn looks for this method. Were it to do nothing, cross-validation would score seen rows."""
        raise InputError(
            "a loaded model cannot be fitted again; where a fitted one will do, "
            "wrap it in sklearn.frozen.FrozenEstimator"
        )

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return f"<{type(self).__name__} of {self.saved.target.name!r} from {self.n_features_in_:,} features>"


class Regressor(RegressorMixin, Model):  # type: ignore[misc]
    def predict(self, X: Any) -> NDArray[Any]:
        return self.output(X).mean


class Classifier(ClassifierMixin, Model):  # type: ignore[misc]
    """What `load` returns for a target of classes. The model of a regression has `predict` and
    `feature_names_in_`.

    classes_: The labels, sorted as scikit-learn's metrics assume.
    positive_class_: Of two, the one that is detected. It may sort first.
    threshold_: The probability of the positive class above which it is predicted: that of `fpr`, or else 0.5. It
        is None for more classes, a regression and a majority vote.
    feature_names_in_: The columns that the model reads.
    """

    def __init__(self, saved: SavedModel) -> None:
        super().__init__(saved)
        self._labels = np.array(saved.target.classes)
        self._order = np.argsort(self._labels)
        self.classes_ = self._labels[self._order]
        is_binary = saved.target.task == "binary"
        self.positive_class_ = saved.target.classes[1] if is_binary else None
        usual = 0.5 if is_binary and saved.vote != "majority" else None
        self.threshold_ = usual if saved.threshold is None else saved.threshold

    def predict(self, X: Any, *, threshold: float | None = None) -> NDArray[Any]:
        """Return each row's class. Of two, it is the positive one where its probability is above the threshold."""
        threshold = self.checked_threshold(threshold)
        return self._labels[self.saved.chosen(self.output(X), threshold)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return each row's probability of each of `classes_`."""
        return self.output(X).mean.take(self._order, axis=1)


def load(run: str | os.PathLike[str], *, threshold: float | None = None) -> Model:
    """Return the model of any sweep, tune, comparison or ensemble, as a fitted scikit-learn estimator.

    run: The folder of a run.
    threshold: Predict the positive class above this probability; by default the run's threshold, or else 0.5.

    The model takes a dict, a list of dicts or a data frame by name, and ignores other columns. One that is
    lacking is an error, so write None for an empty cell. An array, a list of lists or a sparse matrix must have
    the columns of `feature_names_in_`, in order. For a run on a sparse matrix, a dict needs only the entries that
    are not zero, and an unknown name is an error. Cells are read as by `predict`, and wrong rows raise
    `cagen_py.InputError`.

    A row gets the same probability alone and in a batch. For two classes that holds to the last bit, unless a
    blend has a linear member, which the threshold of `fpr` allows for. A few rows are predicted on the caller's
    thread, and many on all cores, or as many as `OMP_NUM_THREADS` allows.

    The model cannot be fitted again. For `CalibratedClassifierCV`, wrap it in `sklearn.frozen.FrozenEstimator`.
    """
    saved = load_model(run)
    model = Classifier(saved) if saved.target.classes else Regressor(saved)
    model.threshold_ = model.checked_threshold(threshold)
    if not saved.is_final:
        warnings.warn(f"{run} has not finished, so this is its best model so far.", stacklevel=2)
    return model
