import pytest

from cagen_py.algorithms import auto
from cagen_py.kernels.jit.pipeline import QuickCompiler
from cagen_py.kernels.jit.runtime import Kernel


@pytest.fixture(autouse=True)
def _no_silent_fallback(monkeypatch):
    monkeypatch.setattr(QuickCompiler, "falls_back", False)


@pytest.fixture(params=[True, False], ids=["compiled", "plain"])
def either_way(request, monkeypatch):
    """Run kernels compiled, then as plain Python, where NumPy also checks every index."""
    monkeypatch.setattr(Kernel, "force_compiled", request.param)
    monkeypatch.setattr(auto, "DEFAULT_WORK", 3_000_000 if request.param else 150_000)
    return request.param


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(Kernel, "force_compiled", True)
