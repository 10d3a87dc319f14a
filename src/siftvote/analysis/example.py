"""A small real table to try things on."""

import pandas as pd


def example() -> pd.DataFrame:
    """178 wines of three cultivars (Forina and others, UCI), as the `example` command writes them.

    Returns
    -------
    DataFrame
        `sample_id`, `class` and 13 measurements.

    Examples
    --------
    >>> example().shape
    (178, 15)
    """
    from sklearn.datasets import load_wine

    table, cultivars = load_wine(return_X_y=True, as_frame=True)
    table.insert(0, "class", [f"cultivar {code + 1}" for code in cultivars])
    table.insert(0, "sample_id", [f"wine_{row + 1:03}" for row in table.index])
    return table
