import base64
import csv
import shutil
import sqlite3
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import hpo
from hpo.api.options import Options
from hpo.api.study import Study
from hpo.report.searches import effect_blocks
from hpo.report.text import number, percent, render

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

    def draws(self, *texts):
        return all(any(text in picture for picture in self.pictures()) for text in texts)

    def is_self_contained(self):
        links = [value for _, found in self.tags for name, value in found.items() if name in ("src", "href")]
        return all(link.startswith(("#", "data:")) for link in links) and len(self.within("script")) == 1


def test_a_sweep_s_page_has_its_result_first_then_every_section(command, frame):
    summary = hpo.sweep("dt", frame, "y", space=SPACE, grid=True, **SMALL)
    status, out, _ = command("report", "run")
    page = Page(out.strip())
    assert not status and page.is_self_contained()
    assert page.within("h2") == [
        "Result", "Curves", "Thresholds", "Calibration", "Confusion matrix", "Feature importances", "Leaderboard",
        "Scores", "Effects and interactions", "Trials", "Notes",
    ]  # fmt: skip
    assert page.within("b")[0] == number(summary["test_score"]) and page.within("td").count("complete") == 18
    counts = " ".join(str(count) for row in summary["confusion_matrix"] for count in row)
    assert counts in " ".join(page.within("td")) and page.draws("grid: 18 trials")


def test_thresholds_are_what_the_saved_model_of_a_sweep_does_with_the_test_rows(frame):
    summary = hpo.sweep("lgbm", frame, "y", space={"n_estimators": [5, 30]}, **SMALL)
    test = frame.iloc[Study("lgbm", Options(frame, "y")).splits.test]
    flagged = hpo.predict("run", test)["probability_1"] > 0.75
    rates = [percent(flagged[test.y == label].mean()) for label in (0, 1)]
    page = Page(hpo.write_report("run"))
    assert " ".join(["0.75", *rates]) in " ".join(page.within("td"))
    assert f"The saved model, on {len(test)} test rows." in page.within("p")
    assert "threshold" not in render(summary).lower()


def test_a_detector_s_promise_is_stated_and_its_tested_model_is_not_called_the_saved_one():
    summary = hpo.tune("lgbm", make_frame(rows=1500), "y", space={"n_estimators": [9]}, fpr=0.1, **SMALL)
    promise, page = summary["threshold"], Page(hpo.write_report("run"))
    for text in " ".join(render(summary).split()), " ".join(page.within("p")):
        assert f"above {promise['value']!r}" in text and "at most 10%" in text
        assert f"{percent(promise['test_fpr'])} of {promise['test_negatives']} negatives" in text
    assert page.within("b")[0] == percent(promise["test_detection"])
    assert "The saved model was trained afterwards" in text and "The saved model, on" not in text


def test_a_released_run_s_old_thresholds_are_shown_nowhere():
    folder = shutil.copytree(Path(__file__).parents[1] / "released" / "tune", "old")
    summary, page = hpo.read_run(folder).summary, Page(hpo.write_report(folder))
    assert summary["binary"]["detection"] and "Leaderboard" in page.within("h2")
    assert "threshold" not in (render(summary) + " ".join(text for _, text in page.texts)).lower()


@pytest.mark.parametrize("model", ["auto", "lgbm", "xgb", "rf", "dt"])
def test_a_column_that_gives_the_label_away_is_named_and_is_the_most_important(model):
    frame = make_frame(classes=3)
    frame[HOSTILE] = frame.y.map(lambda label: f"{HOSTILE} {label}")
    summary = hpo.tune(model, frame.assign(y=frame[HOSTILE]), "y", budget=1, cv=1, **SMALL)
    assert [one["column"] for one in summary["giveaways"]] == [*summary["importances"]][:1] == [HOSTILE]
    assert sum(summary["importances"].values()) == pytest.approx(1)
    if model == "auto":
        page, warning = Page(hpo.write_report("run")), f"Column {HOSTILE!r} alone nearly gives the label away"
        assert warning in render(summary) and page.within("p")[1].startswith(warning)
        assert page.is_self_contained() and f"{HOSTILE} 2" in page.within("span")


