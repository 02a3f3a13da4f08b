import inspect
from dataclasses import fields

import pytest

import hpo
from hpo.api.options import Options

FUNCTIONS = [name for name in hpo.__all__ if inspect.isfunction(getattr(hpo, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_names_and_documents_its_options(name):
    function = getattr(hpo, name)
    for one in inspect.signature(function).parameters.values():
        assert one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
        assert f"{one.name}: " in function.__doc__ or f"`{one.name}`" in function.__doc__


@pytest.mark.parametrize("function", [hpo.sweep, hpo.tune, hpo.compare, hpo.train_ensemble])
def test_shared_options_have_the_same_defaults_everywhere(function):
    parameters = inspect.signature(function).parameters
    fixed = ("metric", "cv", "protocol", "weight") if function is hpo.train_ensemble else ()
    shared = {one.name: one.default for one in fields(Options) if one.name not in fixed}
    assert {name: parameters[name].default for name in shared} == shared
