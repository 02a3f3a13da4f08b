import pandas as pd

from .conftest import FEATURES


def test_the_command_takes_a_threshold(booster, command):
    FEATURES.to_csv("new.csv", index=False)
    assert command("predict", booster, "new.csv", "--threshold", 0, "-o", "out.csv")[0] == 0
    assert set(pd.read_csv("out.csv").prediction) == {"malware"}
    status, printed, error = command("predict", booster, "new.csv", "--threshold", 5)
    assert status and not printed and "--threshold is a probability" in error
