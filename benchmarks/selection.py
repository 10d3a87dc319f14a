"""Genetic selection beside Weka and sklearn-genetic-opt.

python benchmarks/selection.py [speed | accuracy | weka | genetic_opt | fits | merits | wide | both]
"""

import json
import random
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import weka
from common import SHARED, load_table, show, timed
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import stream
from siftvote.data.table import as_table
from siftvote.selection.evaluators import BothEvaluator, BothScorer
from siftvote.selection.wrapper import WrapperEvaluator

DRIVER = Path(__file__).with_name("WekaSelection.java")


def our_fits(evaluator, X, y, n_runs=10):
    """Mean CPU seconds of a whole fit, subsets scored, score and columns kept."""
    sv.GeneticSelector(evaluator).fit(X, y)
    runs = [timed(sv.GeneticSelector(evaluator, random_state=seed).fit, X, y) for seed in range(n_runs)]
    return np.mean([(cpu, fit.n_evaluations_, fit.score_, len(fit.chosen_)) for fit, cpu, _ in runs], axis=0)


def beside_weka():
    # (evaluator, population, generations, runs). Weka's defaults are 20 and 20; 100 and 30 score about as
    # many subsets as ours does. Its wrapper's cost per subset is taken from a short search.
    searches = [("cfs", 20, 20, 10), ("cfs", 100, 30, 4), ("consistency", 20, 20, 6), ("wrapper", 10, 2, 4)]
    rows = []
    for name in ["vehicle", "ionosphere", "soybean", "arrhythmia"]:
        X, y, _ = load_table(name)
        with weka.arff(X, y) as path:
            for evaluator, population, generations, n_runs in searches:
                output = weka.java(DRIVER, path, evaluator, population, generations, n_runs).output
                runs = np.loadtxt(output.splitlines())
                cpu, scored, score, kept = runs[n_runs // 2 :].mean(axis=0)
                our_cpu, our_scored, our_score, our_kept = our_fits(evaluator, as_table(X), y, n_runs=50)
                ours = our_cpu / our_scored
                rows.append(
                    {
                        "table": name,
                        "evaluator": evaluator,
                        "Weka's search": f"{population} x {generations}",
                        "Weka µs per subset": 1e6 * cpu / scored,
                        "ours": 1e6 * ours,
                        "ratio": cpu / scored / ours,
                        "ratio to a first run": runs[0, 0] / runs[0, 1] / ours,
                        "whole-fit ratio": cpu / our_cpu,
                        "Weka score (columns)": f"{score:.4f} ({kept:.0f})",
                        "our score (columns)": f"{our_score:.4f} ({our_kept:.0f})",
                    }
                )
    show("Whole fit over subsets scored, beside Weka on a warm JVM (main thread's CPU time)", rows)


def beside_genetic_opt():
    from sklearn_genetic import GAFeatureSelectionCV

    def peer(classifier, X, y):
        # Its defaults (50 x 80) breed thirteen times as many subsets.
        search = GAFeatureSelectionCV(classifier, cv=3, population_size=20, generations=15, verbose=False)
        return search.fit(X, y).support_

    def ours(evaluator, X, y):
        return sv.GeneticSelector(evaluator, random_state=0).fit(X, y).support_

    def held_out(select, option, classifier, X, y):
        cpu, right, kept = 0, 0, []
        for train, test in Resampler(y).splits(3, stream(0)):
            scaled = StandardScaler().fit(X[train]).transform(X)
            run = timed(select, option, scaled[train], y[train])
            narrow = scaled[:, run.result]
            right += (classifier.fit(narrow[train], y[train]).predict(narrow[test]) == y[test]).sum()
            cpu += run.cpu
            kept.append(run.result.sum())
        return cpu, right / len(y), np.mean(kept)

    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (the peer draws from the global generators)
    rows, bayes, neighbours, tree = (
        [],
        GaussianNB(),
        KNeighborsClassifier(),
        DecisionTreeClassifier(random_state=0),
    )
    cases = [(name, bayes, "wrapper") for name in ["vehicle", "ionosphere", "sonar", "diabetes", "colon"]]
    cases += [
        (name, neighbours, WrapperEvaluator(neighbours, cv=3))
        for name in ["vehicle", "ionosphere", "sonar", "diabetes", "colon"]
    ]
    # A classifier with no shortcut: both sides spend their time in its fits.
    cases += [(name, tree, WrapperEvaluator(tree, cv=3)) for name in ["ionosphere", "sonar"]]
    for name, classifier, evaluator in cases:
        X, y, _ = load_table(name)
        X, y = as_table(X).values, np.unique(y, return_inverse=True)[1]
        sv.GeneticSelector(evaluator, max_evaluations=30).fit(X, y)
        cpu, accuracy, kept = held_out(peer, classifier, classifier, X, y)
        our_cpu, our_accuracy, our_kept = held_out(ours, evaluator, classifier, X, y)
        rows.append(
            {
                "table": name,
                "classifier": type(classifier).__name__,
                "peer s": cpu,
                "ours s": our_cpu,
                "ratio": cpu / our_cpu,
                "peer accuracy (columns)": f"{accuracy:.3f} ({kept:.0f})",
                "our accuracy (columns)": f"{our_accuracy:.3f} ({our_kept:.0f})",
            }
        )
    show("Wrapper selection beside sklearn-genetic-opt (20 x 15), held out over 3 folds", rows)


def planted(n_columns, seed):
    """240 rows of noise in which 15 columns are shifted by 1 SD in one class."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(240, n_columns)), np.arange(240) % 2
    shifted = rng.choice(n_columns, 15, replace=False)
    X[:, shifted] += y[:, None]
    return X, y, shifted


def whole_fits():
    tables = {name: load_table(name)[:2] for name in ["vehicle", "splice", "colon", "leukemia"]}
    tables["generated"] = planted(50_000, 0)[:2]
    rows = []
    for name, (X, y) in tables.items():
        table = as_table(X)
        times = {
            evaluator: 1000 * our_fits(evaluator, table, y, n_runs=3)[0]
            for evaluator in ["cfs", "consistency", "both", "wrapper", "filtered"]
        }
        rows.append({"table": name, "shape": "{} x {}".format(*table.shape), **times})
    show("CPU milliseconds of one fit", rows)


def merits():
    rows = []
    for name, reference in json.loads((SHARED / "reference" / "weka.json").read_text())["datasets"].items():
        data = sv.read_table(SHARED / ("reference" if name == "vehicle" else "data/tables") / f"{name}.arff")
        row = {"table": name, "Weka best-first CFS": f"{reference['best_first_cfs']['merit']:.6f}"}
        for evaluator in ["cfs", "consistency"]:
            fits = [
                sv.GeneticSelector(evaluator, random_state=seed).fit(data.X, data.y) for seed in range(50)
            ]
            theirs, worst = reference["genetic_search"][evaluator], min(fits, key=lambda fit: fit.score_)
            row[f"Weka genetic {evaluator}"] = f"{theirs['merit']:.6f} ({len(theirs['indices'])})"
            row[f"our {evaluator}"] = f"{worst.score_:.6f} ({len(worst.chosen_)})"
        rows.append(row)
    show("Final score (columns kept); ours is the worst of 50 seeds", rows)


def wide():
    rows = []
    for n_columns, n_tables in [(5_000, 100), (50_000, 5)]:
        found, kept = [], []
        for seed in range(n_tables):
            X, y, shifted = planted(n_columns, seed)
            support = sv.GeneticSelector(random_state=seed).fit(X, y).support_
            found.append(support[shifted].sum())
            kept.append(support.sum())
        tracemalloc.start()
        sv.GeneticSelector(random_state=0).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append(
            {
                "columns": n_columns,
                "tables": n_tables,
                "found of 15, mean (least)": f"{np.mean(found):.1f} ({min(found)})",
                "kept, mean (most)": f"{np.mean(kept):.1f} ({max(kept)})",
                "tables with 14 found in 35": int(np.sum((np.array(found) >= 14) & (np.array(kept) <= 35))),
                "table MB": X.nbytes / 1e6,
                "peak extra MB": peak / 1e6,
            }
        )
    show("CFS on 240 rows of noise with 15 columns shifted by 1 SD", rows)


FORMULAS = {
    "mean": lambda merit, consistency: (merit + consistency) / 2,
    "product": lambda merit, consistency: merit * consistency,
    "4:1 for consistency": lambda merit, consistency: 0.2 * merit + 0.8 * consistency,
    "consistency, then merit": lambda merit, consistency: 1e-4 * merit + consistency,
}


class Formula(BothEvaluator):
    def __init__(self, name):
        self.name = name

    def bind(self, rows, rng):
        scorer = BothScorer(rows, rng)
        scorer.score_many = lambda *subsets: FORMULAS[self.name](
            scorer.cfs.score_many(*subsets), scorer.consistency.score_many(*subsets)
        )
        return scorer


def both():
    names = "labor iris vehicle ionosphere sonar vote soybean glass credit-g diabetes arrhythmia splice"
    names += " colon leukemia srbct gastric_nmr olive_oil_ftir"
    evaluators = {"cfs": "cfs", "consistency": "consistency", "wrapper": "wrapper"}
    evaluators |= {name: Formula(name) for name in FORMULAS}
    classifiers = [sv.NaiveBayes(), sv.C45(), sv.Chain(sv.Preparation(), sv.SVM(C=4.0))]
    results = {}
    for name in names.split():
        X, y, groups = load_table(name)
        table, y = as_table(X), np.asarray(y)
        resampler = Resampler(y, groups)
        splits = [split for seed in range(3) for split in resampler.splits(5, stream(seed))]
        results[name] = np.zeros((1 + len(evaluators), 2))
        for seed, (train, test) in enumerate(splits):
            given = (table.take(train), y[train], None if groups is None else np.asarray(groups)[train])
            subsets = [np.arange(table.shape[1])]
            subsets += [
                sv.GeneticSelector(e, random_state=seed).fit(*given).chosen_ for e in evaluators.values()
            ]
            for k, columns in enumerate(subsets):
                narrow = table.select(np.sort(columns))
                fits = (classifier.fit(narrow.take(train), y[train]) for classifier in classifiers)
                accuracy = np.mean([fit.predict(narrow.take(test)) == y[test] for fit in fits])
                results[name][k] += np.array([100 * accuracy, len(columns)]) / len(splits)
    results["mean"] = np.mean(list(results.values()), axis=0)
    rows = [
        {"table": name}
        | {
            key: "{:.2f} ({:.0f})".format(*cell)
            for key, cell in zip(["all", *evaluators], cells, strict=True)
        }
        for name, cells in results.items()
    ]
    show("Held-out % (columns kept): mean of naive Bayes, C4.5 and an SVM, 3 x 5 folds", rows)


SPEED = {"weka": beside_weka, "genetic_opt": beside_genetic_opt, "fits": whole_fits}
ACCURACY = {"merits": merits, "wide": wide, "both": both}

if __name__ == "__main__":
    parts = {name: [part] for name, part in (SPEED | ACCURACY).items()}
    parts |= {"speed": [*SPEED.values()], "accuracy": [*ACCURACY.values()]}
    for name in sys.argv[1:] or ["speed", "accuracy"]:
        for part in parts[name]:
            part()
