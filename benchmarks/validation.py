"""Validation: `python benchmarks/validation.py [coverage|null|speed|leaks]`."""

import contextlib
import io
import json
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import load_table, show, timed
from sklearn.svm import SVC
from svm_peers import N_BOOTSTRAPS, svc_errors, training_part

import siftvote as sv
from siftvote.cli.main import run
from siftvote.recipes.registry import RECIPES
from siftvote.validation.out_of_bag import evaluate_vote


def subjects(rng, n_subjects, n_rows, n_columns, shift, share=0.5, noise=0.5):
    """Rows that scatter around their subject. The first five columns are shifted in class 1."""
    groups = np.repeat(np.arange(n_subjects), n_rows)
    y = (rng.permutation(n_subjects) < share * n_subjects).astype(int)[groups]
    X = rng.normal(size=(n_subjects, n_columns))[groups] + rng.normal(0, noise, (len(groups), n_columns))
    X[:, :5] += shift * y[:, None]
    return X, y, groups if n_rows > 1 else None


def coverage(n_runs=300):
    """The truth is the score, on 2,000 new subjects, of the model fitted on all rows."""
    rows = []
    for name, n_subjects, design, model in [
        ("60 rows, no signal", 60, (1, 10, 0.0), sv.SVM()),
        ("60 rows, weak", 60, (1, 10, 0.5), sv.SVM()),
        ("60 rows, strong", 60, (1, 10, 1.8), sv.SVM()),
        ("200 rows, 15% positive", 200, (1, 10, 0.8, 0.15), sv.NaiveBayes()),
        ("30 subjects x 4", 30, (4, 10, 0.8), sv.NaiveBayes()),
        ("50 x 200, the ensemble's vote", 50, (1, 200, 1.2), sv.SVMEnsemble(15, 10, n_jobs=1)),
    ]:
        rng, covered, widths = np.random.default_rng(0), [], []
        new = subjects(rng, 2000, *design)[:2]
        for seed in range(n_runs):
            X, y, groups = subjects(rng, n_subjects, *design)
            if isinstance(model, sv.SVMEnsemble):
                found = evaluate_vote(model.set_params(random_state=seed).fit(X, y))
            else:
                found = sv.evaluate(model, X, y, groups, random_state=seed, n_jobs=1)
            truth = sv.evaluate(model, X, y, test=new).measures
            covered.append({key: low <= truth[key] <= high for key, (low, high) in found.intervals.items()})
            widths.append(np.ptp(found.intervals["accuracy"]))
        rows.append(
            {
                "design": name,
                **(100 * pd.DataFrame(covered).mean()).to_dict(),
                "accuracy's width": np.mean(widths),
            }
        )
    show(f"Coverage (%) of 95% intervals, {n_runs} data sets each", rows)


def null(n_runs=400):
    rows = []
    for name, design, within in [
        ("30 x 200, rows", (30, 1, 200), False),
        ("20 subjects x 3, one label each", (20, 3, 50), False),
        ("12 subjects x 4, labels vary", (12, 4, 50), True),
    ]:
        rng, p_values = np.random.default_rng(0), []
        for seed in range(n_runs):
            X, y, groups = subjects(rng, *design, shift=0)
            if (
                within
            ):  # Subjects differ in their share of each class, which a plain shuffle would call signal.
                y = (rng.random(len(y)) < 0.2 + 0.6 * y).astype(int)
            p_values.append(
                sv.permutation_test(sv.SVMEnsemble(3, 5), X, y, groups, 39, seed, n_jobs=1).p_value
            )
        rows.append(
            {
                "design": name,
                **{f"p <= {level}, %": 100 * np.mean(np.array(p_values) <= level) for level in (0.05, 0.5)},
            }
        )
    show(f"Null data sets found significant, {n_runs} each", rows)


def speed():
    X, y, _ = load_table("sonar")
    sv.permutation_test(sv.SVMEnsemble(), X, y, n_permutations=9)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ours = timed(sv.permutation_test, sv.SVMEnsemble(100, 100), X, y, n_permutations=100, early_stop=False)
    growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 2**10
    shuffled = np.random.default_rng(0).permutation(pd.factorize(y)[0])
    loop = timed(svc_errors, *training_part(X, shuffled, None, 20), SVC).cpu / 20 * N_BOOTSTRAPS * 100 * 101
    row = {
        "wall s": ours.wall,
        "CPU s": ours.cpu,
        "SVC loop, CPU hours (from 800 fits)": loop / 3600,
        "ratio": loop / ours.cpu,
    }
    show(
        "Sonar, 100 shuffles x 100 members",
        [row | {"p": ours.result.p_value, "MiB more than 9 shuffles": growth}],
    )


def leaks():
    """Chance is 50%, with a standard error of about 6.5 points."""
    X, y, groups = subjects(np.random.default_rng(0), 60, 3, 500, shift=0, noise=0.01)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "noise.csv")
        pd.DataFrame(X).add_prefix("x").assign(label=y, subject=groups).to_csv(table, index=False)
        for name in RECIPES:
            row = {"recipe": name}
            for command, extra in [
                (c, e) for c in (["evaluate", "--folds", "3"], ["fit"]) for e in ([], ["--select", "cfs"])
            ]:
                options = [
                    "--target",
                    "label",
                    "--groups",
                    "subject",
                    "--recipe",
                    name,
                    "--json",
                    "--overwrite",
                    *extra,
                ]
                options += ["--time-budget", "1"] if name == "auto" else []
                with (
                    contextlib.redirect_stdout(io.StringIO()) as out,
                    contextlib.redirect_stderr(io.StringIO()),
                ):
                    run(
                        [
                            *command,
                            str(table),
                            *options,
                            *(["--out", f"{scratch}/run"] if command == ["fit"] else []),
                        ]
                    )
                row[" ".join(command[:1] + extra)] = 100 * json.loads(out.getvalue())["accuracy"]
            rows.append(row)
    model = sv.recipe("svm-ensemble", select="cfs", n_members=15, n_bootstraps=10, random_state=0)
    tables = (subjects(np.random.default_rng(seed), 60, 3, 500, shift=0, noise=0.01) for seed in range(30))
    votes = [100 * model.fit_held_out(*table).vote_accuracy_ for table in tables]
    show("The vote behind CFS on 30 such tables", [{"mean": np.mean(votes), "sd": np.std(votes)}])
    show("Accuracy (%) on 60 subjects x 3 near-identical rows x 500 noise columns", rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "coverage", "null", "leaks"]:
        globals()[part]()
