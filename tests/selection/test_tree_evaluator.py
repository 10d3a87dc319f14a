import numpy as np
import pandas as pd
import pytest
from support import mixed_table

from siftvote import CHAID, GeneticSelector, SiftvoteError
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream
from siftvote.data.table import as_table
from siftvote.learners.chaid.coding import Coding
from siftvote.selection import tree_fold
from siftvote.selection.evaluator import TrainingRows
from siftvote.selection.tree_evaluator import TreeEvaluator


@pytest.mark.parametrize("columns", [[0], [1, 2], [0, 1, 2, 3]])
@pytest.mark.parametrize("costs", [None, [[0, 1, 1], [4, 0, 1], [1, 2, 0]]])
def test_score_is_that_of_trees_fitted_on_the_training_rows_alone(columns, costs):
    X, y = mixed_table(300, 3)
    labels, groups, rng = pd.factorize(y)[0], np.arange(300) % 60, stream(0)
    frequency, case = rng.integers(1, 4, 300).astype(float), rng.uniform(0.5, 2, 300)
    rows = TrainingRows(as_table(X).with_roles(weight=frequency, subject=groups), labels)
    scorer = TreeEvaluator(CHAID(costs=costs), 4, case).bind(rows, stream(1))
    credit, scores = np.eye(3) if costs is None else 1 - np.array(costs) / 4, []
    for train, test in Resampler(labels, groups).splits(4, stream(1)):
        tree = CHAID(costs=costs, predictors=columns).fit(
            X.iloc[train],
            labels[train],
            groups=groups[train],
            sample_weight=frequency[train],
            case_weight=case[train],
        )
        scores.append(
            np.average(credit[labels[test], tree.predict(X.iloc[test])], weights=(frequency * case)[test])
        )
    assert scorer.score(np.array(columns)) == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("kept", [0, tree_fold.MAX_KEPT])
@pytest.mark.parametrize(
    ("n_columns", "options"),
    [(12, {}), (90, {"max_depth": None}), (12, {"alpha_split": 1}), (12, {"exhaustive": True})],
)
def test_shared_nodes_score_as_trees_grown_afresh(n_columns, options, kept, monkeypatch):
    monkeypatch.setattr(tree_fold, "MAX_KEPT", kept)
    rng, labels = stream(0), np.arange(240) % 3
    X = rng.normal(labels[:, None] * rng.random(n_columns), size=(240, n_columns)).round()
    X[rng.random(X.shape) < 0.05], X[:, 5] = np.nan, 0
    X[:, 1] = X[:, 0]
    scorer = TreeEvaluator(CHAID(**options), 2).bind(TrainingRows(as_table(X), labels), stream(1))
    for size in rng.integers(1, 9, 30):
        columns = np.sort(rng.choice(n_columns, size, replace=False))
        for fold in scorer.folds:
            tree, test = fold.grower.grow(columns), fold.root.held_out
            shares = tree.value[tree.walk(fold.grower.packed)[test]]
            brier = ((shares - np.eye(3)[labels[test]]) ** 2).sum(axis=1)
            expected = np.mean((shares.argmax(axis=1) == labels[test]) - tree_fold.TIE_BREAK * brier)
            assert fold.score(columns) == pytest.approx(expected, abs=1e-12)


def test_a_search_bins_once_per_fold(monkeypatch):
    calls, learn = [], Coding.learn
    monkeypatch.setattr(Coding, "learn", lambda *args: calls.append(1) or learn(*args))
    selector = GeneticSelector(TreeEvaluator(cv=3), bee=True, random_state=0).fit(*mixed_table(200))
    assert len(calls) == 3 < selector.n_evaluations_
    assert "signal" in selector.get_feature_names_out()


def test_marks_survive_the_narrowing_of_a_wide_table():
    X, y = mixed_table(200)
    evaluator = TreeEvaluator(CHAID(nominal=["constant", "size"]))
    assert GeneticSelector(evaluator, max_candidates=2, random_state=0).fit(X, y).score_ > 0.85
    with pytest.raises(SiftvoteError, match="by name"):
        GeneticSelector(TreeEvaluator(CHAID(nominal=[3]))).fit(X, y)
