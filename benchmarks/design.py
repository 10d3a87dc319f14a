"""Batches, covariates, pairs and quality controls: simulations, real tables, and what a design costs.

The parts are noise, shuffles, coverage, covariates, pairs, mixes, adjust, controls, cost and combat
(which needs R).
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import SHARED, show, timed
from sklearn.linear_model import LogisticRegression

import siftvote as sv
from siftvote.data.table import as_table
from siftvote.design.batch_adjustment import BatchAdjustment
from siftvote.design.batch_effects import ADJUSTMENTS, Batch, Reference, effect_of, without_effect

QUICK = {"recipe": "logistic", "jobs": 1}
#: The metadata that are not features, by table.
BATCHED = {
    "mtbls92_response": ["split"],
    "sacurine_qc": ["age", "sample_type"],
    "amide_lcms": ["sample_type"],
    "crc_5cohorts": ["age", "sex"],
    "nsclc_radiomics_3cohorts": [],
}


def field_table(name):
    return pd.read_csv(SHARED / "data" / "field" / f"{name}.csv.gz")


def without_controls(name):
    return field_table(name).drop(columns=BATCHED[name]).query("`class` != 'QC'")


def table(values, y, **columns):
    return pd.DataFrame({"class": y.astype(int), **columns}).join(pd.DataFrame(values).add_prefix("f"))


def batched(rng, shares, size, effect=0.0, shift=1.0, n_columns=100):
    batch = np.repeat(np.arange(len(shares)), size)
    y = rng.random(len(batch)) < np.asarray(shares)[batch]
    values = rng.normal(size=(len(y), n_columns)) + rng.normal(0, shift, (len(shares), n_columns))[batch]
    values[:, :5] += effect * y[:, None]
    return table(values, y, batch=batch)


def claims_success(summary):
    gap = summary["against_baseline"]
    return gap["p_value"] <= 0.05 and gap["difference"] > 0


def noise(n_tables):
    rows = []
    for shares in ([0.2, 0.8], [0.15, 0.85, 0.25, 0.75], [0.2, 0.8] * 6):
        found = []
        for seed in range(n_tables):
            frame = batched(np.random.default_rng(seed), shares, max(160 // len(shares), 20))
            study = sv.Study(frame, "class")
            summary = study.evaluate(**QUICK).summary
            found.append(
                {
                    "mixed folds": summary.get("within_batches", {}).get("balanced_accuracy", np.nan),
                    "headline": summary["balanced_accuracy"],
                    "headline over 0.6": summary["balanced_accuracy"] > 0.6,
                    "said to beat the baseline": claims_success(summary),
                    "p <= 0.05": study.permute(jobs=1).summary["p_value"] <= 0.05,
                }
            )
        rows.append({"batches": len(shares), **pd.DataFrame(found).mean()})
    show(f"Noise in batches of unequal class shares: means over {n_tables} tables", rows)


def shuffles(n_tables):
    """The default recipe on the four confounded batches. Its p-value is cheap, so that gets more tables."""
    p_values, scores = [], []
    for seed in range(20 * n_tables):
        study = sv.Study(batched(np.random.default_rng([1, seed]), [0.15, 0.85, 0.25, 0.75], 40), "class")
        p_values.append(study.permute(seed=seed, jobs=1).summary["p_value"])
        if seed < n_tables:
            scores.append(study.evaluate(members=9, jobs=1).summary["balanced_accuracy"])
    found = {"p <= 0.05": np.mean(np.array(p_values) <= 0.05), "mean headline": np.mean(scores)}
    title = f"The SVM ensemble on confounded noise: {len(p_values)} tests and {n_tables} headlines"
    show(title, [found | {"lowest": min(scores), "highest": max(scores)}])


def coverage(n_tables):
    rows = []
    for n_batches in (4, 12):
        found = []
        for seed in range(n_tables):
            rng = np.random.default_rng(seed)
            old, new = (batched(rng, [0.5] * n, 20, 0.8, 0.5, 20) for n in (n_batches, 150))
            run = sv.Study(old, "class").fit(**QUICK, adjust="none", permutations=0)
            low, high = run.summary["intervals"]["accuracy"]
            truth = run.model.score(new, new["class"])
            found.append({"covered": low <= truth <= high, "width": high - low})
        rows.append(
            {"batches": n_batches, "cover": run.summary["intervals_cover"], **pd.DataFrame(found).mean()}
        )
    show(f"Intervals of accuracy against 150 new batches, over {n_tables} tables", rows)


def covariates(n_tables):
    rows = []
    cases = {
        "noise, 5,000 columns": (0, 0, 5000),
        "echoes of age": (1, 0, 100),
        "a signal of their own": (1, 0.6, 100),
    }
    for name, (echo, effect, n_columns) in cases.items():
        found = []
        for seed in range(n_tables if n_columns < 1000 else max(n_tables // 8, 1)):
            rng = np.random.default_rng(seed)
            y = np.arange(150) % 2
            age, values = rng.normal(size=150) + 1.15 * y, rng.normal(size=(150, n_columns))
            values[:, :10] += echo * age[:, None]
            values[:, 10:20] += effect * y[:, None]
            study = sv.Study(table(values, y, age=age), "class", covariates="age")
            added = study.evaluate(members=9, bootstraps=8, folds=5, jobs=1).summary["added_value"]
            aucs = {key: value for key, value in added.items() if key.endswith("_auc")}
            found.append(aucs | {"said to add": added["interval"][0] > 0})
        rows.append({"features": name, "tables": len(found), **pd.DataFrame(found).mean()})
    show("Features beside age, with the SVM ensemble", rows)


def pairs(n_tables):
    found = []
    for seed in range(n_tables):
        rng, subject = np.random.default_rng(seed), np.repeat(np.arange(30), 2)
        values = np.exp(rng.normal(size=(30, 100))[subject] + rng.normal(0, 0.3, (60, 100)))
        study = sv.Study(table(values, np.arange(60) % 2, patient=subject), "class", groups="patient")
        summary = study.fit(paired=True, members=9, bootstraps=8, jobs=1).summary
        found.append(
            {"accuracy": summary["accuracy"], "said to beat the baseline": claims_success(summary)}
            | {"p <= 0.05": summary["p_value"] <= 0.05}
        )
    show(f"Paired noise: means over {n_tables} tables", [dict(pd.DataFrame(found).mean())])
    scores = []
    for seed in range(n_tables):
        rng, specimen = np.random.default_rng(seed), np.repeat(np.arange(30), [1, 3] * 15)
        values = rng.normal(size=(30, 50))[specimen] + rng.normal(0, 0.3, (60, 50))
        study = sv.Study(table(values, specimen % 2, patient=specimen // 2), "class", groups="patient")
        scores.append(study.fit(paired=True, members=9, permutations=0, jobs=1).summary["balanced_accuracy"])
    show("Paired noise, one replicate against three", [{"balanced accuracy": np.mean(scores)}])
    study = sv.Study(field_table("st000496_saliva_paired"), "class")
    scores = {how: study.fit(paired=how, permutations=0, jobs=1).summary["accuracy"] for how in (False, True)}
    show("Accuracy on st000496_saliva_paired", [{"by subject": scores[False], "paired": scores[True]}])


def calls_of_new_plates(rng, effect=1.2, shift=0.5, width=40, n_plates=4, n_classes=2, factors=0, size=40):
    """For plates of each share of cases: the accuracy of each method, and whether `predict` would stop."""
    loadings, means = rng.normal(0, 0.6, (factors, width)), np.zeros((n_classes, width))
    for k in range(1, n_classes):
        means[k, 10 * k - 10 : 10 * k] = effect

    def noise(n_rows):
        return rng.normal(size=(n_rows, width)) + rng.normal(size=(n_rows, factors)) @ loadings

    plate = np.repeat(np.arange(n_plates), 40)
    y = np.arange(len(plate)) % n_classes
    old = as_table(means[y] + noise(len(y)) + shift * noise(n_plates)[plate]).with_roles(batch=plate)
    blind, ours = (
        BatchAdjustment.learn(old, one, "combat") for one in (0 * y[:, None], np.eye(n_classes)[y])
    )
    steps = {"none": lambda rows: rows, "blind": blind.apply, "ours": ours.apply}
    models = {how: LogisticRegression(C=0.05).fit(step(old).values, y) for how, step in steps.items()}
    moves = shift * noise(2)
    for share in (0, 0.1, 0.25, 0.5, 1):
        truth = np.where(np.arange(size) < share * size, 1 + np.arange(size) % (n_classes - 1), 0)
        for move in (*moves, *-moves):
            new = as_table(means[truth] + noise(size) + move)
            found = {how: 100 * models[how].score(step(new).values, truth) for how, step in steps.items()}
            try:
                ours.check(new)
                yield {"share": share, "stops": 0, **found}
            except sv.SiftvoteError:
                yield {"share": share, "stops": 100, **found}


def mixes(n_tables):
    cases = [{}, {"shift": 1}, {"shift": 2}, {"effect": 0.8, "shift": 1}, {"effect": 0.5}]
    cases += [{"effect": 0.5, "shift": 1}, {"width": 1000}, {"factors": 3}, {"n_classes": 3}]
    cases += [{"n_plates": 2}, {"size": 12}]
    rows = []
    for case in cases:
        runs = (calls_of_new_plates(np.random.default_rng([7, seed]), **case) for seed in range(n_tables))
        found = pd.DataFrame([plate for run in runs for plate in run]).groupby("share").mean()
        gains, blind = found["ours"] - found["none"], found["blind"] - found["none"]
        rows.append(
            {
                "case": str(case),
                "none": found["none"].mean(),
                **{f"{one:.0%}": gains[one] for one in gains.index},
            }
            | {"blind at 0%": blind[0], "blind at 50%": blind[0.5]}
            | {"stops at 0%": found["stops"][0], "stops at 50%": found["stops"][0.5]}
        )
    show(f"Points gained over no adjustment, by a new plate's share of cases: {n_tables} studies", rows)


def adjust(_):
    rows = []
    for name in BATCHED:
        study = sv.Study(without_controls(name), "class")
        for recipe, options in {"svm-ensemble": {"members": 15}, "logistic": {}}.items():
            runs = {
                how: study.evaluate(recipe, adjust=how, jobs=1, **options)
                for how in ("none", *ADJUSTMENTS, "auto")
            }
            scores = {how: 100 * run.summary["balanced_accuracy"] for how, run in runs.items()}
            behind = max(score for how, score in scores.items() if how != "auto") - scores["auto"]
            mixed = 100 * runs["none"].summary["within_batches"]["balanced_accuracy"]
            rows.append({"table": name, "recipe": recipe, "mixed folds": mixed, **scores, "behind": behind})
    show("Balanced accuracy on held-out batches", rows)


def controls(_):
    rows = []
    for name in ("sacurine_qc", "amide_lcms"):
        plain = sv.Study(without_controls(name), "class")
        study = sv.Study(field_table(name).drop(columns=BATCHED[name]), "class", qc="QC", order="order")
        before, after = (one.evaluate(members=15, jobs=1).summary for one in (plain, study))
        scores = {"without controls": before["balanced_accuracy"], "with": after["balanced_accuracy"]}
        rows.append({"table": name, **after["quality_controls"], **scores})
    show("The controls' median spread, and balanced accuracy on held-out batches", rows)


def cost(_):
    rows = []
    for name in BATCHED:
        frame, seconds = without_controls(name), {}
        for no_batch in (True, False, True, False):  # The first two warm up.
            study = sv.Study(frame, "class", no_batch=no_batch)
            seconds[no_batch] = timed(study.fit, jobs=1).cpu
            if rows and len(seconds) == 2:
                break
        ratio = seconds[False] / seconds[True]
        rows.append({"table": name, "without": seconds[True], "with batches": seconds[False], "ratio": ratio})
    show("CPU-seconds of a default fit", rows)


def combat(_):
    frame = without_controls("sacurine_qc")
    batch, logs = frame["batch"].to_numpy(), np.log(frame.iloc[:, 4:].to_numpy())
    members = [np.flatnonzero(batch == name) for name in set(batch)]  # Like sva, this leaves nothing out.
    reference = Reference.learn([Batch(rows, logs[rows], np.ones(len(rows))) for rows in members])
    scores = reference.scores(logs)
    for rows in members:
        effect = effect_of(Batch(rows, scores[rows], np.ones(len(rows))), "combat")
        scores[rows] = without_effect(scores[rows], effect)
    with tempfile.TemporaryDirectory() as folder:
        pd.DataFrame(logs, index=batch).to_csv(Path(folder, "in.csv"))
        script = (
            "d <- read.csv('in.csv'); write.csv(t(sva::ComBat(t(d[-1]), d[[1]])), 'out.csv', row.names=FALSE)"
        )
        subprocess.run(["Rscript", "-e", script], cwd=folder, check=True, capture_output=True)
        gap = np.abs(pd.read_csv(Path(folder, "out.csv")).to_numpy() - reference.levels(scores)).max()
    show("ComBat against sva, on the logs of sacurine_qc", [{"values": logs.size, "largest difference": gap}])


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (noise, shuffles, coverage, covariates, pairs, mixes, adjust, controls, cost, combat)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["noise", "pairs", "controls", "cost"])
    parser.add_argument("--tables", type=int, default=10, help="simulated tables for each case")
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.tables)
