"""Short panels against the usual selectors, and the cost of markers and importance.

Run `python benchmarks/panels.py [development|held-back|speed]`; by default, held-back.
The recipe was designed without the held-back tables. Every method sees the same outer folds.
"""

import sys
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
from common import SHARED, load_table, show, timed
from scipy import stats
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import siftvote as sv
from siftvote.core.resampling import Resampler
from siftvote.data.table import as_table
from siftvote.learners.linear.families import LogisticFamily
from siftvote.learners.linear.path import lasso_path
from siftvote.validation.stability import stability_index

# Every two-class table of more than ten features, but for titanic, which has leaks. They are dealt in turn.
TABLES = """
amide_lcms bank_marketing colon crc_5cohorts credit-g ionosphere labor leukemia mtbls547_diet
mtbls79_dims mtbls92_chemo mtbls92_response nsclc_radiomics_3cohorts pomeroy_cns qin_t2d radiomics_glioma_idh
radiomics_lipo sacurine_qc singh_prostate sonar st000496_saliva_paired vote west_breast
yachida_crc_metabolome"""
HALVES = {"development": TABLES.split()[::2], "held-back": TABLES.split()[1::2]}
METADATA = ["sample_id", "class", "subject", "batch", "order", "sample_type", "age", "sex", "split"]
SIZES = (5, 10)


def load(name):
    if not (path := SHARED / "data" / "field" / f"{name}.csv.gz").exists():
        X, y, subjects = load_table(name)
    else:
        table = pd.read_csv(path, engine="pyarrow").query("`class` != 'QC'")
        X, y, subjects = table.drop(columns=METADATA, errors="ignore"), table["class"], table.get("subject")
    subjects = None if subjects is None else np.asarray(subjects)
    return as_table(X).with_roles(subject=subjects), pd.factorize(np.asarray(y), sort=True)[0]


def mrmr(Z, relevance):
    """Ding and Peng's quotient of the F statistic and the mean correlation with those chosen."""
    order, redundancy = [relevance.argmax()], np.zeros(Z.shape[1])
    while len(order) < min(3 * max(SIZES), Z.shape[1]):
        redundancy += np.maximum(np.abs(Z.T @ Z[:, order[-1]]) / len(Z), 1e-3)
        merits = relevance / redundancy
        merits[order] = -1
        order.append(merits.argmax())
    return order


def peers(train, y, test):
    """Each selector after a log of the skewed columns, followed by the same logistic regression."""
    step = sv.Preparation(log="auto").fit_table(train)
    Z, new, sources = (
        step.transform_table(train).values,
        step.transform_table(test).values,
        step.source_columns_,
    )
    scaled = (Z - Z.mean(axis=0)) / Z.std(axis=0).clip(min=1e-9)
    relevance = np.nan_to_num(f_classif(scaled, y)[0])
    orders = {
        "lasso": lasso_path(scaled, LogisticFamily(y), max_columns=3 * max(SIZES)).entry_order(),
        "mRMR": mrmr(scaled, relevance),
        "ANOVA": np.argsort(-relevance),
    }
    for name, order in orders.items():
        for size in SIZES:
            terms = np.isin(sources, chosen := pd.unique(sources[order])[:size])
            yield (
                name,
                size,
                chosen,
                LogisticRegression().fit(Z[:, terms], y).decision_function(new[:, terms]),
            )


def panels(train, y, test):
    for name, classifier in {"panel": "auto", "logistic panel": "logistic"}.items():
        for size in SIZES:
            panel = sv.recipe("panel", max_features=size, classifier=classifier, random_state=0).fit(train, y)
            yield name, size, panel.columns_, panel.predict_proba(test)[:, 1]


def accuracy(half):
    rows = []
    for table_name in HALVES[half]:
        table, y = load(table_name)
        splits = Resampler(y, table.roles.subject).repeated_splits(5, 3 if len(y) < 200 else 2, 1, 0)
        aucs, shares = defaultdict(list), defaultdict(lambda: np.zeros(table.shape[1]))  # noqa: B023
        for train, test in splits:
            fold = table.take(train), y[train], table.take(test)
            for name, size, chosen, scores in (*panels(*fold), *peers(*fold)):
                aucs[name, size].append(100 * roc_auc_score(y[test], scores))
                shares[name, size][chosen] += 1 / len(splits)
        rows += [
            (table_name, *key, np.mean(found), stability_index(shares[key], len(splits)))
            for key, found in aucs.items()
        ]
    frame = pd.DataFrame(rows, columns=["table", "method", "features", "AUC", "stability"])
    for size, some in frame.groupby("features"):
        by_table = some.pivot_table("AUC", "table", "method", sort=False).round(1)
        show(f"AUC with {size} features, {half}", by_table.reset_index().to_dict("records"))
    means = frame.groupby(["features", "method"], sort=False)[["AUC", "stability"]].mean()
    show(f"Means, {half}", means.reset_index().sort_values("features", kind="stable").to_dict("records"))


def speed():
    def by_scipy(X, y):
        logs = np.log2(X)
        stats.false_discovery_control(stats.ttest_ind(logs[y == 0], logs[y == 1]).pvalue)
        stats.mannwhitneyu(X[y == 0], X[y == 1], method="asymptotic")

    def drawn(n_rows, n_columns):
        y = np.arange(n_rows) % 2
        return np.exp(rng.normal(np.outer(y, np.arange(n_columns) < 10))), y

    rng, rows = np.random.default_rng(0), []
    sv.find_markers(*drawn(20, 20))
    for shape in [(200, 50_000), (1_000_000, 20)]:
        data = drawn(*shape)
        ours, peer = timed(sv.find_markers, *data).cpu, timed(by_scipy, *data).cpu
        rows.append({"table": shape, "markers, s": ours, "SciPy, s": peer, "ratio": ours / peer})
    show("Markers, against SciPy's t test, rank test and false discovery rate", rows)

    def with_importance(name, X, y, importance=True):
        return sv.evaluate(sv.recipe(name, random_state=0), X, y, cv=3, importance=importance)

    rows = []
    for name in ("svm-ensemble", "logistic"):
        with_importance(name, *drawn(30, 60))
        for shape in [(200, 500), (100, 10_000), (2000, 30)]:
            data = drawn(*shape)
            plain, both = (timed(with_importance, name, *data, asked).cpu for asked in (False, True))
            rows.append({"recipe": name, "table": shape, "validation, s": plain, "with importance, s": both})
    show("The cost of importance", rows)


if __name__ == "__main__":
    part = sys.argv[1] if len(sys.argv) > 1 else "held-back"
    warnings.filterwarnings("ignore", module="sklearn")
    with threadpool_limits(1), sv.long_run(max_threads=1):
        accuracy(part) if part in HALVES else speed()
