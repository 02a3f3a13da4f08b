import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import hpo
from hpo.api.options import Options
from hpo.api.study import Study
from hpo.pruners.small_forests import grow_forest, try_small_forest

from .conftest import make_frame

SPACE = {"n_estimators": [20, 30], "max_features": {"uniform": [0.1, 1]}, "min_samples_leaf": [1, 3, 9, 27]}


def objective_and_params(metric, classes):
    study = Study("rf", Options(make_frame(1500, classes=classes), "y", metric=metric, cv=1))
    params = study.learner.plan({"max_features": 0.5}, 900).params
    return study.objective, params


def tune(**options):
    given = {"space": SPACE, "budget": 15, "jobs": 1, "cv": 2, "out": "run"} | options
    return hpo.tune("rf", make_frame(200), "y", **given)


def story(folder):
    return [(trial.params, trial.state, trial.score) for trial in hpo.read_run(folder).trials]


def test_a_small_forest_foresees_the_squared_error_of_the_grown_forest():
    objective, params = objective_and_params("neg_mean_squared_error", 0)
    data, result = objective.fold(0), try_small_forest(params, [150], {}, False, objective)
    grown = RandomForestRegressor(150, max_features=0.5, random_state=0).fit(data.train_x, data.train_y)
    truth = -np.square(grown.predict(data.valid_x) - data.valid_y).mean()
    metric, squared_error = result.intermediate_values["0"]
    assert metric == pytest.approx(squared_error)
    assert abs(metric - truth) < abs(result.outcomes[0].score - truth) / 2


def test_a_small_forest_s_log_loss_is_not_swamped_by_classes_that_its_few_trees_rule_out():
    objective, params = objective_and_params("neg_log_loss", 3)
    result, truth = (
        try_small_forest(params, [150], {}, False, objective),
        grow_forest(params, [150], objective).outcomes[0].score,
    )
    assert abs(result.intermediate_values["0"][0] - truth) < abs(result.outcomes[0].score - truth) / 2


@pytest.mark.parametrize(("metric", "is_cut_short"), [("accuracy", True), ("roc_auc", False)])
def test_a_forest_stops_growing_only_when_its_metric_could_not_show_the_gain(metric, is_cut_short):
    objective, params = objective_and_params(metric, 2)
    data, result = objective.fold(0), grow_forest(params, [20, 100, 120], objective)
    assert result.size == (100 if is_cut_short else 120)
    plain = RandomForestClassifier(result.size, max_features=0.5, random_state=0).fit(
        data.train_x, data.train_y
    )
    assert result.outcomes[0].score == objective.scorer.metric.of(
        data.valid_y, plain.predict_proba(data.valid_x)
    )


def test_the_defaults_are_grown_if_they_lie_in_the_space():
    tune(space={"n_estimators": [20, 100], "min_samples_leaf": [1, 3]})
    default = hpo.read_run("run").trials[0]
    assert (default.state, default.params) == ("complete", {"n_estimators": 100, "min_samples_leaf": 1})


def test_only_the_leaders_are_grown_and_an_interruption_changes_nothing():
    tune()
    trials = hpo.read_run("run").trials
    assert [len(trial.outcomes) for trial in trials if trial.state == "complete"] == [2, 2]

    for moment in ("tune: 7 trials", "tune: 15 trials"):

        def interrupt(text, moment=moment):
            if text.startswith(moment):
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            tune(out="other", progress=interrupt)
    tune(out="other")
    assert story("other") == story("run")


def test_guided_trials_do_not_repeat_a_number_of_features():
    columns = len(tune(budget=13)["data"]["features"])
    tried = set()
    for trial in hpo.read_run("run").trials:
        model = max(1, int(trial.params["max_features"] * columns)), trial.params["min_samples_leaf"]
        assert trial.origin == "array" or model not in tried
        tried.add(model)
    assert trial.origin == "guided"


def test_a_search_out_of_time_still_grows_one_forest():
    space = {"parameters": SPACE, "constraints": ["n_estimators < 100"]}
    assert tune(space=space, budget=None, seconds=1e-6)["best_params"]["n_estimators"] in (20, 30)
