"""The paper's simple learners, on standardised features. Only a linear model needs its shard whole."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from hpo.learners.fold_data import FoldData
from hpo.learners.predictions import Output

_VARIANCE_FLOOR = 1e-9  # GaussianNB's default, for features of variance 1.


def baseline_output(learner: str, data: FoldData) -> Output:
    """Fit "naive_bayes" or "linear" on the PreparedRows in `data`, and return its output for the others."""
    train, scaler = data.train_x, StandardScaler(copy=False)
    for block in train.slices():
        scaler.partial_fit(train[block].astype(np.float64))  # Squares could overflow float32.

    def scaled(matrix: Output) -> Output:
        return np.asarray(scaler.transform(matrix.astype(np.float64)))

    if learner == "naive_bayes":
        # Its own floor changes with each block, and can leave a variance below zero.
        model, classes = GaussianNB(var_smoothing=0), np.unique(data.train_y)
        for block in train.slices():
            model.partial_fit(scaled(train[block]), data.train_y[block], classes)
        model.var_ += _VARIANCE_FLOOR
    else:
        matrix = np.empty(train.shape, np.float32)
        for block in train.slices():
            matrix[block] = scaled(train[block])
        model = Ridge(copy_X=False) if data.classes is None else LogisticRegression(max_iter=200)
        model.fit(matrix, data.train_y)
    blocks = (scaled(data.valid_x[block]) for block in data.valid_x.slices())
    if data.classes is None:
        return np.concatenate([model.predict(block) for block in blocks])
    output = np.zeros((len(data.valid_x), len(data.classes)))
    output[:, model.classes_] = np.concatenate([model.predict_proba(block) for block in blocks])
    return output
