"""What both command lines share: the app's settings, exit codes and the progress line."""

from __future__ import annotations

import io
import shutil
import sys
import time
import warnings

import typer

BAD_INPUT = 2
INTERRUPTED = 130


def new_app(summary: str) -> typer.Typer:
    # Rich would double the time that `--help` takes.
    return typer.Typer(
        help=summary,
        rich_markup_mode=None,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


class StatusLine:
    """One line on standard error that is redrawn in place, and only on a terminal."""

    def __init__(self) -> None:
        self._next_draw = time.monotonic() + 0.3
        self._drawn = False

    def __call__(self, text: str) -> None:
        if time.monotonic() >= self._next_draw and sys.stderr.isatty():
            self._next_draw = time.monotonic() + 0.1
            self._drawn = True
            width = shutil.get_terminal_size().columns - 1
            print(f"\r\x1b[K{text[:width]}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._drawn:
            self._drawn = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


status = StatusLine()


def note(text: str) -> None:
    """Print a line for the user on standard error."""
    status.clear()
    print(text, file=sys.stderr, flush=True)


def run(app: typer.Typer) -> None:
    """Run an app, turning bad input into one line and exit status 2."""
    from cagen_py import InputError

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' names may not fit the locale.
    warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        note(f"error: {' '.join(error.format_message().split())} (see --help)")
        sys.exit(BAD_INPUT)
    except (InputError, OSError, MemoryError) as error:
        note(f"error: {' '.join(str(error).splitlines()) or 'out of memory'}")
        sys.exit(BAD_INPUT)
    finally:
        status.clear()
