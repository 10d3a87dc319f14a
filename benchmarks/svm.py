"""The SVM ensemble: `python benchmarks/svm.py [speed|threads|accuracy|racing|calibration|letter]`."""

import resource
import sys
import warnings
from itertools import product

import numpy as np
import pandas as pd
from common import load_table, show, take_rows, timed
from scipy.stats import gmean
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from svm_peers import N_BOOTSTRAPS, POINTS, libsvm_errors, standardiser, svc_errors, training_part
from threadpoolctl import threadpool_limits

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.ensembles.svm.racing import Trials
from siftvote.learners.svm.kernels import squared_distances

TABLES = ["colon", "leukemia", "srbct", "gastric_nmr", "olive_oil_ftir", "sonar", "ionosphere", "vehicle"]
# The grid of LIBSVM's practical guide.
GUIDE_GRID = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}


def with_means(rows, mean=np.mean):
    numbers = pd.DataFrame(rows).select_dtypes("number")
    return [
        *rows,
        {"table": "mean" if mean is np.mean else "geometric mean", **numbers.apply(mean).to_dict()},
    ]


def our_errors(rows, codes, counts):
    """The peers' very fits on our solver, with no early stop of the search."""
    distances = (squared_distances(rows) / rows.shape[1]).astype(np.float32)
    trials = Trials([distances], codes, int(codes.max()) + 1, np.ones(len(rows)), counts)
    points = [(width, cost + np.log2(-np.expm1(-(2.0**width)))) for width, cost in POINTS]
    return np.mean([trials.run(point, len(counts)) for point in points])


def speed():
    """Peers run a sample of the 100 bootstraps (LIBSVM 20, SVC 2), scaled up."""
    peers = {"SVC": SVC}
    try:
        from sklearnex.svm import SVC as IntelSVC

        peers["intelex"] = IntelSVC
    except ImportError:
        print("scikit-learn-intelex is not installed, so it is left out.")
    rows = []
    for table in TABLES:
        X, y, groups = load_table(table)
        # The set-up too: BLAS's idle threads would spin on into the CPU time.
        with threadpool_limits(1):
            training, codes, counts = training_part(X, pd.factorize(y)[0], groups, 20)
            sv.SVMEnsemble(1).fit(X, y, groups)
            our_errors(training, codes, counts[:1])
            member = timed(sv.SVMEnsemble(30, n_jobs=1, random_state=0).fit, X, y, groups).cpu / 30
            libsvm, same = (
                timed(libsvm_errors, training, codes, counts),
                timed(our_errors, training, codes, counts),
            )
            loops = {
                name: timed(svc_errors, training, codes, counts[:2], peer).cpu / 2
                for name, peer in peers.items()
            }
        rows.append(
            {
                "table": table,
                "ms per member": 1000 * member,
                "x LIBSVM": libsvm.cpu / 20 * N_BOOTSTRAPS / member,
                **{f"x {name}": seconds * N_BOOTSTRAPS / member for name, seconds in loops.items()},
                "per fit, x LIBSVM": libsvm.cpu / same.cpu,
                "per fit, x SVC": loops["SVC"] * 20 / same.cpu,
                "error, ours": same.result,
                "error, LIBSVM": libsvm.result,
            }
        )
    show("One whole member, CPU time on one thread", with_means(rows, gmean))


def threads():
    rows = []
    for table in TABLES:
        X, y, groups = load_table(table)
        turns = (1, 2) * (2 if table == "vehicle" else 10)
        runs = [timed(sv.SVMEnsemble(n_jobs=n, random_state=0).fit, X, y, groups) for n in turns]
        one, two = (min(run.wall for run in runs[start::2]) for start in (0, 1))
        same = np.array_equal(runs[0].result.predict_proba(X), runs[1].result.predict_proba(X))
        rows.append({"table": table, "one thread, s": one, "speed-up on two": one / two, "identical": same})
    show("Threads (best of ten default fits; of two on vehicle)", with_means(rows, gmean))


