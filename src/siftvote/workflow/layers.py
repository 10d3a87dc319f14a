"""A learner for several layers: one workflow for each, and their evidence added up."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from siftvote.core.errors import SiftvoteError
from siftvote.core.labels import ClassWeight, with_class_weights
from siftvote.core.notices import warn
from siftvote.core.resampling import Resampler
from siftvote.core.seeds import Seed, root_seed, stream
from siftvote.core.storable import storable
from siftvote.core.text import count, listing
from siftvote.data.rows import Data, Rows, as_rows
from siftvote.data.table import Table
from siftvote.estimators.answers import Answers, HeldOut, HeldOutModels, StandIn
from siftvote.estimators.base import TableEstimator
from siftvote.estimators.parts import as_part, first_said, model_sentences, used_columns
from siftvote.validation.outcome import Outcome, metric_named, outcome_suiting
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS
from siftvote.workflow.combining import evened, fit_combination
from siftvote.workflow.workflow import Workflow

# What it costs, in log-likelihood, to give a layer more weight than its own skill has earned it.
_EXTRA_WEIGHT_PENALTY = 20.0
_FEWEST_ROWS = 20


def _mean(link: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ np.nan_to_num(link) / max(weights @ ~np.isnan(link[:, 0]), 1e-300)


def _has_one_class(samples: Samples) -> bool:
    """A class with one subject does not count, since no held-out answer could show that it was learnt."""
    cases = np.unique([samples.strata, samples.resampler().subject_of_row], axis=1)[0]
    return len(samples.classes) > 0 and int((np.bincount(cases) > 1).sum()) < 2


@storable
@dataclass(eq=False)
class LayerEvidence:
    """Each layer's held-out `links` as (layers, rows, outputs), which are NaN where a row has none.

    They are kept, so that any set of layers can be given its own weights.
    """

    outcome: Outcome
    links: np.ndarray
    target: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "LayerEvidence":
        return LayerEvidence(self.outcome, self.links[:, rows], self.target[rows], self.weights[rows])

    def combination(self, is_used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The intercepts, and a weight for each layer. That follows its skill, unless rows show better."""
        known = vars(self).setdefault("_known", {})
        if (key := is_used.tobytes()) not in known:
            known[key] = self._combination(is_used)
        return known[key]

    def _combination(self, is_used: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have these layers count as all rows do, so that lacking a layer says nothing."""
        has = ~np.isnan(self.links[is_used, :, 0]).any(axis=0)
        rows = np.flatnonzero(has if has.sum() >= _FEWEST_ROWS else self.weights)
        weights = evened(self.weights, self.outcome.strata(self.target), rows)
        family, shares = self.outcome.family(self.target[rows]), (weights / weights.sum())[None]
        neutral, found = family.intercepts(shares)[0], np.zeros(len(is_used))
        if not is_used.any():
            return neutral, found
        centres = np.array([_mean(link, weights) for link in self.links[is_used][:, rows]])
        links = np.nan_to_num(self.links[is_used][:, rows] - centres[:, None])
        scores = np.concatenate([0 * links[:1], links]).mT + neutral[:, None]
        null, *losses = family.judge(scores, shares.repeat(len(scores), axis=0))[0] @ shares[0]
        skills = np.maximum(null - np.array(losses), 1e-3 * null)
        skills /= skills.sum()
        penalties = np.append(0, np.full(len(links), _EXTRA_WEIGHT_PENALTY))
        every = np.concatenate([np.tensordot(skills, links, 1)[None], links])
        intercepts, factors = fit_combination(family, np.ones((len(weights), 1)), every, weights, penalties)
        found[is_used] = factors[0] * skills + factors[1:]
        return intercepts[0] - found[is_used] @ centres, found

    def answers(self, links: np.ndarray, is_wanted: np.ndarray | bool = True) -> Answers:
        """For rows with these `links`, by those of the wanted layers that each row has."""
        has, total = (~np.isnan(links[..., 0])).T & is_wanted, np.empty(links.shape[1:])
        patterns, places = np.unique(has, axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            intercepts, weights = self.combination(pattern)
            rows = places.ravel() == number
            total[rows] = intercepts + np.tensordot(weights, np.nan_to_num(links[:, rows]), 1)
        return self.outcome.from_link(total)

    def stages(self, links: np.ndarray, names: list[str]) -> dict[str, Answers]:
        """The "final" answers, and those of each layer "alone" and "without" it."""
        found = {"final": self.answers(links)}
        for name, is_it in zip(names, np.eye(len(names), dtype=bool), strict=True):
            found |= {
                f"{name} alone": self.answers(links, is_it),
                f"without {name}": self.answers(links, ~is_it),
            }
        return found


@storable
class LayerEnsemble(TableEstimator):
    """Fits a copy of the workflow `each` on every layer, and weighs the layers by their held-out answers."""

    workflows_: list[Workflow]
    evidence_: LayerEvidence
    class_weight_: ClassWeight
    can_lack_layers = True

    def __init__(self, each: Workflow, random_state: Seed = None) -> None:
        self.each = each
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.each)

    def _by_layer(self, table: Table) -> list[tuple[np.ndarray, Table]]:
        """For each layer, the rows that have it, and those rows in its columns."""
        parts = (table.layer(number) for number in range(len(table.schema.layers)))
        return [(rows := np.flatnonzero(~part.are_blank()), part.take(rows)) for part in parts]

    def fit(
        self, X: Data, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        table = self._learn_table(as_rows(X, y, groups, sample_weight))
        outcome, target = outcome_suiting([self.each]).parse(y, len(table))
        self.workflows_, links, self._strata = [], [], outcome.strata(target)
        for name, (rows, own) in zip(self.names, self._by_layer(table), strict=True):
            if len(rows) < 3:
                raise SiftvoteError(
                    f"The layer {name!r} has only {count(len(rows), 'sample')} to learn from."
                )
            samples = Samples(own, outcome, target[rows])
            fitted = clone(self.each).fit_learner(samples, prior_only=_has_one_class(samples))
            self.workflows_.append(fitted)
            held_out = fitted.held_out_answers(samples)
            link = outcome.link(held_out.answers)
            links.append(np.full((len(table), link.shape[1]), np.nan))
            links[-1][rows[held_out.rows]] = np.nan if fitted.learner_ is None else link
        if not self._learnt:
            raise SiftvoteError("No layer has two samples or subjects of each of two classes. Add more.")
        weights, self._units = table.weights, table.roles.unit
        self.class_weight_ = first_said(self._learnt[0], lambda part: part.class_weighting())
        if self.class_weight_ is not None:
            weights = with_class_weights(weights, self.class_weight_, outcome.classes, target)
        self.evidence_ = LayerEvidence(outcome, np.array(links), target, weights)
        return self

    @property
    def names(self) -> list[str]:
        return [layer.name for layer in self.schema_.layers]

    @property
    def _learnt(self) -> list[Workflow]:
        return [one for one in self.workflows_ if one.learner_ is not None]

    @property
    def classes_(self) -> np.ndarray:
        return self.evidence_.outcome.classes

    @property
    def weights_(self) -> np.ndarray:
        return self.evidence_.combination(np.ones(len(self.names), dtype=bool))[1]

    def _links(self, table: Table, ask: Any) -> np.ndarray:
        """`ask(number, rows, their table)` gives one layer's answers."""
        links = np.full((len(self.names), len(table), self.evidence_.links.shape[2]), np.nan)
        for number, (rows, own) in enumerate(self._by_layer(table)):
            if len(rows) and self.workflows_[number].learner_ is not None:
                links[number, rows] = self.evidence_.outcome.link(ask(number, rows, own))
        return links

    def stages(self, X: Data, *, ranks_only: bool = False) -> dict[str, Answers]:
        outcome = self.evidence_.outcome
        links = self._links(
            self._read_table(X), lambda k, _, own: outcome.ask(self.workflows_[k], own, ranks_only=True)
        )
        return (
            {"final": self.evidence_.answers(links)}
            if ranks_only
            else self.evidence_.stages(links, self.names)
        )

    def predict(self, X: Data) -> np.ndarray:
        return self.evidence_.outcome.decode(self.stages(X, ranks_only=True)["final"].predicted)

    @available_if(lambda self: hasattr(self.each, "predict_proba"))
    def predict_proba(self, X: Data) -> np.ndarray:
        return self.stages(X, ranks_only=True)["final"].probabilities

    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        return type(self.each.learner).score(self, X, y, sample_weight)

    @property
    def has_held_out(self) -> bool:
        return as_part(self.each.learner).has_held_out and all(
            as_part(one).looks_across_rows for one in self.each.before
        )

    def held_out(self) -> HeldOut:
        """The layers' own held-out answers, under weights that were learnt without each row's subject."""
        evidence, seed = self.evidence_, root_seed(self.random_state)
        splits = Resampler(self._strata, self._units).splits(DEFAULT_FOLDS, stream(seed))
        found = [evidence.take(train).stages(evidence.links[:, test], self.names) for train, test in splits]
        order = np.concatenate([test for _, test in splits]).argsort()
        stages = {name: Answers.joined([one[name] for one in found]).take(order) for name in found[0]}
        own = [as_part(one.learner_).held_out() for one in self._learnt]
        seconds = np.concatenate([one.seconds for one in own])
        return HeldOut(np.arange(len(order)), stages.pop("final"), own[0].method, seconds, stages=stages)

    def tuning_answers(self) -> Answers | None:
        has_own = as_part(self._learnt[0].learner_).tuning_answers() is not None
        return self.evidence_.answers(self.evidence_.links) if has_own else None

    def held_out_models(self, rows: Rows) -> HeldOutModels | None:
        parts, outcome = self._by_layer(self._read_table(rows)), self.evidence_.outcome
        learners = [one.learner_ for one in self.workflows_]
        models: list[Any] = [
            as_part(one).held_out_models(own) for one, (_, own) in zip(learners, parts, strict=True)
        ]
        if None in models:
            return None

        def answer(table: Table, places: np.ndarray) -> Answers:
            def ask(k: int, rows: np.ndarray, own: Table) -> Answers:
                among = np.searchsorted(parts[k][0], places[rows]).clip(max=len(parts[k][0]) - 1)
                return outcome.adopt(learners[k], models[k].answer(own, among))

            return self.evidence_.answers(self._links(table, ask))

        return HeldOutModels(answer, [parts[0][0][fold] for fold in models[0].folds])

    def stand_in(self, rows: Rows, *, unasked: bool = False) -> StandIn | None:
        """That of the layers side by side, if none is lacking, which could tell the target."""
        is_whole = isinstance(rows, Table) and rows.has_layers().all()
        return self.each.stand_in(rows, unasked=unasked) if is_whole else None

    def lighter(self, share: float) -> dict[str, Any]:
        return {"each": self._learnt[0].lighter_clone(share)}

    def at_one_site(self) -> Self:
        twin = copy(self)
        twin.workflows_ = [one.at_one_site() for one in self.workflows_]
        return twin

    def class_weighting(self) -> ClassWeight:
        return self.class_weight_

    def check_new(self, rows: Rows, *, force: bool = False) -> None:
        table, evidence = self._read_table(rows), self.evidence_
        for fitted, (present, own) in zip(self.workflows_, self._by_layer(table), strict=True):
            if len(present):
                fitted.check_new(own, force=force)
        samples = Samples(Rows(evidence.target), evidence.outcome, evidence.target)
        measure = metric_named(evidence.outcome.ranking_metric)

        def score(is_used: np.ndarray | bool) -> str:
            answers = evidence.answers(evidence.links, is_used)
            return measure.format(
                measure.of(evidence.outcome.predictions_type.of(samples, np.arange(len(samples)), answers))
            )

        for pattern, n_rows in zip(*np.unique(table.has_layers(), axis=0, return_counts=True), strict=True):
            if absent := listing(np.array(self.names)[~pattern]):
                warn(
                    f"{count(n_rows, 'sample')} of {len(table):,} had no {absent}. In training, that took "
                    f"the held-out {measure.title} from {score(True)} to {score(pattern)}."
                )

    def kept_columns(self) -> np.ndarray:
        return np.concatenate(
            [one.schema_.names[used_columns(one, one.schema_.names)] for one in self.workflows_]
        )

    def describe(self) -> str:
        weights = ", ".join(
            f"{name} {weight:.2f}" for name, weight in zip(self.names, self.weights_, strict=True)
        )
        each = (
            f"For {name}: {model_sentences(one) if one in self._learnt else 'No model was fitted.'}"
            for name, one in zip(self.names, self.workflows_, strict=True)
        )
        return (
            f"one model for each of {len(self.names)} layers, whose scores were added with weights learnt "
            f"from their held-out values in the training set ({weights}). {' '.join(each)}"
        ).removesuffix(".")
