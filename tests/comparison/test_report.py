import base64
import csv
import sqlite3
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import hpo
from hpo.report.text import number

from ..tuning.conftest import make_frame

SPACE = {"max_depth": [1, 3, 6], "min_samples_leaf": [1, 5, 40], "criterion": ["gini", "entropy"]}
SMALL = {"jobs": 1, "out": "run"}
HOSTILE = "<img src=x onerror=alert(1)></td><script>&$\\frac$"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append((self.tags[-1][0] if self.tags else "", data.strip()))

    def within(self, tag):
        return [text for parent, text in self.texts if parent == tag and text]

    def pictures(self):
        """Return the text in each picture, which has to be well-formed."""
        sources = [
            found["src"].removeprefix("data:image/svg+xml;base64,")
            for tag, found in self.tags
            if tag == "img"
        ]
        return [" ".join(ElementTree.fromstring(base64.b64decode(one)).itertext()) for one in sources]

    def is_self_contained(self):
        links = [value for _, found in self.tags for name, value in found.items() if name in ("src", "href")]
        return all(link.startswith(("#", "data:")) for link in links) and len(self.within("script")) == 1


def test_a_sweep_s_page_has_its_result_first_then_every_section(command, frame):
    summary = hpo.sweep("dt", frame, "y", space=SPACE, grid=True, **SMALL)
    status, out, _ = command("report", "run")
    page = Page(out.strip())
    assert not status and page.is_self_contained()
    assert page.within("h2") == [
        "Result", "Scores", "Best score against time", "Effects and interactions", "Confusion matrix", "Trials",
        "Notes",
    ]  # fmt: skip
    assert page.within("b")[0] == number(summary["test_score"]) and page.within("td").count("complete") == 18
    counts = " ".join(str(count) for row in summary["confusion_matrix"] for count in row)
    assert counts in " ".join(page.within("td")) and "grid: 18 trials" in page.pictures()[0]


def test_a_regression_s_tune_has_no_confusion_matrix():
    hpo.tune(
        "lgbm",
        make_frame(classes=0),
        "y",
        space={"num_leaves": [3, 9], "n_estimators": [5, 9]},
        budget=3,
        **SMALL,
    )
    page = Page(hpo.write_report("run", "page.HTML"))
    assert "Confusion matrix" not in page.within("h2") and "validation r2" in page.pictures()[1]


def test_users_text_stays_text_in_a_comparison_s_page_and_csv(frame):
    frame = frame.assign(**{HOSTILE: frame.y.map({0: HOSTILE, 1: "=1+1\x01"})}).drop(columns="y")
    Path("$a$&'.csv").write_text("a,b,c\n0,0,0\n1,1,1\n2,2,0\n")
    space = SPACE | {"criterion": ["gini", f"={HOSTILE}"]}
    options = {"space": space, "arrays": "$a$&'.csv", "skip": ["tune", "random"], "cv": 1, **SMALL}
    hpo.compare("dt", frame, HOSTILE, runs=2, **options)
    hpo.compare("dt", frame, HOSTILE, runs=1, sample=9, **options)  # The page is of the last command.
    page = Page(hpo.write_report("run"))
    assert page.is_self_contained() and page.within("th").count(HOSTILE) == 2
    assert "file $a$&'.csv: 3 trials" in page.pictures()[1] and "grid: 9 trials" in page.pictures()[1]
    with open("run/trials.csv", encoding="utf-8", newline="") as file:
        assert {row["param_criterion"] for row in csv.DictReader(file)} == {"gini", f"'={HOSTILE}"}


def test_an_ensemble_s_page_has_every_model_and_the_importances(frame):
    frame = frame.rename(columns={"a": "<b>$x$\x02漢"})
    summary = hpo.train_ensemble(data=frame, target="y", shards=2, trees=5, select="lgbm", **SMALL)
    page = Page(hpo.write_report("run"))
    assert page.within("h2") == ["Result", "Experiment B", "Confusion matrix", "Notes"]
    assert page.within("b")[0] == number(summary["test_score"]) and "<b>$x$ 漢" in page.pictures()[1]
    assert {"LightGBM, shard 2", "Naive Bayes, ensemble"} <= set(
        page.within("td")
    ) and page.is_self_contained()


def test_an_unfinished_run_shows_what_it_has_and_no_test_score(frame):
    hpo.compare(
        "dt", frame, "y", space={"max_depth": [40, 50]}, estimate=True, **SMALL
    )  # All scores are equal.
    page = Page(hpo.write_report("run"))
    assert page.within("h2") == ["Result so far", "Scores", "Best score against time", "Trials", "Notes"]
    with closing(sqlite3.connect("run/run.sqlite")) as database, database:
        database.execute("DELETE FROM trials")
    assert Page(hpo.write_report("run")).within("h2") == ["Result so far", "Notes"]


def test_a_long_run_lists_the_best_of_each_strategy(frame, monkeypatch):
    monkeypatch.setattr("hpo.report.searches.MAX_LISTED_TRIALS", 4)
    summary = hpo.compare("dt", frame, "y", space=SPACE, runs=1, skip=["tune", "random"], cv=1, **SMALL)
    page = Page(hpo.write_report("run"))
    cells = page.within("td")
    listed = [(cells[at - 3], cells[at + 1]) for at, cell in enumerate(cells) if cell == "complete"]
    assert len(listed) == 4 and any("4 of 27 trials" in line for line in page.within("p"))
    assert {(row["name"], number(row["max_score"])) for row in summary["strategies"]} <= set(listed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent", "not a run's folder"),
        ("run -o run/run.sqlite", "must end in .html"),
        ("run -o no/a.html", "no"),
    ],
)
def test_bad_input_is_one_line_and_harms_nothing(command, frame, arguments, message):
    hpo.sweep("dt", frame, "y", space={"max_depth": [1]}, cv=1, **SMALL)
    status, _, error = command("report", *arguments.split())
    assert status == 2 and message in error and error.count("\n") == 1 and hpo.read_run("run").summary
