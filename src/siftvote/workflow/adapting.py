"""A fitted workflow for another site: the least correction that a few reference samples support."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from siftvote.checks.familiarity import FALSE_ALARMS, Familiarity
from siftvote.checks.site import FeatureLevels, SiteCorrection
from siftvote.core.labels import with_class_weights
from siftvote.core.resampling import Resampler, Split
from siftvote.core.seeds import stream
from siftvote.core.storable import storable
from siftvote.data.rows import Rows
from siftvote.data.table import Table, as_table
from siftvote.estimators.answers import Answers
from siftvote.estimators.parts import first_said, parts_of
from siftvote.selection.choice import first_as_good
from siftvote.validation.after import AfterStep
from siftvote.validation.evaluation import evaluate_fitted
from siftvote.validation.folds import FoldResult, summarise
from siftvote.validation.outcome import Outcome
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.workflow.combining import fit_combination
from siftvote.workflow.workflow import Workflow

OF_FEATURES = ("none", "level", "level and scale")
OF_SCORES = ("none", "intercept", "slope and intercept")
_FOLDS, _STRANGEST = 5, 1e12
_LEAST_SLOPE = 1e-3  # A few samples may fail to bear the model out, but its ranking must survive that.
# A greater correction must do better by (this share, this many standard errors).
_MARGIN = (0.05, 2.0)
_MOST_EXCESS = 0.5  # Few samples give wide errors, but a loss greater by this share is seldom chance.


@storable
@dataclass(eq=False)
class Rescaled(AfterStep):
    """The score, on the scale on which evidence adds up, times `slope` plus `intercept`."""

    outcome: Outcome
    intercept: np.ndarray
    slope: float

    def apply(self, answers: Answers, rows: Rows) -> Answers:
        return self.outcome.from_link(self.intercept + self.slope * self.outcome.link(answers))


@dataclass(eq=False)
class Adaptation:
    """What was corrected, and the share of reference samples that are unfamiliar without and with that.

    With labelled samples, `before` is the model as it was, and `after` repeats the whole choice without the
    samples that judge it.
    """

    features: str
    scores: str
    n_samples: int
    unfamiliar: tuple[float, float]
    before: Evaluation | None = None
    after: Evaluation | None = None

    #: The run's samples are not those that the model's parts were fitted on, so those have no views.
    is_of_other_rows = True


@dataclass(eq=False)
class _Reference:
    """The reference rows, which have a `target` or none, and the model that is to be moved."""

    home: Workflow
    table: Table
    target: np.ndarray | None
    seed: int

    def take(self, rows: np.ndarray) -> "_Reference":
        return replace(
            self, table=self.table.take(rows), target=None if self.target is None else self.target[rows]
        )

    @property
    def resampler(self) -> Resampler:
        strata = np.zeros(len(self.table)) if self.target is None else self.home.outcome_.strata(self.target)
        return Resampler(strata, self.table.roles.unit)

    @property
    def splits(self) -> list[Split]:
        return self.resampler.splits(_FOLDS, stream(self.seed))

    def corrections(self, features: str) -> list[SiteCorrection]:
        design = None if self.target is None else self.home.outcome_.design(self.target)
        known = parts_of(self.home, FeatureLevels) if features != "none" else []
        return [one.correction(self.table, design, with_scale=features != "level") for one in known]

    def held_out(self, features: str) -> Table:
        """Each row as corrected by the others."""
        values = self.table.values.copy()
        for train, test in self.splits:
            values[test] = _corrected(self.table.take(test), self.take(train).corrections(features)).values
        return self.table.with_values(values)

    def strangeness(self, table: Table) -> np.ndarray:
        return parts_of(self.home, Familiarity)[0].strangeness(table).clip(1e-9, _STRANGEST)

    def rescaled(self, link: np.ndarray, scores: str) -> Rescaled:
        """Reference samples are picked by hand, so their classes count as those of training did."""
        home, target, weights = self.home, np.asarray(self.target), self.table.weights
        if scores == "none":
            return Rescaled(home.outcome_, np.zeros(link.shape[1]), 1.0)
        if len(classes := home.outcome_.classes):
            shares = np.asarray(home.prior_) / np.maximum(np.bincount(target, weights, len(classes)), 1e-300)
            weighting = first_said(home, lambda part: part.class_weighting())
            weights = with_class_weights(weights * shares[target], weighting, classes, target)
        has_slope, family, ones = scores != "intercept", home.outcome_.family(target), np.ones((len(link), 1))
        plane, slope = fit_combination(
            family, ones, link[None][: has_slope * 1], weights, offset=link * (not has_slope)
        )
        return Rescaled(home.outcome_, plane[0], max(float(slope[0]), _LEAST_SLOPE) if has_slope else 1.0)

    def _losses(self, link: np.ndarray) -> Iterator[np.ndarray]:
        """For each correction of scores, each row's loss when the others set it."""
        family, shares = self.home.outcome_.family(np.asarray(self.target)), self.table.weights
        for scores in OF_SCORES:
            moved = link.copy()
            for train, test in self.splits:
                step = self.take(train).rescaled(link[train], scores)
                moved[test] = step.intercept + step.slope * link[test]
            yield family.judge(moved.T[None], (shares / shares.sum())[None])[0][0]

    def choose(self) -> tuple[str, str, Table, Rescaled | None]:
        """The features' likeness to training chooses first: it rests on more numbers than the target."""
        tables, weights = [self.held_out(features) for features in OF_FEATURES], self.table.weights
        subjects, outcome = self.resampler.subject_of_row, self.home.outcome_
        likeness = np.log([self.strangeness(table) for table in tables]).T
        first = first_as_good(likeness, weights, subjects, _MARGIN)
        if (
            self.target is None
            or np.bincount(self.resampler.stratum, minlength=max(len(outcome.classes), 2)).min() < 3
        ):
            return OF_FEATURES[first], "none", tables[first], None
        order = [first, *(other for other in range(len(tables)) if other != first)]
        links = [outcome.link(self.home.row_by_row(tables[k])[1](tables[k])) for k in order]
        losses = np.column_stack([one for link in links for one in self._losses(link)])
        losses /= np.abs(losses.mean(axis=0).min())
        near = np.flatnonzero(losses.mean(axis=0) <= losses.mean(axis=0).min() + _MOST_EXCESS)
        best = near[first_as_good(losses[:, near], weights, subjects, _MARGIN)]
        place, scores = best // len(OF_SCORES), OF_SCORES[best % len(OF_SCORES)]
        step = None if scores == "none" else self.rescaled(links[place], scores)
        return OF_FEATURES[order[place]], scores, tables[order[place]], step

    def moved(self, features: str, step: Rescaled | None) -> Workflow:
        model, place = copy(self.home), sum(not one.only_decides for one in self.home.after_)
        model.after_ = [*model.after_[:place], *filter(None, [step]), *model.after_[place:]]
        return model.set_params(corrections=[*model.corrections, *self.corrections(features)])

    def evaluation(self) -> Evaluation:
        samples, results = Samples(self.table, self.home.outcome_, np.asarray(self.target)), []
        for train, test in (splits := self.splits):
            features, _, _, step = (others := self.take(train)).choose()
            rows = _corrected(self.table.take(test), others.corrections(features))
            results.append(FoldResult(samples.outcome.ask(others.moved("none", step), rows)))
        return summarise(samples, splits, results, self.seed)


