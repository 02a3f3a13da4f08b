"""Runs the manual's `sh` and `python` examples, and checks its links and its generated reference.

Examples that need other people's data, or install something, are marked `bash` or `py`.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs.reference import write

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@pytest.fixture
def beside_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@for_each([page for page in PAGES if blocks(page, "python")])
def test_python_examples_run(page, beside_examples):
    Path("page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    runpy.run_path("page.py")


@for_each([page for page in PAGES if blocks(page, "sh")])
def test_commands_run_and_print_what_the_page_shows(page, beside_examples):
    done = subprocess.run(["sh", "-ec", "\n".join(blocks(page, "sh"))], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for shown in blocks(page, "output"):
        assert shown in done.stdout


@for_each(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_reference_is_current():
    committed = {page.name: page.read_text(encoding="utf-8") for page in write.FOLDER.glob("*.md")}
    assert committed == write.pages(), "run `make docs`"
