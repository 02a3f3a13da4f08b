from ..tuning.conftest import _one_thread_each  # noqa: F401
