import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from siftvote import CHAID, CHAIDRegressor
from siftvote.learners.chaid import growth
from siftvote.learners.chaid.bundles import Bundles
from siftvote.learners.chaid.packing import lay_out, pack_codes
from siftvote.learners.chaid.splitting import tally


@given(st.lists(st.tuples(st.integers(1, 9) | st.integers(1, 3000), st.booleans()), max_size=60))
def test_bundles_give_the_counts_of_each_used_column(columns):
    n_codes, is_used = map(np.array, zip(*columns, (3, True), strict=True))
    rng = np.random.default_rng(0)
    codes, labels = rng.integers(n_codes, size=(100, len(n_codes))), rng.integers(2, size=100, dtype=np.int16)
    fields = lay_out(n_codes)
    words = np.zeros((100, fields[-1, 0] + 1), np.int64)
    pack_codes(words, fields, np.arange(len(n_codes)), codes - 1.0)
    starts = np.append(0, n_codes[is_used].cumsum())
    expected = np.zeros((starts[-1], 2))
    np.add.at(expected, (starts[:-1] + codes[:, is_used], labels[:, None]), 1)

    bundles = Bundles.of(fields[is_used], starts)
    target = (labels, np.empty(0), np.empty(0), np.empty(0))
    joint = tally(words, np.arange(100, dtype=np.int32), bundles.fields, bundles.starts, target, 2, 0.0)
    np.testing.assert_array_equal(bundles.margins @ joint, expected)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("kind", [CHAID, CHAIDRegressor])
def test_a_long_table_gives_the_same_tree_without_bundles(kind, is_weighted, monkeypatch):
    rng, n_rows = np.random.default_rng(0), growth.FEWEST_ROWS
    X = pd.DataFrame(rng.integers(np.arange(2, 26), size=(n_rows, 24))).add_prefix("q")
    X = X.assign(q3=X.q3.mask(rng.random(n_rows) < 0.1))
    y = (X.q0 + X.q3.fillna(2) / 4 + X.q20 / 20 + rng.normal(size=n_rows) > 1.5).astype(int)
    weights = {"case_weight": rng.uniform(0.5, 2, n_rows)} if is_weighted else {}
    bundled = kind().fit(X, y, **weights).nodes()
    monkeypatch.setattr(growth, "FEWEST_ROWS", n_rows + 1)
    assert len(bundled) > 10
    pd.testing.assert_frame_equal(bundled, kind().fit(X, y, **weights).nodes())
