import itertools

import pytest

import hpo

optuna = pytest.importorskip("optuna")

SPACE = {"a": [1, 5, 9], "b": ["x", "y", None]}


def objective(trial):
    trial.set_user_attr(
        "row", repr([trial.suggest_int("a", 1, 9), trial.suggest_categorical("b", SPACE["b"])])
    )
    return trial.suggest_float("free", 0, 1)


def rows_run(study):
    return [trial.user_attrs["row"] for trial in study.get_trials(states=[optuna.trial.TrialState.COMPLETE])]


def new_study(**options):
    return optuna.create_study(sampler=hpo.CoveringArraySampler(SPACE), **options)


EVERY_PAIR = {repr(list(pair)) for pair in itertools.product(SPACE["a"], SPACE["b"])}


def test_the_rows_come_first_even_from_two_threads_and_then_another_sampler_takes_over():
    study = new_study()
    study.optimize(objective, n_trials=9, n_jobs=2)
    assert set(rows_run(study)) == EVERY_PAIR
    study.optimize(objective, n_trials=12)
    assert {trial.params["a"] for trial in study.trials} - set(SPACE["a"])


def test_rows_lost_to_a_kill_a_failure_or_an_enqueued_trial_are_taken_up_again():
    storage = optuna.storages.InMemoryStorage()
    study = new_study(storage=storage, study_name="s")
    objective(study.ask())
    objective(failing := study.ask())
    study.tell(failing, state=optuna.trial.TrialState.FAIL)
    study.enqueue_trial({"a": 2})
    resumed = new_study(storage=storage, study_name="s", load_if_exists=True)
    resumed.optimize(objective, n_trials=10)
    assert set(rows_run(resumed)) >= EVERY_PAIR


@pytest.mark.parametrize("earlier", [1, 5, 40])
def test_every_row_runs_in_a_study_that_already_has_trials(earlier):
    study = optuna.create_study()
    study.optimize(lambda trial: trial.suggest_float("other", 0, 1), n_trials=earlier)
    for _ in range(3):  # As three workers would.
        study.sampler = hpo.CoveringArraySampler(SPACE)
        study.optimize(objective, n_trials=3)
    assert {trial.user_attrs["row"] for trial in study.trials[earlier:]} == EVERY_PAIR


def test_every_row_runs_after_many_enqueued_trials():
    study = new_study()
    for _ in range(20):
        study.enqueue_trial({"a": 2})
    study.optimize(objective, n_trials=29)
    assert set(rows_run(study)) >= EVERY_PAIR


def test_a_value_outside_the_objective_s_range_is_an_error():
    study = optuna.create_study(sampler=hpo.CoveringArraySampler({"a": [50]}))
    with pytest.raises(ValueError, match="a=50"):
        study.optimize(objective, n_trials=1)


def test_a_value_between_the_objective_s_steps_is_an_error():
    study = optuna.create_study(sampler=hpo.CoveringArraySampler({"on": [0.3], "off": [4]}))
    trial = study.ask()
    assert trial.suggest_float("on", 0.1, 0.9, step=0.1) == 0.3
    with pytest.raises(ValueError, match="off=4"):
        trial.suggest_int("off", 1, 9, step=2)


def test_a_row_whose_fraction_suggest_int_cut_off_is_not_tried_again():
    sampler = hpo.CoveringArraySampler({"depth": [1.5, 5.5]})
    study = optuna.create_study(sampler=sampler)
    for expected in (1, 5):
        trial = study.ask()
        assert study.tell(trial, trial.suggest_int("depth", 1, 9)).params == {"depth": expected}
    assert study.ask().suggest_int("depth", 7, 9) >= 7
