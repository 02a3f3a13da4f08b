import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.naive_bayes import GaussianNB

from cagen_py import InputError
from hpo.analysis import assessment
from hpo.analysis.assessment import intervals
from hpo.evaluation.label_metrics import LABEL_METRICS
from hpo.evaluation.metrics import Metric
from hpo.evaluation.scoring import Scoring

from .conftest import make_frame


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("weights", [None, np.random.default_rng(0).exponential(size=400)])
def test_every_metric_that_suits_the_target_equals_scikit_learn_s(classes, weights):
    weighted = {} if weights is None else {"sample_weight": weights}
    frame = make_frame(classes=classes)
    x, y = frame[["a", "b"]].round(), frame.y.to_numpy() + (0 if classes else 20)
    model = (GaussianNB() if classes else LinearRegression()).fit(x, y)
    output = model.predict_proba(x) if classes else model.predict(x)
    suited = 0
    for name in get_scorer_names():
        try:
            metric = Metric.choose(name, classes, y, bool(weighted))
        except InputError:
            continue
        suited += 1
        assert metric.of(y, output, weights) == pytest.approx(
            get_scorer(name)(model, x, y, **weighted), rel=1e-9
        ), name
    assert suited >= 12


@pytest.mark.parametrize("name", LABEL_METRICS)
def test_counting_labels_equals_scikit_learn_s_though_classes_are_absent_or_never_predicted(name):
    rng = np.random.default_rng(0)
    metric = Metric(name, 4 if "_" in name else 2)
    for rows in 1, 2, 3, 4, 6:
        labels, output = rng.integers(metric.classes, size=rows), rng.random((rows, metric.classes))
        assert metric.of(labels, output) == metric._by_scorer(labels, output)


def test_a_class_absent_from_the_rows_does_not_break_a_ranking_metric():
    output = np.array([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8], [0.7, 0.2, 0.1], [0.2, 0.2, 0.6]])
    assert Metric("roc_auc_ovr", 3).of(np.array([0, 2, 0, 2]), output) == 1


@pytest.mark.parametrize(
    ("name", "classes", "message"),
    [("f1", 3, "try f1_macro"), ("r2", 2, "classification"), ("log_loss", 2, "did you mean 'neg_log_loss'")],
)
def test_an_unsuitable_metric_is_refused_with_advice(name, classes, message):
    with pytest.raises(InputError, match=message):
        Metric.choose(name, classes, np.arange(classes))


@pytest.mark.parametrize(("copies", "limit"), [(1, 10_000), (1, 200), (4, 10_000)])
def test_interval_matches_theory_and_copies_of_rows_do_not_narrow_it(monkeypatch, copies, limit):
    monkeypatch.setattr(assessment, "_MAX_RESAMPLED_GROUPS", limit)
    errors = np.random.default_rng(0).uniform(size=1000)
    labels, groups = np.tile(errors, copies), np.tile(np.arange(1000), copies)
    (low, high), gain = intervals(
        Scoring(Metric("neg_mean_absolute_error", 0), labels),
        np.arange(len(labels)),
        labels * 0,
        labels * 0 - 1,
        groups,
        0,
    )
    assert low < -errors.mean() < high
    assert high - low == pytest.approx(2 * 1.96 * errors.std() / 1000**0.5, rel=0.15)
    assert gain == pytest.approx([1, 1])


def test_a_perfect_score_on_few_rows_is_not_certain():
    labels = np.arange(20) % 2
    (low, high), _ = intervals(
        Scoring(Metric("accuracy", 2), labels),
        np.arange(20),
        np.eye(2)[labels],
        np.eye(2)[labels],
        np.arange(20),
        0,
    )
    assert (low, high) == pytest.approx((0.839, 1), abs=0.001)


def test_counts_with_zeros_can_be_scored_by_their_deviance():
    metric = Metric.choose("neg_mean_poisson_deviance", 0, np.arange(3.0))
    assert metric.of(np.zeros(2), np.ones(2)) == -2
