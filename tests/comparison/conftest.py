from ..tuning.conftest import _in_scratch_folder, _one_thread_each, command, frame  # noqa: F401
