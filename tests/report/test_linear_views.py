import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from support import command, mixed_table

import siftvote as sv


def by_hand(equation, new):
    """Probabilities from nothing but the file, as docs/baselines.md describes it."""
    odds = {equation["against"][0]: np.zeros(len(new))}
    for row in equation.to_dict("records"):
        if row["feature"] == "(intercept)":
            odds[row["class"]] = np.full(len(new), row["coefficient"])
            continue
        x = new[row["feature"]]
        if pd.notna(row["category"]):
            term = x.astype(object).fillna("(blank)") == row["category"]
        else:
            x = x.mask(x.isna() | ((x == 0) & row["zero_is_blank"]), row["x_if_blank"])
            names = {"x": x, "log10": np.log10, "max": np.maximum, "sqrt": np.sqrt}
            term = eval(row["term"].replace("^", "**"), names)
        odds[row["class"]] += row["coefficient"] * term.to_numpy(float)
    return softmax(pd.DataFrame(odds).sort_index(axis=1), axis=1)


def skewed_table(n_classes, seed):
    X, y = mixed_table(n_classes=n_classes, seed=seed)
    rng, codes = np.random.default_rng(seed), np.arange(len(y)) % n_classes
    X["amount"] = rng.lognormal(codes)
    X["count"] = rng.poisson(rng.lognormal(-codes + 1)).astype(float)
    X.loc[rng.random(len(y)) < 0.5 * codes, "size"] = "L"
    return X.drop(columns=["constant", "empty"]), y


@pytest.mark.parametrize(
    ("recipe", "n_classes", "options"),
    [
        ("logistic", 2, {}),
        ("lasso", 3, {"l1_ratio": 0.5}),
        ("lasso", 2, {"log": True, "impute": "half-minimum", "zeros": "missing", "scale": "pareto"}),
        ("logistic", 3, {"select": "anova", "max_features": 4}),
    ],
)
def test_the_equation_file_alone_gives_the_predictions(recipe, n_classes, options, tmp_path):
    X, y = skewed_table(n_classes, 0)
    study = sv.Study(X.assign(label=y), target="label", positive="class 0" if "log" in options else None)
    run = study.fit(recipe, folds=2, permutations=0, out=tmp_path, **options)
    equation, new = pd.read_csv(tmp_path / "equation.csv"), skewed_table(n_classes, 1)[0]
    np.testing.assert_allclose(by_hand(equation, new), run.model.predict_proba(new), atol=1e-5)
    terms = equation[equation["feature"] != "(intercept)"]
    np.testing.assert_allclose(terms["odds_ratio"], np.exp(terms["coefficient"]))
    assert run.summary["equation_stands_alone"]
    assert equation["against"][0] == ("class 1" if "log" in options else "class 0")


def test_an_equation_after_a_normalisation_does_not_claim_the_raw_units():
    X, y = skewed_table(2, 0)
    study = sv.Study(X[["amount", "count"]].assign(label=y), target="label")
    assert not study.fit("logistic", normalize="total", folds=2, permutations=0).summary[
        "equation_stands_alone"
    ]


def test_the_command_keeps_covariates_and_takes_l1_ratio(tmp_path):
    X, y = skewed_table(2, 0)
    X.assign(label=y).to_csv(tmp_path / "data.csv", index=False)
    flags = "--target label --recipe lasso --l1-ratio 0.5 --covariates noise --set penalty=50 --folds 2"
    result = command("fit", tmp_path / "data.csv", *flags.split(), "--out", tmp_path / "run")
    assert result.status == 0, result.err
    assert pd.read_csv(tmp_path / "run" / "equation.csv")["feature"].tolist() == ["(intercept)", "noise"]
    assert "L1 share 0.5" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("shift", "select"), [(0, {}), (0, {"select": "anova"}), (1, {})])
def test_the_score_plot_separates_signal_but_not_noise(shift, select):
    y = np.arange(80) % 2
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 600))).add_prefix("x")
    X.iloc[:, :30] += shift * y[:, None]
    run = sv.Study(X.assign(label=y), target="label").fit("pls-da", folds=5, permutations=0, **select)
    held_out = roc_auc_score(y, run.tables["pls_scores"]["component_1"])
    assert roc_auc_score(y, sv.predict(run.model, X)["component_1"]) > 0.98
    assert held_out > 0.95 if shift else held_out < 0.7
    assert (run.summary["pls"]["q2"] is None) == bool(select)
    assert len(run.plots["pls_scores"].figure().axes[0].collections) == 2
