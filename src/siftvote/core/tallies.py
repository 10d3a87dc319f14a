"""Tables of held-out calls, from folds or from an ensemble's members. Classes are given as codes."""

import numpy as np
import pandas as pd


def confusion_counts(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """True classes are in rows."""
    return np.bincount(truth * n_classes + predicted, weights, n_classes**2).reshape(n_classes, n_classes)


def class_counts_by(values: np.ndarray, codes: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts as (values, classes), the values in the order in which they first appear."""
    places, distinct = pd.factorize(values)
    return np.bincount(places * n_classes + codes, minlength=len(distinct) * n_classes).reshape(-1, n_classes)


def centred_within(rows: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Each row less the mean of its block. `blocks` are codes from 0, with none left out."""
    sizes = np.bincount(blocks)
    sums = np.add.reduceat(rows[np.argsort(blocks, kind="stable")], sizes.cumsum() - sizes)
    return rows - (sums / sizes[:, None]).astype(rows.dtype)[blocks]


def confusion_table(counts: np.ndarray, classes: np.ndarray) -> pd.DataFrame:
    counts = counts.astype(int) if (counts == counts.round()).all() else counts
    return pd.DataFrame(counts, pd.Index(classes, name="true"), pd.Index(classes, name="predicted"))


def hardest_table(
    rows: np.ndarray,
    truth: np.ndarray,
    predicted: np.ndarray,
    support: np.ndarray,
    ids: np.ndarray,
    classes: np.ndarray,
) -> pd.DataFrame:
    """The rows ever got wrong: most often wrong first, then by least `support` for their own class."""
    calls = pd.DataFrame({"row": rows, "true": truth, "called": predicted, "support": support})
    wrong = calls[truth != predicted]
    by_row = calls.groupby("row")["support"].agg(["size", "mean"])
    usual = (
        wrong.value_counts(["row", "true", "called"]).reset_index().drop_duplicates("row").set_index("row")
    )
    table = pd.DataFrame(
        {
            "id": ids[usual.index],
            "true": classes[usual["true"]],
            "mistaken_for": classes[usual["called"]],
            "times_held_out": by_row["size"],
            "share_wrong": wrong["row"].value_counts() / by_row["size"],
        },
        index=usual.index.rename(None),
    )
    return table.iloc[np.lexsort((table.index, by_row["mean"][table.index], -table["share_wrong"]))]
