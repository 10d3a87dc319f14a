"""Studies with a known truth, whose designs are crossed at random. benchmarks/studies.py runs many of them.

An outcome is one function in `TARGETS`. A trait of the design is one field of `Design`, whose values are
those that are drawn, and a line or two in `simulate`.
"""

import warnings
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np
import pandas as pd

import siftvote as sv

N_MARKERS, N_NEW_SUBJECTS, N_NEW_BATCHES, N_REFERENCES = 8, 480, 8, 30


def one_of(*values):
    """A trait. The first value is the plain one, and a value that is repeated is drawn more often."""
    return field(default=values[0], metadata={"values": values})


@dataclass(frozen=True)
class Design:
    outcome: str = "classes"
    #: How far the markers move, in deviations of the noise, for each step of the target.
    signal: float = one_of(0.0, 0.0, 0.45, 1.0)
    n_subjects: int = one_of(60, 40, 100)
    width: int = one_of(30, 12, 100)
    shares: tuple = one_of((0.5, 0.5), (0.5, 0.5), (0.8, 0.2), (0.45, 0.35, 0.2))
    #: The noise of the higher targets. It is 1 without a signal, since a wider class can be recognised.
    spread: float = one_of(1.0, 1.0, 1.5)
    #: The rows of a specimen with a low target, and of one with a high target.
    replicates: tuple = one_of((1, 1), (1, 1), (1, 1), (3, 3), (1, 3))
    #: With "two", a subject gives a low and a high specimen. "paired" also asks for a paired analysis.
    specimens: str = one_of("one", "one", "one", "two", "paired")
    #: "tied" batches, or places in the run, go with the target.
    batches: str | None = one_of(None, None, "random", "tied")
    n_batches: int = one_of(4, 3, 6)
    order: str | None = one_of(None, None, "random", "tied")
    #: With "echoed", the features repeat the covariate, which goes with the target.
    covariate: str | None = one_of(None, None, None, "apart", "echoed")
    weights: bool = one_of(False, False, False, True)
    blanks: float = one_of(0.0, 0.0, 0.1)
    failed_row: bool = one_of(False, False, False, True)
    #: Whether 90% specificity is asked for, where there are two classes.
    threshold: bool = one_of(False, False, True)
    #: The features come in two files. With "gaps", many high targets lack the second.
    layers: str | None = one_of(None, None, None, None, "whole", "gaps")
    #: Whether the model is then adapted to a site where each feature has another level and scale.
    other_site: bool = one_of(False, False, False, True)

    @classmethod
    def drawn(cls, seed, **fixed):
        rng = np.random.default_rng([seed, 0])
        choices = {one.name: one.metadata["values"] for one in fields(cls) if one.metadata}
        return cls(**{name: values[rng.integers(len(values))] for name, values in choices.items()} | fixed)

    @property
    def is_noise(self):
        """Whether nothing that a model is given says anything of the target, but for batch and order."""
        return not self.signal and not self.covariate


def classes(rng, design, ranks):
    codes = np.searchsorted(np.cumsum(design.shares), ranks)
    return {"target": np.array(["a", "b", "c"])[codes]}, {}, codes


def numeric(rng, design, ranks):
    level = 2 * ranks + rng.normal(0, 0.1, len(ranks))
    return {"target": 10 + level}, {}, level


def survival(rng, design, ranks):
    """The higher the rank, the sooner the event. About a third are censored."""
    time, lost = -np.log(ranks), rng.exponential(2, len(ranks))
    return {"target": time <= lost, "months": 12 * np.minimum(time, lost)}, {"time": "months"}, 2 * ranks


#: From each specimen's rank, between 0 and 1: the target's columns, the keywords of `Study` that they need,
#: and the level that the markers follow. A step of 1 in it is a plain difference.
TARGETS = {"classes": classes, "numeric": numeric, "survival": survival}


