import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def telemetry():
    """A made-up table in which only a version's third part and one category bear on the label."""
    rng, rows = np.random.default_rng(0), 1200
    build, screen = rng.integers(0, 2000, rows), rng.choice(["on", "off", "warn"], rows)
    return pd.DataFrame(
        {
            "Machine": [f"{number:x}m" for number in rng.integers(2**60, size=rows)],
            "Signature": [f"1.{rng.integers(200, 280)}.{number}.0" for number in build],
            "Lab": rng.choice(
                ["17134.1.amd64fre.rs4_release.180410-1804", "9600.7.x86fre.blue.170928-1534"], rows
            ),
            "CityIdentifier": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(1, 160_000, rows)),
            "Screen": screen,
            "Infected": ((build + rng.normal(0, 150, rows) > 1200) | (screen == "off")).astype(int),
        }
    )


@pytest.fixture
def options(telemetry, tmp_path):
    return {"data": telemetry, "target": "Infected", "out": tmp_path / "run", "trees": 30, "jobs": 1}