def checkerboard():
    X = np.random.default_rng(0).uniform(0, 4, (600, 2))
    return pd.DataFrame(X), X.astype(int).sum(axis=1) % 2, None


def grid_search(X, y, groups, grid):
    folds = Resampler(y, groups).splits(3, np.random.default_rng(0))
    return make_pipeline(standardiser(), GridSearchCV(SVC(), grid, cv=folds, n_jobs=-1)).fit(X, y)


def accuracy():
    rows = []
    for table in [*TABLES, "checkerboard"]:
        X, y, groups = checkerboard() if table == "checkerboard" else load_table(table)
        small = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.01, 0.1, 1, 10]) / X.shape[1]}
        resampler, scores = Resampler(y, groups), []
        for train, test in [s for k in range(3) for s in resampler.splits(3, np.random.default_rng(k))]:
            part = (X.take(train), y[train], take_rows(groups, train))
            models = {
                "ensemble": sv.SVMEnsemble(30, random_state=0).fit(*part),
                "SVC, 16 points": grid_search(*part, small),
                "SVC, 110 points": grid_search(*part, GUIDE_GRID),
            }
            scores.append(
                {
                    name: 100 * balanced_accuracy_score(y[test], model.predict(X.take(test)))
                    for name, model in models.items()
                }
            )
        rows.append({"table": table, **pd.DataFrame(scores).mean().to_dict()})
    show("Balanced accuracy (%) on the same 3 x 3 outer folds", [*with_means(rows[:-1]), rows[-1]])


def racing():
    rows = []
    for table in TABLES:
        row, data = {"table": table}, load_table(table)
        for name, is_racing in (("raced", True), ("all 100", False)):
            model = sv.SVMEnsemble(
                30 if table == "vehicle" else 300, racing=is_racing, random_state=0
            ).fit_held_out(*data)
            if table != "vehicle":
                outer = sv.evaluate(sv.SVMEnsemble(15, racing=is_racing), *data, cv=3, n_repeats=5)
                row[f"{name}, ensemble %"] = 100 * outer.accuracy
            row |= {
                f"{name}, members %": 100 * model.test_accuracy_.mean(),
                f"{name}, bootstraps": model.member_table()["n_bootstraps"].mean(),
            }
        rows.append(row)
    show("Held-out accuracy, and bootstraps run per member", with_means(rows))


def calibration():
    rows = []
    for table in TABLES:
        found = sv.evaluate(sv.SVMEnsemble(30), *load_table(table), cv=5)
        confidence = found.held_out.probabilities.max(axis=1).mean()
        rows.append({"table": table, "mean top probability": confidence, "accuracy": found.accuracy})
    show("Probabilities on new rows", with_means(rows))


def letter():
    X, y, _ = load_table("letter")
    sv.SVMEnsemble(3).fit(X[:500], y[:500])
    ours = timed(sv.SVMEnsemble(random_state=0).fit, X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    scaled, points = standardiser().fit_transform(X), list(product(*GUIDE_GRID.values()))
    train, test = Resampler(y).splits(5, np.random.default_rng(0))[0]
    sample = [
        timed(
            lambda model: model.fit(scaled[train], y[train]).score(scaled[test], y[test]),
            SVC(C=cost, gamma=gamma),
        )
        for cost, gamma in points[7::19]
    ]
    peer = np.mean([one.cpu for one in sample]) * 5 * len(points)
    row = {
        "members": len(ours.result.members_),
        "vote accuracy": ours.result.vote_accuracy_,
        "wall s": ours.wall,
        "CPU s": ours.cpu,
        "peak GiB": peak,
    }
    row |= {
        f"grid search, CPU s (from {len(sample)} points)": peer,
        "ratio": peer / ours.cpu,
        "best sampled SVC": max(one.result for one in sample),
    }
    show("Default fit on letter", [row])


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in sys.argv[1:] or ["letter", "speed", "threads", "accuracy", "racing", "calibration"]:
        globals()[part]()
