import sys

import numpy as np
import pandas as pd
import pytest
from cagen_cli.tuner import main
from threadpoolctl import threadpool_limits


def make_frame(rows=400, classes=2, seed=0):
    """A noisy table with numbers, a category and gaps; `classes=0` makes it a regression."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    frame["colour"] = rng.choice(["red", "green", "blue"], rows)
    signal = frame.a + frame.b * frame.c + (frame.colour == "red") + rng.normal(scale=0.4, size=rows)
    frame.loc[rng.random(rows) < 0.05, "d"] = np.nan
    frame["y"] = pd.qcut(signal, classes, labels=False) if classes else signal.round(4)
    return frame


@pytest.fixture
def frame():
    return make_frame()


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def _one_thread_each():
    """Reference fits would otherwise spin on cores that other tests are using."""
    import lightgbm  # noqa: F401
    import xgboost  # noqa: F401

    with threadpool_limits(1):
        yield


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `hpo` in this process; return its exit status, standard output and standard error."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["hpo", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code or 0, *capsys.readouterr())

    return run
