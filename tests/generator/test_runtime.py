"""When kernels are compiled, and what happens if they cannot be."""

import gc
import os
import subprocess
import sys
from itertools import count

import numpy as np
import pytest

import cagen_py
from cagen_py import Model
from cagen_py.algorithms import auto
from cagen_py.kernels import tuple_table
from cagen_py.kernels.jit import compiler, runtime
from cagen_py.kernels.jit.runtime import Kernel


@pytest.fixture
def fresh_kernels(monkeypatch):
    """Return a function that starts afresh, with no forecasts, and a clock that counts calls to helpers."""
    kernels = [item for item in gc.get_objects() if type(item) is Kernel]
    monkeypatch.setattr(Kernel, "expect", lambda *_: None)
    monkeypatch.setattr(Kernel, "allow", lambda *_: None)

    def start(plain_calls):
        clock = count()
        monkeypatch.setattr(runtime, "perf_counter", clock.__next__)
        monkeypatch.setattr(runtime, "thread_time", clock.__next__)
        for name in "ONE_JOB", "MANY_JOBS", "ONCE_IMPORTED", "BEFORE_COMPILING":
            monkeypatch.setattr(runtime, f"_{name}_SECONDS", plain_calls)
        for kernel in kernels:
            for name in "_worth_compiling", "_plain_seconds", "_plain_seconds_before_job", "_on_trial":
                monkeypatch.setattr(kernel, name, 0)
        return clock, len(kernels)

    return start


def at_most_three(width):
    return Model([2] * width, constraints=[" + ".join(f"p{i}" for i in range(width)) + " <= 3"])


def every_driver(model):
    greedy = cagen_py.generate(model, algorithm="fipog-f")
    return (
        greedy.indices.tolist(),
        cagen_py.generate(model).indices.tolist(),
        cagen_py.shrink(model, greedy).indices.tolist(),
        cagen_py.verify(model, greedy, 3),
        model.allows(np.random.default_rng(0).integers(-1, 2, (500, len(model.levels)))).tolist(),
    )


@pytest.mark.parametrize("plain_calls", [3, 40, 300, 2000])
def test_plain_work_is_bounded_and_the_switch_changes_no_result(fresh_kernels, monkeypatch, plain_calls):
    monkeypatch.setattr(auto, "DEFAULT_WORK", 3_000_000)
    clock, _ = fresh_kernels(0)
    all_compiled = every_driver(at_most_three(14))
    outside_kernels = next(clock)  # Drivers call some helpers too.
    clock, kernels = fresh_kernels(plain_calls)
    assert every_driver(at_most_three(14)) == all_compiled
    assert plain_calls < next(clock) - outside_kernels < kernels * (plain_calls + 5)


def plan_with(kernel):
    levels, span, summary = np.array([3, 2]), np.empty((3, 3)), np.empty(tuple_table.SUMMARY_SIZE)
    tuple_table.plan(levels, 2, span.copy(), summary)  # Only plain Python checks that the arrays suffice.
    span.fill(0)
    kernel.expect(9)
    kernel(levels, 2, span, summary)
    return span[1, -1]


def test_a_kernel_that_cannot_be_compiled_runs_plain_and_spares_the_cache(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(compiler, "_cache_folder", lambda: tmp_path)
    assert plan_with(Kernel(tuple_table.plan.__wrapped__)) == 5
    stored = {file: file.read_bytes() for file in tmp_path.rglob("*.nb?")}

    def beyond_numba(levels, _, span, summary):
        span[1, -1] = len(str(object)) * 0 + 5

    assert plan_with(Kernel(beyond_numba)) == 5
    assert "kernels run uncompiled" in caplog.text
    assert stored and stored == {file: file.read_bytes() for file in tmp_path.rglob("*.nb?")}


@pytest.mark.parametrize(
    "trouble", ["os.environ['NUMBA_DISABLE_JIT'] = '1'", "sys.modules['numba'] = None"], ids=["off", "broken"]
)
def test_generating_needs_no_working_numba(tmp_path, trouble):
    script = (
        f"import os, sys; {trouble}; import cagen_py.kernels.jit.runtime;"
        "cagen_py.kernels.jit.runtime._ONE_JOB_SECONDS = 0;"
        "print(cagen_py.generate([3] * 6, algorithm='fipog').indices.tolist())"
    )
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment)
    assert done.stdout.strip() == str(cagen_py.generate([3] * 6, algorithm="fipog").indices.tolist())
    assert done.stderr.startswith("kernels run uncompiled") and done.stderr.count("\n") == 1


def test_numba_still_has_the_private_names_that_save_time(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "_cache_folder", lambda: tmp_path)
    assert plan_with(kernel := Kernel(tuple_table.plan.__wrapped__)) == 5
    assert compiler._OPTIONS.keys() == {*compiler._SHORTCUTS, "pipeline_class"}
    assert "load_overload" in vars(kernel._fastest[False]._cache)


def test_kernels_compile_and_are_cached_without_those_names(tmp_path, monkeypatch):
    def renamed(stored):
        raise AttributeError

    monkeypatch.setattr(compiler, "_cache_folder", lambda: tmp_path)
    monkeypatch.setattr(compiler, "_OPTIONS", {})
    monkeypatch.setattr(compiler, "_make_quick_and_forgiving", renamed)
    for cache_hits in 0, 1:
        assert plan_with(kernel := Kernel(tuple_table.plan.__wrapped__)) == 5
        assert kernel._fastest[False].stats.cache_hits.total() == cache_hits