def test_effects_that_are_all_unclear_are_one_line(frame):
    summary = hpo.sweep("dt", frame, "y", space=SPACE, grid=True, **SMALL)
    assert "No parameter" not in render(summary) and "max_depth x" in render(summary)
    for one in summary["effects"] + summary["interactions"]:
        one["interval"][0] = -1
    (block,) = effect_blocks(summary, "accuracy")
    assert render(summary).split("\n\n")[-2:-1] == block.lines and "unclear" not in render(summary)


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
    assert page.within("h2")[:4] == ["Result", "Calibration", "Feature importances", "Leaderboard"]
    assert page.draws("validation r2", "mean of the target")


def test_users_text_stays_text_in_a_comparison_s_page_and_csv(frame):
    frame = frame.assign(**{HOSTILE: frame.y.map({0: HOSTILE, 1: "=1+1\x01"})}).drop(columns="y")
    Path("$a$&'.csv").write_text("a,b,c\n0,0,0\n1,1,1\n2,2,0\n")
    space = SPACE | {"criterion": ["gini", f"={HOSTILE}"]}
    options = {"space": space, "arrays": "$a$&'.csv", "skip": ["tune", "random"], "cv": 1, **SMALL}
    hpo.compare("dt", frame, HOSTILE, runs=2, **options)
    hpo.compare("dt", frame, HOSTILE, runs=1, sample=9, **options)  # The page is of the last command.
    page = Page(hpo.write_report("run"))
    assert page.is_self_contained() and page.within("th").count(HOSTILE) == 2
    assert page.draws("file $a$&'.csv: 3 trials", "grid: 9 trials")
    with open("run/trials.csv", encoding="utf-8", newline="") as file:
        assert {row["param_criterion"] for row in csv.DictReader(file)} == {"gini", f"'={HOSTILE}"}


def test_an_ensemble_s_page_has_every_model_and_the_importances(frame):
    frame = frame.rename(columns={"a": "<b>$x$\x02漢"})
    summary = hpo.train_ensemble(data=frame, target="y", shards=2, trees=5, select="lgbm", **SMALL)
    page = Page(hpo.write_report("run"))
    assert page.within("h2") == [
        "Result",
        "Experiment B",
        "Curves",
        "Thresholds",
        "Calibration",
        "Confusion matrix",
        "Notes",
    ]
    assert page.within("b")[0] == number(summary["test_score"]) and "<b>$x$\x02漢" in page.within("div")
    assert {"LightGBM, shard 2", "Naive Bayes, ensemble"} <= set(
        page.within("td")
    ) and page.is_self_contained()


def test_an_unfinished_run_shows_what_it_has_and_no_test_score(frame):
    hpo.compare(
        "dt", frame, "y", space={"max_depth": [40, 50]}, estimate=True, **SMALL
    )  # All scores are equal.
    page = Page(hpo.write_report("run"))
    assert page.within("h2") == ["Result so far", "Scores", "Trials", "Notes"]
    with closing(sqlite3.connect("run/run.sqlite")) as database, database:
        database.execute("DELETE FROM trials")
    assert Page(hpo.write_report("run")).within("h2") == ["Result so far", "Notes"]


def test_a_long_run_lists_the_best_of_each_strategy(frame, monkeypatch):
    monkeypatch.setattr("hpo.report.searches.MAX_LISTED_TRIALS", 4)
    summary = hpo.compare("dt", frame, "y", space=SPACE, runs=1, skip=["tune", "random"], cv=1, **SMALL)
    page = Page(hpo.write_report("run"))
    cells = page.within("td")
    listed = [(cells[at - 2], cells[at + 1]) for at, cell in enumerate(cells) if cell == "complete"]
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
