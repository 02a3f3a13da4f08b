"""The shortcuts that make a command start, and a kernel compile, sooner. None may change a result."""

import gc
import importlib
import pkgutil
import warnings
from itertools import product

import numba
import numpy as np
import pytest
import typer.core
import typer.main
from cagen_cli import generator, plain_values, tuner

import cagen_py.kernels
from cagen_py import Model, generate, shrink, verify
from cagen_py.kernels.jit import cache, compiler, pipeline, runtime, vectors
from cagen_py.kernels.jit.runtime import Kernel, helper

TEXTS = [
    "0",
    "007",
    "12",
    "-3",
    "1.5",
    "1.",
    "1e3",
    "1_0",
    " 2",
    "nan",
    "",
    "x",
    ".",
    "a/b.csv",
    "9" * 30,
    "\0",
]


@pytest.mark.parametrize("app", [generator.app, tuner.app], ids=["cagen-py", "hpo"])
def test_plain_values_are_read_as_typer_reads_them(app):
    def outcome(reader, value, option, context):
        try:
            return repr(reader.coerce(value, param=option, ctx=context))
        except Exception as error:
            return type(error)

    for command in typer.main.get_command(app).commands.values():
        context = command.make_context("", [], resilient_parsing=True)
        for option in command.params:
            typers = typer.core.build_runtime_param(option.type_descriptor)
            with plain_values.reading_plain_values():
                ours = typer.core.build_runtime_param(option.type_descriptor)
            for text in [*TEXTS, option.default]:
                value = [text] if option.type_descriptor.is_variadic else text
                assert outcome(ours, value, option, context) == outcome(typers, value, option, context)


@helper
def _corner(table, row):
    return table[row, -1]


def _shuffle(table, places):
    for row in places:
        table[row, np.uint64(0)] += _corner(table, row) + table[1:, ::2][row // 2, 1] + table[row][1]


def _with_a_closure(table, places):
    def twice(row):
        return 2 * table[row, 0]

    table[0, 1] = twice(places[0])


@pytest.mark.parametrize("function", [_shuffle, _with_a_closure])
def test_the_quick_compiler_agrees_with_python(function, tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_cache_folder", lambda: tmp_path)
    monkeypatch.setattr(pipeline.QuickCompiler, "falls_back", True)
    plain, compiled = np.arange(24, dtype=np.int16).reshape(2, 3, 4)[[0, 0]]
    places = np.array([-1, 0, 2, -3], np.int16)
    function(plain, places)
    kernel = compiler.compile_kernel(function, (compiled, places), runtime._helpers)
    kernel(compiled, places)
    assert np.array_equal(compiled, plain)
    (result,) = kernel.overloads.values()
    assert isinstance(result.library, pipeline._KernelLibrary) == (function is _shuffle)


def _touch(words, word, at):
    words[word] = 1
    vectors.store(words, at, vectors.splat(1))


def test_bounds_checks_cover_vectors_and_the_promise_to_index_from_zero(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_cache_folder", lambda: tmp_path)
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", True)
    monkeypatch.setitem(globals(), "INDEXES_FROM_ZERO", True)
    words = np.zeros(3 * vectors.LANES, np.uint32)[vectors.LANES : -vectors.LANES]
    kernel = compiler.compile_kernel(_touch, (words, 0, 0), runtime._helpers)
    kernel(words, 15, 0)
    for word, at in (16, 0), (-1, 0), (0, 1), (0, -1):
        with pytest.raises(IndexError):
            kernel(words, word, at)


@pytest.mark.parametrize("stored", [False, True])
def test_a_search_that_ends_at_once_is_not_worth_a_compile(stored, monkeypatch):
    monkeypatch.setattr(runtime, "holds", lambda _: stored)
    kernel = Kernel(lambda: "plain")
    monkeypatch.setattr(kernel, "_compile", lambda _: lambda: "compiled")
    kernel.allow(1000)
    assert kernel() == ("compiled" if stored else "plain")


def test_the_cache_knows_what_it_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_cache_folder", lambda: tmp_path)
    monkeypatch.setattr(cache, "folder", lambda: tmp_path)
    assert not cache.holds(_shuffle)
    compiler.compile_kernel(_shuffle, (np.zeros((3, 4), np.int16), np.zeros(1, np.int16)), runtime._helpers)
    assert cache.holds(_shuffle) and not cache.holds(_with_a_closure)


@pytest.fixture(scope="module")
def kernels():
    for module in pkgutil.iter_modules(cagen_py.kernels.__path__, "cagen_py.kernels."):
        importlib.import_module(module.name)
    return [item for item in gc.get_objects() if type(item) is Kernel]


@pytest.mark.parametrize("strength", [1, 2, 3])
@pytest.mark.parametrize("levels", [[3, 2, 2], [4, 3, 1], [2, 2, 2]], ids=str)
@pytest.mark.parametrize("rules", [[], ["p0 != 1 or p1 == 1", "p1 + p2 > 0"], ["p0 + p1 + p2 != 2"]], ids=str)
def test_a_grid_of_a_dozen_rows_never_compiles(levels, rules, strength, kernels, monkeypatch):
    monkeypatch.setattr(runtime, "holds", lambda _: False)
    monkeypatch.setattr(Kernel, "_compile", lambda kernel, _: pytest.fail(f"compiled {kernel._function}"))
    for kernel in kernels:
        monkeypatch.setattr(kernel, "__dict__", vars(Kernel(kernel._function)))
    model = Model(levels, constraints=rules)
    grid = np.array(list(product(*map(range, levels))))
    with warnings.catch_warnings(action="ignore"):
        for array in generate(model, strength), shrink(model, grid[model.allows(grid)], strength):
            assert verify(model, array, strength)