class Simulated(NamedTuple):
    """`options` are keywords of `Study`, and `fit_options` those of its methods."""

    table: pd.DataFrame
    options: dict
    fit_options: dict
    has_second_layer: np.ndarray | None = None

    def given(self):
        """The data as a user has them, and the keyword for a sample sheet if there are layers."""
        if self.has_second_layer is None:
            return self.table, {}
        table = self.table.assign(sample=[f"row{k}x" for k in range(len(self.table))])
        names = list(table.filter(regex=r"^f\d"))
        first, second = (table[["sample", *names[start::2]]] for start in (0, 1))
        return {"first": first, "second": second[self.has_second_layer]}, {
            "labels": table.drop(columns=names)
        }

    def study(self, **options):
        data, sheet = self.given()
        return sv.Study(data, "target", **self.options | sheet | options)

    def scored(self, model):
        data, sheet = self.given()
        return sv.evaluate_model(model, data, **sheet).summary

    def predicted(self, model, **options):
        data, sheet = self.given()
        return sv.predict(model, data, force=True, **sheet, **options)

    def at_other_site(self, seed):
        """A few reference rows, and the others."""
        rng, features = np.random.default_rng([seed, 4]), self.table.filter(regex=r"^f\d")
        moved = features * rng.lognormal(0, 0.7, features.shape[1]) + rng.normal(0, 2, features.shape[1])
        table, whole = self.table.assign(**moved), self.has_second_layer
        is_reference = table.get("subject", table.index.to_series()).factorize()[0] < N_REFERENCES
        return [
            self._replace(table=table[rows], has_second_layer=None if whole is None else whole[rows])
            for rows in (is_reference, ~is_reference)
        ]


def _places(rng, level, how):
    """Each unit's place from 0 to 1: at random, or later for higher targets."""
    keys = rng.normal(size=len(level)) + (how == "tied") * 0.8 * level / level.std()
    return (keys.argsort().argsort() + 0.5) / len(keys)


def simulate(design, seed, *, new=False):
    """A study. With `new`, many more subjects of the same population, in new batches and a random order."""
    rng, width = np.random.default_rng([seed, 1 + new]), design.width
    drift, echo = np.random.default_rng([seed, 3]).normal(size=(2, width))
    each = 1 if design.specimens == "one" else 2
    n = N_NEW_SUBJECTS if new else design.n_subjects
    n_subjects, subject = n // each, np.arange(n) // each
    ranks = ((rng.permutation(n_subjects) + 0.5) / n_subjects)[subject] / each + np.arange(n) % each / each
    columns, options, level = TARGETS[design.outcome](rng, design, ranks)
    is_high = level > (level.min() + level.max()) / 2

    values = rng.normal(size=(n, width)) * np.where(is_high & bool(design.signal), design.spread, 1)[:, None]
    values += (each - 1) * rng.normal(size=(n_subjects, width))[subject]
    values[:, :N_MARKERS] += design.signal * level[:, None]
    if design.covariate:
        age = level + rng.normal(size=n)
        values += (design.covariate == "echoed") * 0.3 * age[:, None] * echo
        columns["age"], options["covariates"] = 50 + 8 * age, ["age"]
    if design.batches:
        n_batches = N_NEW_BATCHES if new else design.n_batches
        how = "random" if new or each > 1 else design.batches
        batch = (n_batches * _places(rng, level[::each], how)).astype(int)[subject]
        trend = np.linspace(-1, 1, n_batches)[:, None] * drift
        values += (0.5 * rng.normal(size=(n_batches, width)) + 0.7 * trend)[batch]
        columns["plate"], options["batch"] = np.char.add("N" if new else "P", batch.astype(str)), "plate"
    if design.weights:
        columns["weight"], options["weights"] = rng.lognormal(0, 0.5, n_subjects)[subject], "weight"
    if each > 1 or design.replicates != (1, 1):
        columns["subject"] = np.char.add("T" if new else "S", subject.astype(str))
        options["groups"] = "subject"

    rows = np.arange(n).repeat(np.where(is_high, *design.replicates[::-1]))
    values, columns = values[rows], {name: column[rows] for name, column in columns.items()}
    values += rng.normal(0, 0.3, values.shape)
    if design.order:
        place = _places(rng, level, "random" if new else design.order)[rows] + rng.random(len(rows)) / n
        if design.batches:  # Drift follows the place that is recorded, or it would say more than that does.
            in_batch = pd.Series(place).groupby(batch[rows])
            place = ((in_batch.rank() - 0.5) / in_batch.transform("size")).to_numpy()
        values += (2 * place[:, None] - 1) * drift[::-1]
        run = place + (batch[rows] if design.batches else 0)
        columns["injection"], options["order"] = run.argsort().argsort() + 1, "injection"
    values[rng.random(values.shape) < design.blanks] = np.nan
    if design.failed_row and not new:
        values[rng.integers(len(values))] -= 7
    table = pd.DataFrame(values).add_prefix("f").assign(**columns)
    has_gap = (design.layers == "gaps" and not new) & is_high & (rng.random(n_subjects) < 0.4)[subject]
    fit_options = {"paired": True} if (design.specimens, design.outcome) == ("paired", "classes") else {}
    return Simulated(table, options, fit_options, ~has_gap[rows] if design.layers else None)