def _corrected(table: Table, corrections: list[SiteCorrection]) -> Table:
    return reduce(lambda rows, correction: correction.apply_to_rows(rows), corrections, table)


def adapted(model: Workflow, rows: Rows, target: np.ndarray | None, seed: int) -> tuple[Workflow, Adaptation]:
    """All reference samples are of one site, so their batches play no part."""
    table = as_table(rows).with_roles(batch=None)
    reference = _Reference(model.at_one_site(), table, target, seed)
    features, scores, held_out, step = reference.choose()
    moved, strange = reference.moved(features, step), reference.strangeness(held_out)
    # Rows of the new site stay a little odd, so the usual share of the reference rows sets the new cut-off.
    factor = (
        max(1.0, float(np.quantile(strange[strange < _STRANGEST], 1 - FALSE_ALARMS, method="higher")))
        if features != "none" or step
        else 1.0
    )
    moved.checks_ = [
        replace(one, cutoff=one.cutoff * factor) if isinstance(one, Familiarity) else one
        for one in model.checks_
    ]
    unfamiliar = float(np.mean(reference.strangeness(table) > 1)), float(np.mean(strange > factor))
    found = Adaptation(features, scores, len(table), unfamiliar)
    if target is not None:
        samples = Samples(table, model.outcome_, target)
        found.before = evaluate_fitted(reference.home, samples, samples.prior(), seed)
        found.after = reference.evaluation()
        if (features, scores) != ("none", "none"):  # Errors may be larger here than they were at home.
            evidence = replace(moved.evidence(samples, found.after.held_out), checks=moved.checks_)
            moved.checks_ = [one.relearnt(evidence) for one in moved.checks_]
    return moved, found
