"""Runs docs/serving.md on a stand-in for the PE data."""

import runpy
from functools import partial

import matplotlib
import numpy as np
import pandas as pd

import hpo

from ..test_docs import ROOT, blocks


def headers(rows, seed):
    rng, labels = np.random.default_rng(seed), np.arange(rows) * 4 // rows // 3
    return pd.DataFrame(
        {
            "Name": [f"{'VirusShare_' * label}{seed}-{number}.exe" for number, label in enumerate(labels)],
            "e_magic": 23117,
            "TimeDateStamp": rng.integers(10**9, 15 * 10**8, rows),
            "Malware": labels,
            "NumberOfSections": rng.poisson(4 + 3 * labels),
            "SectionMaxEntropy": rng.normal(5 + 2 * labels, 0.6).round(3),
        }
    )


def test_the_page_leads_to_a_detector_that_keeps_its_rate(monkeypatch):
    matplotlib.use("agg")
    monkeypatch.setattr(hpo, "tune", partial(hpo.tune, budget=3, jobs=1))  # A short search.
    headers(2000, 0).to_csv("dataset_malwares.csv", index=False)
    headers(200, 1).to_csv("labelled_later.csv", index=False)
    with open("page.py", "w", encoding="utf-8") as file:
        file.writelines(blocks(ROOT / "docs/serving.md", "py"))
    page = runpy.run_path("page.py")

    fresh = headers(2000, 2)
    flagged = np.array(
        [page["scan"](row)["malware"] for row in fresh.drop(columns="Malware").to_dict("records")]
    )
    assert flagged[fresh.Malware == 0].mean() <= 0.01 and flagged[fresh.Malware == 1].mean() > 0.5
    assert (flagged == hpo.predict("detector", fresh).prediction).all()
    assert page["model"].threshold_ != 0.5 and "Name" not in page["model"].feature_names_in_
    assert page["curve"].roc_auc > 0.95
    assert page["model"].feature_names_in_[page["importances"].argmax()] == "SectionMaxEntropy"
