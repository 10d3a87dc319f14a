"""Are intervals and tests right? `python benchmarks/validation.py [coverage|paired|leaks]`."""

import sys

import numpy as np
import pandas as pd
from common import show
from sklearn.naive_bayes import GaussianNB

import siftvote as sv
from siftvote.data.rows import as_rows
from siftvote.recipes.registry import RECIPES
from siftvote.validation.own import own_evaluation
from siftvote.validation.samples import Samples


def subjects(rng, n_subjects, n_rows, n_columns, shift, share=0.5, noise=0.5, labels_vary=False):
    """Rows that scatter around their subject. The first five columns are shifted in class 1."""
    groups = np.repeat(np.arange(n_subjects), n_rows)
    y = (rng.permutation(n_subjects) < share * n_subjects).astype(int)[groups]
    y = rng.permutation(y) if labels_vary else y
    X = rng.normal(size=(n_subjects, n_columns))[groups] + rng.normal(0, noise, (len(groups), n_columns))
    X[:, :5] += shift * y[:, None]
    return X, y, groups if n_rows > 1 else None


def coverage(n_runs=100):
    """The truth is the score, on 2,000 new subjects, of the model fitted on all rows."""
    rows = []
    for name, n_subjects, design, model in [
        ("60 rows, no signal", 60, (1, 10, 0.0), sv.SVM()),
        ("60 rows, weak", 60, (1, 10, 0.5), sv.SVM()),
        ("60 rows, strong", 60, (1, 10, 1.8), sv.SVM()),
        ("200 rows, 15% positive", 200, (1, 10, 0.8, 0.15), sv.NaiveBayes()),
        ("30 subjects x 4", 30, (4, 10, 0.8), sv.NaiveBayes()),
        ("15 subjects x 20, labels vary", 15, (20, 10, 2.4, 0.5, 2, True), sv.NaiveBayes()),
        ("50 x 200, the ensemble's vote", 50, (1, 200, 1.2), sv.SVMEnsemble(15, 10, n_jobs=1)),
        ("100 x 200, faint, the ensemble's vote", 100, (1, 200, 0.7), sv.SVMEnsemble(15, 10, n_jobs=1)),
    ]:
        rng, found = np.random.default_rng(0), []
        new = subjects(rng, 2000 if design[0] < 10 else 500, *design)[:2]
        for seed in range(n_runs):
            X, y, groups = subjects(rng, n_subjects, *design)
            if isinstance(model, sv.SVMEnsemble):
                samples = Samples.of([model.set_params(random_state=seed)], as_rows(X), y)
                intervals = own_evaluation(samples.fit(model), samples, seed).intervals
            else:
                intervals = sv.evaluate(model, X, y, groups, random_state=seed, n_jobs=1).intervals
            truth = sv.evaluate(model, X, y, test=new).measures
            found.append(
                {key: 100 * (low <= truth[key] <= high) for key, (low, high) in intervals.items()}
                | {f"width of {key}": np.ptp(intervals[key]) for key in ("accuracy", "auc")}
                | {"true auc": truth["auc"]}
            )
        rows.append({"design": name, **pd.DataFrame(found).mean().to_dict()})
    show(f"Coverage (%) and mean width of 95% intervals, {n_runs} data sets each", rows)


def paired(n_runs=300):
    """Two models see two columns each. Where the columns are equally good, so are the models."""
    rows = []
    for name, n_subjects, design, second in [
        ("60 rows, equal models", 60, (1, 7, 0.8), [2, 3]),
        ("20 subjects x 4, equal models", 20, (4, 7, 0.8), [2, 3]),
        ("200 rows, 15% positive, equal models", 200, (1, 7, 0.8, 0.15), [2, 3]),
        ("60 rows, no signal at all", 60, (1, 7, 0.0), [2, 3]),
        ("20 subjects x 4, no signal at all", 20, (4, 7, 0.0), [2, 3]),
        ("150 rows, the second sees noise (power)", 150, (1, 7, 1.0), [5, 6]),
    ]:
        rng, found = np.random.default_rng(0), []
        for seed in range(n_runs):
            X, y, groups = subjects(rng, n_subjects, *design)
            one, other = (
                sv.evaluate(GaussianNB(), X[:, columns], y, groups, 5, seed, n_jobs=1)
                for columns in ([0, 1], second)
            )
            gaps = {
                metric: one.paired_test(one.metric(metric)).between(one.held_out, other.held_out)
                for metric in ("balanced_accuracy", "auc")
            }
            beats = one.against_baseline.p_value <= 0.05 and one.against_baseline.value > 0
            found.append({f"differ in {key}": gap.p_value <= 0.05 for key, gap in gaps.items()})
            found[-1]["beats the baseline"] = beats
        rows.append({"design": name, **(100 * pd.DataFrame(found).mean()).to_dict()})
    show(f"Share (%) of {n_runs} data sets with p <= 0.05", rows)


def leaks():
    """Chance is 50%, with a standard error of about 6.5 points."""
    X, y, groups = subjects(np.random.default_rng(0), 60, 3, 500, shift=0, noise=0.01)
    study = sv.Study(pd.DataFrame(X).add_prefix("x").assign(label=y, subject=groups), target="label")
    rows = []
    for name in (name for name, builders in RECIPES.items() if "classes" in builders):
        options = {"time_budget": 1} if name == "auto" else {}
        runs = {
            "fit": study.fit(name, permutations=0, **options),
            "evaluate --select cfs": study.evaluate(name, folds=3, select="cfs", **options),
        }
        rows.append({"recipe": name} | {key: 100 * run.summary["accuracy"] for key, run in runs.items()})
    show("Accuracy (%) on 60 subjects x 3 near-identical rows x 500 noise columns", rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["coverage", "paired", "leaks"]:
        globals()[part]()
