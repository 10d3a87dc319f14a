"""From a table of counts to the cases behind it."""

from dataclasses import replace

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.io.dataset import Dataset

_FEW_ROWS, _FEWEST_SHARES = 20_000, 20


def as_cases(data: Dataset, frequency: np.ndarray, seed: int) -> Dataset:
    n_cases = frequency.sum()
    if (frequency % 1).any() or n_cases > 2**53:
        raise SiftvoteError(
            "The frequencies are not whole numbers of cases. For survey weights, use `weights`."
        )
    measured = data.X.select_dtypes("number")
    if (
        data.groups is None
        and n_cases > len(data)
        and ((measured % 1 > 0).any() & (measured.nunique() > max(10, len(data) / 2))).any()
    ):
        raise SiftvoteError(
            "The rows hold measurements, so the frequencies seem to weigh individuals and not to count alike "
            "cases. Copies would be on both sides of each split. Use `weights`, or round the "
            "measurements."
        )
    counts, n_shares = frequency.astype(np.int64), max(_FEWEST_SHARES, _FEW_ROWS // len(data))
    if n_cases <= n_shares * len(data):
        cases = data.take(np.repeat(np.arange(len(data)), counts))
    elif data.weights is not None:
        raise SiftvoteError(
            f"{n_cases:,.0f} cases are too many to have both frequencies and weights. Multiply the two "
            "columns, and give the product as the weights."
        )
    else:
        dealt = np.random.default_rng(seed).multinomial(counts, np.full(n_shares, 1 / n_shares))
        rows, shares = np.nonzero(dealt)
        cases = data.take(rows)
        cases.weights, cases.shares = dealt[rows, shares].astype(np.float64), shares
    cases.warnings.append(
        f"By their frequencies, the {len(data):,} rows stand for {n_cases:,.0f} cases, which are taken to be "
        "distinct individuals. If they are survey weights, the accuracy is too high: use `weights`."
    )
    return replace(cases, frequency=None)
