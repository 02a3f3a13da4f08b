"""What every learner in the registry must do. A new one is tested by being listed there."""

import numpy as np
import pytest
from sklearn.base import clone

from cagen_py import InputError
from hpo.learners import LEARNERS, builtin
from hpo.learners.fold_data import FoldData
from hpo.space.readers import load_space

pytestmark = pytest.mark.parametrize("name", LEARNERS)
by_task = pytest.mark.parametrize("classes", [0, 2, 3])


def fold(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 4)).astype(np.float32)
    y = x[:, 0] + x[:, 1] * x[:, 2]
    y = np.searchsorted(np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1]), y) if classes else y
    x[rng.random(200) < 0.1, 3] = np.nan
    return FoldData(x[:150], y[:150], x[150:], y[150:], np.arange(classes) if classes else None)


def small(learner, params, trees=6):
    return params | ({learner.fidelity.name: trees} if learner.fidelity else {})


@by_task
def test_its_spaces_train_as_the_library_s_own_estimator_does(name, classes):
    learner, data = builtin(name).untuned(classes > 0, 0), fold(classes)
    for source in learner.paper_space, learner.wide_space:
        space = load_space(source)
        for candidate in space.candidates(space.array(1, 0), 1, 0)[:3]:
            params = learner.spell(small(learner, candidate.params), classes)
            plain = clone(learner.estimator).set_params(**params).fit(data.train_x, data.train_y)
            expected = (plain.predict_proba if classes else plain.predict)(data.valid_x)
            output = learner.train(params, data, 1).model().output(data.valid_x)
            np.testing.assert_allclose(output, expected, atol=1e-6)


@by_task
def test_an_exported_model_predicts_the_same(name, classes):
    learner, data = builtin(name).untuned(classes > 0, 0), fold(classes)
    training = learner.train(small(learner, {}), data, 1)
    expected = training.model().output(data.valid_x)
    np.testing.assert_allclose(learner.load(training.export(), classes)(data.valid_x), expected, atol=1e-6)


def test_growing_in_steps_gives_the_model_of_one_step(name):
    learner, data = builtin(name).untuned(True, 0), fold(2)
    few, many = (learner.plan(small(learner, {}, trees), 150) for trees in (2, 7))
    assert few.params == many.params
    assert learner.effort(many) >= learner.effort(few) > 0
    stepwise = learner.start(few.params, data, 1)
    for plan in few, many:
        stepwise.grow(plan.size)
        output = stepwise.model().output(data.valid_x)
    np.testing.assert_allclose(
        output, learner.train(small(learner, {}, 7), data, 1).model().output(data.valid_x)
    )


def test_it_knows_its_own_parameters_and_no_others(name):
    learner = builtin(name).untuned(True, 0)
    assert set(learner.priors((1000, 10))) <= set(learner.wide_space) <= set(learner.names())
    with pytest.raises(InputError, match="has no parameter 'max_dept'; did you mean 'max_depth'"):
        learner.spell({"max_dept": 3}, 2)