def observe(design, seed, recipe=None, *, with_truth=True, **options):
    """What one `fit` says, and what holds on new subjects. It is empty if the design was refused."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        made = simulate(design, seed)
        has_threshold = design.threshold and made.table["target"].isin(["a", "b"]).all()
        options |= {"specificity": 0.9} if has_threshold else {}
        study = made.study(positive="b") if has_threshold else made.study()
        run = study.fit(recipe, seed=seed, jobs=1, **made.fit_options, **options)
        if run.model is None:
            return {}
        found, summary = run.evaluation, run.summary
        names = {"headline": found.leading_measure.name, "ranking": found.outcome.ranking_metric}
        gap, sign = found.against_baseline, found.leading_measure.sign
        seen = {
            "ranking": found.measures[names["ranking"]],
            "gap": sign * gap.value,
            "beats": gap.p_value <= 0.05 and sign * gap.value > 0,
        }
        if "p_value" in summary:
            seen["significant"] = summary["p_value"] <= 0.05
        if "added_value" in summary:
            seen["adds"] = summary["added_value"]["interval"][0] > 0
        if with_truth:
            new = simulate(design, seed, new=True)
            truth = new.scored(run.model)
            seen["true ranking"] = truth[names["ranking"]]
            for key, name in names.items():
                seen[f"{key} held"] = found.intervals[name][0] <= truth[name] <= found.intervals[name][1]
            seen |= PROMISES.get(design.outcome, lambda *_: {})(run.model, new)
            if has_threshold:
                seen["specificity"] = truth["operating_point"]["specificity"]
            if design.other_site:
                reference, others = new.at_other_site(seed)
                moved = sv.adapt(run.model, reference.given()[0], **reference.given()[1])
                seen["lost at other site"] = seen["true ranking"] - others.scored(moved)[names["ranking"]]
    return seen


def class_promises(model, new):
    """The share of each class's rows whose 90% set holds it."""
    calls, truth = new.predicted(model, confidence=0.9), new.table["target"]
    is_held = [true in given.split("|") for true, given in zip(truth, calls["set"], strict=True)]
    return {"covered": pd.Series(is_held).groupby(truth).mean().mean()}


def survival_promises(model, new):
    """The share of rows in the middle risk group, and the events by the horizon over those predicted."""
    groups = new.predicted(model)["risk_group"]
    ratio = new.scored(model).get("observed_to_expected", np.nan)
    return {"middle": np.mean(groups == "middle"), "observed to expected": ratio}


def number_promises(model, new):
    found, truth = new.predicted(model, confidence=0.9), new.table["target"].to_numpy()
    return {"covered": np.mean((found["low"] <= truth) & (truth <= found["high"]))}


#: For each outcome, the rates on new subjects of what its model promises.
PROMISES = {"classes": class_promises, "numeric": number_promises, "survival": survival_promises}
