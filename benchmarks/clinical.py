"""Several layers, and adapting to another site: `python clinical.py layers` or `adapt`."""

import logging
import sys
import time

import numpy as np
import pandas as pd
from common import SHARED
from sklearn.metrics import roc_auc_score

import siftvote as sv

DATA = SHARED / "data"
PLAIN = {"permutations": 0, "jobs": 1}


def timed_fit(data, sheet, seed):
    start = time.process_time()
    run = sv.Study(data, "class", labels=sheet).fit(seed=seed, **PLAIN)
    return 100 * run.summary["balanced_accuracy"], time.process_time() - start


def layers(n_seeds=3):
    """The default on all layers, against each layer alone, of which the best is picked in hindsight."""
    rows = {}
    for folder in sorted((DATA / "layers").iterdir()):
        files, sheet = sorted(folder.glob("*.gz")), folder / "sheet.csv"
        each = np.array([[timed_fit(file, sheet, seed) for seed in range(n_seeds)] for file in files]).mean(
            axis=1
        )
        together = np.mean([timed_fit(files, sheet, seed) for seed in range(n_seeds)], axis=0)
        rows[folder.name] = {
            "best layer": each[:, 0].max(),
            "all": together[0],
            "cost": together[1] / each[:, 1].sum(),
        }
    print((table := pd.DataFrame(rows).T).round(2), table.mean().round(2), sep="\n")


def moved_scores(model, there, score, n_draws=5):
    """As it is, and adapted from 25 samples, on the others."""
    found = []
    for seed in range(n_draws):
        reference = there.sample(25, random_state=seed)
        rest = there.drop(reference.index)
        found.append([score(one, rest) for one in (model, sv.adapt(model, reference))])
    return np.mean(found, axis=0)


def adapt():
    """Real tables whose features get a random level and scale, and corn on its three real instruments."""
    rng, rows = np.random.default_rng(0), {}
    for name in ("singh_prostate", "mtbls92_chemo", "radiomics_glioma_idh", "qin_t2d"):
        table = pd.read_csv(DATA / "field" / f"{name}.csv.gz").sample(frac=1, random_state=0)
        table = table.drop(columns=table.columns.intersection(["subject", "batch", "sample"]))
        home, same = table[: len(table) * 2 // 5], table[len(table) * 2 // 5 :]
        numbers = same.drop(columns="class").select_dtypes("number")
        is_amount, spread = (numbers >= 0).all(), numbers.std()
        moved = (
            numbers * rng.lognormal(0, 1.5, len(spread)) + spread * rng.normal(0, 2, len(spread)) * ~is_amount
        )

        def auc(model, rows):
            return roc_auc_score(rows["class"] == model.classes_[1], model.predict_proba(rows)[:, 1])

        for recipe in ("svm-ensemble", "panel"):
            model = sv.Study(home, "class", no_groups=True).fit(recipe, **PLAIN).model
            scores = [*moved_scores(model, same, auc), *moved_scores(model, same.assign(**moved), auc)]
            rows[name, recipe] = dict(
                zip(["home", "home adapted", "away", "away adapted"], scores, strict=True)
            )
    corn = pd.read_csv(DATA / "numeric" / "corn.csv.gz")
    is_new = corn["subject"].isin(corn["subject"].drop_duplicates().sample(40, random_state=0))
    for instrument, own in corn[~is_new].groupby("batch"):
        for recipe in ("svm-ensemble", "pls"):
            model = sv.Study(own.drop(columns=["batch", "subject"]), "target").fit(recipe, **PLAIN).model
            scores = {
                other: moved_scores(
                    model, there, lambda one, rows: np.mean((one.predict(rows) - rows["target"]) ** 2)
                )
                for other, there in corn[is_new].groupby("batch")
            }
            scores = [*scores.pop(instrument), *np.mean(list(scores.values()), axis=0)]
            rows[f"corn {instrument}, RMSE", recipe] = dict(
                zip(rows[name, "panel"], np.sqrt(scores), strict=True)
            )
    print(pd.DataFrame(rows).T.round(3))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    {"layers": layers, "adapt": adapt}[sys.argv[1]]()
