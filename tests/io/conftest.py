import json

import numpy as np
import pandas as pd
import pytest

from siftvote.core.plain import Flattener, Rebuilder


@pytest.fixture
def study():
    """Thirty samples, sorted by class, with nothing that gives the class away."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "sample_id": [f"S{row:02}" for row in range(30)],
            "class": np.repeat(["ill", "well"], 15),
            "mass": rng.normal(1500, 400, 30).round(2),
            "ratio": rng.random(30).round(2),
            "cells": rng.choice(5000, 30, replace=False),
            "site": np.tile(["Köln", "Zürich", "New York, NY"], 10),
        }
    )


@pytest.fixture
def stored():
    """A reading as it is after a model was saved and loaded."""

    def round_trip(reading):
        flattener = Flattener()
        tree = json.loads(json.dumps(flattener.flatten(reading)))
        return Rebuilder(flattener.arrays.__getitem__).rebuild(tree)

    return round_trip


@pytest.fixture
def saved(tmp_path):
    """Save text, bytes or a DataFrame under a new name."""

    def save(content, suffix=".csv", **options):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}{suffix}"
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(**{"index": False} | options)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def tidy(rng):
    return pd.DataFrame(rng.normal(size=(60, 3)), columns=[*"xyz"]).assign(label=np.resize(["a", "b"], 60))
