"""The compiled way through tall files, against the ordinary way."""

import csv

import numpy as np
import pandas as pd
import pytest

import siftvote as sv
from siftvote.io.formats import delimited, tall


@pytest.fixture
def both_ways(monkeypatch, saved):
    """Reads a text both ways, checks that they agree, and says whether the quick way took it."""

    def read(text):
        path, found = saved(text), []
        slow, original = sv.read_table(path, "class", groups="home"), tall.tall_columns
        monkeypatch.setattr(delimited, "_TALL_BYTES", 0)
        monkeypatch.setattr(tall, "tall_columns", lambda *given: found.append(original(*given)) or found[0])
        quick = sv.read_table(path, "class", groups="home")
        pd.testing.assert_frame_equal(quick.X, slow.X, check_exact=True)
        for part in ("y", "ids", "groups", "notes", "warnings"):
            assert list(getattr(quick, part)) == list(getattr(slow, part))
        return found[0] is not None

    return read


@pytest.fixture
def survey():
    rng, n = np.random.default_rng(0), 3000
    return pd.DataFrame(
        {
            "id": [f"respondent {row}" for row in range(n)],
            "class": rng.choice(["01", "1", "2"], n),
            "home": rng.integers(900, size=n),
            "answer": rng.choice(["a long answer", "a long answes", "Köln", "", " no", "no", "NA"], n),
            "exact": rng.normal(size=n) * 10.0 ** rng.integers(-8, 18, n),
            "short": rng.normal(size=n).round(2),
            "gaps": np.where(
                rng.random(n) < 0.1, rng.choice(["", "NA", "<LOD", "5%"], n), rng.integers(99, size=n)
            ),
        }
    )


@pytest.mark.parametrize(
    "options", [{}, {"lineterminator": "\r\n"}, {"quoting": csv.QUOTE_ALL}, {"sep": ";", "decimal": ","}]
)
@pytest.mark.parametrize("ending", ["", "\n\n"])
def test_the_quick_way_agrees(both_ways, survey, options, ending):
    assert both_ways(survey.to_csv(index=False, **options).rstrip() + ending)


@pytest.mark.parametrize("cell", ['say "no"', "two\nlines"])
def test_an_odd_cell_is_left_to_the_ordinary_way(both_ways, survey, cell):
    survey.loc[2900, "answer"] = cell
    assert not both_ways(survey.to_csv(index=False))
