"""The node table and the gains table."""

import numpy as np
import pandas as pd

from siftvote.learners.chaid.rows import UsableRows
from siftvote.learners.chaid.tree import STOP_REASONS, Tree
from siftvote.learners.chaid.wording import Wording


def node_table(wording: Wording, target_columns: dict[str, np.ndarray]) -> pd.DataFrame:
    tree = wording.tree
    log_p = np.minimum(tree.log_p, 0)
    with np.errstate(over="ignore"):
        multiplier = np.exp(tree.log_multiplier).round()
    table = pd.DataFrame(
        {
            "node": np.arange(len(tree)),
            "parent": pd.Series(tree.parent, dtype="Int64").mask(tree.parent < 0),
            "depth": tree.depth,
            "branch": [wording.branch(node) for node in range(len(tree))],
            "n": tree.sizes,
            **({"weighted_n": tree.weight} if wording.is_weighted else {}),
            **target_columns,
            "predictor": np.where(tree.column >= 0, wording.coding.schema.names[tree.column], ""),
            "statistic": tree.statistic,
            "df": tree.df,
            "df_within": tree.df_within,
            "bonferroni": multiplier,
            "p_adjusted": np.exp(log_p),
            "log10_p": log_p / np.log(10),
            "stop_reason": np.array(STOP_REASONS)[tree.stop],
        }
    )
    return table if "mean" in table or (tree.df_within > 0).any() else table.drop(columns="df_within")


def leaf_totals(
    tree: Tree, leaves: np.ndarray, rows: UsableRows, values: np.ndarray | None = None
) -> np.ndarray:
    """For each node, the weighted sum of `values` over the rows that end in it, or their weight."""
    weights = rows.weights()
    weights = np.ones(len(leaves)) if weights is None else weights
    return np.bincount(
        leaves, weights if values is None else np.where(rows.mask, weights * values, 0), len(tree)
    )


def _ranked(
    wording: Wording, merit: np.ndarray, weight: np.ndarray, total: np.ndarray, data: str
) -> pd.DataFrame:
    """The leaves by falling `merit`. `total` is each node's sum of what is counted, over its `weight`."""
    leaves = wording.tree.leaves
    leaves = leaves[np.argsort(-merit[leaves], kind="stable")]
    n, hits = pd.Series(weight[leaves]), pd.Series(total[leaves])
    with np.errstate(invalid="ignore"):
        overall = hits.sum() / n.sum()
        return pd.DataFrame(
            {
                "data": data,
                "node": leaves,
                "n": n,
                "share": n / n.sum(),
                "hits": hits,
                "gain": hits / hits.sum(),
                "response": hits / n,
                "lift": hits / n / overall,
                "cumulative_share": n.cumsum() / n.sum(),
                "cumulative_gain": hits.cumsum() / hits.sum(),
                "cumulative_response": hits.cumsum() / n.cumsum(),
                "cumulative_lift": hits.cumsum() / n.cumsum() / overall,
                "rule": [wording.leaf_conditions[leaf] for leaf in leaves],
            }
        )


def class_gains(
    wording: Wording,
    classes: np.ndarray,
    wanted: np.ndarray,
    weight: np.ndarray,
    hits: np.ndarray,
    data: str = "training",
) -> pd.DataFrame:
    parts = [_ranked(wording, wording.tree.value[:, k], weight, hits[:, k], data) for k in wanted]
    table = pd.concat(parts, ignore_index=True)
    table.insert(1, "class", np.repeat(classes[wanted], len(parts[0])))
    return table


def mean_gains(
    wording: Wording, weight: np.ndarray, total: np.ndarray, data: str = "training"
) -> pd.DataFrame:
    table = _ranked(wording, wording.tree.value[:, 0], weight, total, data)
    return table.rename(
        columns={"hits": "total", "response": "mean", "cumulative_response": "cumulative_mean"}
    )
