"""What both packages share: the spelling of options, encodings and the count of cores."""

import os
import sys
from typing import Annotated

import pytest
import typer
from cagen_cli import shell

from cagen_py import InputError, load
from cagen_py.support import cores
from cagen_py.support.errors import option
from cagen_py.support.files import utf8_only


def spellings():
    named = [option("seconds"), option("time", 5), option("strength"), option("time_column", "day")]
    return " / ".join([*named, option("drop", ["a", "b"]), option("grid", True)])


def test_options_are_flags_only_while_a_command_runs(monkeypatch, capsys):
    app = shell.new_app("")

    @app.command()
    def fail(
        seconds: Annotated[int, typer.Option("--time")] = 0,
        strength: Annotated[int, typer.Option("-t", "--t", "--strength")] = 0,
    ):
        raise InputError(spellings())

    monkeypatch.setattr(sys, "argv", ["any", "fail"])
    with pytest.raises(SystemExit):
        shell.run(app)
    flags = "--time / --time 5 / --t / --time-column day / --drop a --drop b / --grid"
    assert capsys.readouterr().err == f"error: {flags}\n"
    assert spellings() == """seconds / time=5 / strength / time_column="day" / drop=['a', 'b'] / grid=True"""


def test_a_file_with_no_option_for_its_encoding_is_to_be_saved_again(tmp_path):
    (path := tmp_path / "m.pict").write_text("a: é, ü\n", "cp1252")
    with (
        pytest.raises(InputError, match=r"m\.pict:1: this is not UTF-8 text; save it as UTF-8$"),
        utf8_only(),
    ):
        load(path)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_a_container_s_quota_limits_the_cores(tmp_path, monkeypatch, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert cores.core_count() == expected
