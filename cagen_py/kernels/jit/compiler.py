"""Compiles kernels with Numba and keeps them in a cache that may be missing, read-only or damaged."""

import gc
import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event
from numba.core.registry import cpu_target
from numba.extending import overload

from . import vectors_llvm
from .cache import folder as _cache_folder

# Kernels allocate nothing, and without Numba's runtime they pass arrays around with no reference counting.
# These two options only save time, so one that Numba has withdrawn is left out.
_SHORTCUTS = {"_nrt": False, "no_cfunc_wrapper": True}
_OPTIONS: dict[str, Any] = {
    name: value for name, value in _SHORTCUTS.items() if hasattr(cpu_target.options, name)
}
_lock = threading.Lock()
_registered: set[Callable[..., Any]] = set()


vectors_llvm.register()
with suppress(ImportError, AttributeError):  # This too only saves time.
    from . import pipeline

    _OPTIONS["pipeline_class"] = pipeline.QuickCompiler


def compile_kernel[Function: Callable[..., Any]](
    function: Function, args: tuple[Any, ...], helpers: Mapping[Any, Any]
) -> Function:
    if numba.config.DISABLE_JIT:
        raise RuntimeError("NUMBA_DISABLE_JIT is set")
    with _lock, event.install_listener("numba:compile", _Announcer()), _without_collecting_garbage():
        for helper in set(helpers) - _registered:
            _register(helper, *helpers[helper])
        dispatcher = numba.njit(nogil=True, error_model="numpy", **_OPTIONS)(function)
        with suppress(OSError, RuntimeError):  # There is no folder to write to.
            _keep_in(_cache_folder(), dispatcher)
        if "pipeline_class" in _OPTIONS:
            pipeline.pass_whole(args)
        dispatcher.compile(tuple(map(numba.typeof, args)))
        dispatcher.disable_compile()
        return cast(Function, dispatcher)


def _register(helper: Callable[..., Any], body: Callable[..., Any], inline: bool) -> None:
    options = {"forceinline": inline, "error_model": "numpy", **_OPTIONS}
    overload(helper, jit_options=options, strict=False)(lambda *args, **kwargs: body)
    _registered.add(helper)


def _keep_in(folder: Path, dispatcher: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(folder)  # Numba would choose a folder that is not keyed on all sources.
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_folder
    with suppress(AttributeError):  # Should Numba rename these, its cache works as it does for anyone.
        _make_quick_and_forgiving(dispatcher._cache)


def _make_quick_and_forgiving(stored: Any) -> None:
    # Numba's public loader first sets up its runtime and library: 0.3 s, for code that no kernel calls.
    load_entry = stored._load_overload if "_nrt" in _OPTIONS else stored.load_overload
    save_entry = stored.save_overload

    def load(*args: Any) -> Any:
        try:
            return load_entry(*args)
        except Exception:  # A damaged file fails in many ways. Only this kernel's entry is dropped.
            with suppress(OSError):
                stored.flush()
            return None

    def save(*args: Any) -> None:
        with suppress(Exception):  # On a full disk, say, the compiled kernel is still good.
            save_entry(*args)

    stored.load_overload, stored.save_overload = load, save


@contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """Numba makes millions of objects, and looking through them for cycles would take a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger("cagen_py").warning("compiling kernels: this takes some seconds, on first use only")
