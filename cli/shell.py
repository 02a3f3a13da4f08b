"""What both command lines share: the app's settings, exit codes and the progress line."""

import io
import os
import shutil
import signal
import sys
import time
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, TextIO
lazy from importlib.metadata import version

import typer

from cagen_py.support.errors import InputError, spelling_flags

from . import INTERRUPTED as INTERRUPTED
from .plain_values import reading_plain_values

BAD_INPUT = 2
READER_GONE = 141  # What a shell reports of a program that wrote to a closed pipe.
_QUIET_SECONDS = 0.3  # A job that ends sooner shows no progress, which would only flicker.
_REDRAW_SECONDS = 0.1  # Nobody reads faster.
_started = time.monotonic()


def seconds_so_far() -> float:
    return time.monotonic() - _started


def new_app(summary: str) -> typer.Typer:
    # Rich would double the time that `--help` takes.
    return typer.Typer(
        help=summary,
        callback=_before_command,
        rich_markup_mode=None,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def _print_version(context: typer.Context, wanted: bool) -> None:
    if wanted:
        print(context.info_name, version("cagen-py"))
        raise typer.Exit


def _before_command(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit."),
    ] = False,
) -> None:
    _name_flags_in_errors(context)


def _name_flags_in_errors(context: typer.Context) -> None:
    """Let the libraries name each of the command's options by its parameter, or by any of its long flags."""
    command = context.command.commands[context.invoked_subcommand]  # type: ignore[attr-defined]
    flags: dict[str, str] = {}
    for parameter in command.params:
        if long := [flag for flag in parameter.opts if flag.startswith("--")]:
            flags |= dict.fromkeys([parameter.name, *(flag[2:].replace("-", "_") for flag in long)], long[0])
    # The only `format` that errors name is that of `load`, whereas --format is the output's.
    context.with_resource(spelling_flags(flags | {"format": "--model-format"}))


class StatusLine:
    """One line on standard error that is redrawn in place, and only on a terminal."""

    def __init__(self) -> None:
        self._next_draw = time.monotonic() + _QUIET_SECONDS
        self._drawn = False

    def __call__(self, text: str) -> None:
        if time.monotonic() >= self._next_draw and sys.stderr.isatty():
            self._next_draw = time.monotonic() + _REDRAW_SECONDS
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
    """Run an app, turning bad input into one line and exit status 2. Status 1 is left to verdicts."""
    _open_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' names may not fit the locale.
    warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
    streams, interrupted = (sys.stdout, sys.stderr), False  # Typer may wrap them, and hide their errors.

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    if (handler := signal.getsignal(signal.SIGINT)) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        sys.exit(_exit_status(app))
    except BrokenPipeError:
        sys.exit(READER_GONE)
    except KeyboardInterrupt, Exception:
        if not interrupted:  # Ctrl-C in an extension's import arrives as any kind of error.
            raise
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGINT, handler)
        status.clear()
        _drop_unwritable_output(streams)


def _exit_status(app: typer.Typer) -> int | None:
    try:
        with reading_plain_values():
            code: int | None = app(sys.argv[1:] or ["--help"], standalone_mode=False)
        sys.stdout.flush()
        return code
    except SystemExit as ending:
        if isinstance(ending.__context__, BrokenPipeError):  # Typer would exit with 1.
            return READER_GONE
        raise
    except BrokenPipeError:
        raise
    except typer.TyperException as error:
        note(f"error: {' '.join(error.format_message().split())} (see --help)")
    except (InputError, OSError, MemoryError) as error:
        note(f"error: {' '.join(str(error).splitlines()) or 'out of memory'}")
    return BAD_INPUT


def _open_closed_streams() -> None:
    """Python leaves a closed stream as None. Closed output acts as a pipe that nobody reads."""
    if sys.stdout is None:
        reading, writing = os.pipe()
        os.close(reading)
        os.dup2(writing, 1)
        sys.stdout = os.fdopen(1, "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _drop_unwritable_output(streams: Iterable[TextIO]) -> None:
    """Python would try again on its way out, complain, and change the exit status."""
    for stream in streams:
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
