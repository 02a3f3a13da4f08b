"""Compiles kernels with Numba and keeps them in a cache that may be missing, read-only or damaged."""

from __future__ import annotations

import hashlib
import logging
import os
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable
from platformdirs import user_cache_path

from . import lanes_llvm, runtime

# Kernels allocate nothing, and without Numba's runtime they pass arrays around with no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_lock = threading.Lock()
_registered: set[Callable[..., Any]] = set()

lanes_llvm.register()


def compile_kernel(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    with _lock, event.install_listener("numba:compile", _Announcer()):
        for helper in set(runtime.helpers) - _registered:
            register_jitable(forceinline=True, **_OPTIONS)(helper)
            _registered.add(helper)
        signature = tuple(map(numba.typeof, args))
        try:
            return _compile(function, signature, _cache_folder())
        except Exception:
            # A damaged cache fails in many ways. A fault in the kernel itself is raised again below.
            shutil.rmtree(_cache_folder(), ignore_errors=True)
        with suppress(Exception):
            return _compile(function, signature, _cache_folder())
        return _compile(function, signature, None)


def _compile(function: Callable[..., Any], signature: tuple[Any, ...], folder: Path | None) -> Any:
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(folder)  # Numba would choose a folder that is not keyed on all sources.
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
        # Numba's loader first imports all of its own library, which takes 0.3 s and which no kernel calls.
        dispatcher._cache.load_overload = dispatcher._cache._load_overload
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


@cache
def _cache_folder() -> Path:
    """Numba notices changes to a kernel's own file only, so the folder is named after all of them."""
    sources = hashlib.sha256()
    for source in sorted(Path(__file__).parent.glob("*.py")):
        sources.update(source.read_bytes())
    base = (
        Path(numba.config.CACHE_DIR) / "cagen-py" if numba.config.CACHE_DIR else user_cache_path("cagen-py")
    )
    return base / sources.hexdigest()[:16]


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        _announce()

    def on_end(self, _: object) -> None:
        pass


@cache
def _announce() -> None:
    logging.getLogger("cagen_py").warning("compiling kernels: this takes some seconds, on first use only")
