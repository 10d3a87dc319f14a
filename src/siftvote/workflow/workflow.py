"""The workflow: reading, corrections, steps, a learner, after-steps and checks, in that order."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from siftvote.core.errors import SiftvoteError
from siftvote.core.seeds import Seed, root_seed
from siftvote.core.storable import storable
from siftvote.data.rows import Data, Rows, as_rows, plain_values
from siftvote.data.table import Table, as_table
from siftvote.design.corrections import Correction
from siftvote.estimators.answers import Answers, StandIn
from siftvote.estimators.base import TableEstimator, TableTransformer
from siftvote.estimators.nesting import fit_nested, transform_nested
from siftvote.estimators.parts import (
    DecisionRule,
    Part,
    as_part,
    describe,
    first_said,
    last_choice,
    lighter_clone,
)
from siftvote.io.dataset import Reading
from siftvote.validation.after import AfterStep, Check, Evidence, learn_in_turn, stages_after
from siftvote.validation.folds import run_folds
from siftvote.validation.outcome import Outcome, outcome_suiting, outcome_type
from siftvote.validation.own import own_evaluation
from siftvote.validation.predictions import Predictions
from siftvote.validation.samples import Samples
from siftvote.validation.splits import enough_of, inner_splits

INNER_FOLDS = 5


@storable
class Workflow(TableEstimator):
    """What a `Study` fits, validates and saves. Its parts come one after another, and none holds another.

    If there is nothing but the learner, that one's attributes and methods are the workflow's too.

    Parameters
    ----------
    learner : estimator
        What learns from the prepared rows.
    before : list of transformers, default=()
        The steps, such as batch adjustment, preparation and selection. They see the features alone.
    after : list, default=()
        The after-steps, such as joining the covariates and setting a threshold.
    reading : Reading, optional
        How the training data were read. New files and frames are read in the same way.
    corrections : list, default=()
        What needs no target and no other subject, such as correcting drift. It is done as files are read.
    n_folds : int, default=5
        The inner folds whose held-out answers the after-steps share, unless the learner has its own.
    random_state : int, optional
        The seed of those folds.

    Attributes
    ----------
    before_, learner_, after_ : fitted parts
        `learner_` is None if there is no feature, but only covariates, or if a layer has nothing to teach.
    checks_ : list
        What a `Study` adds, by which `predict` says how sure it is and which rows are unfamiliar.
    outcome_ : Outcome
        What is predicted.

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = Workflow(sv.SVM(), [sv.Preparation(), sv.TopColumns(5)])
    >>> model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    outcome_: Outcome
    before_: list[BaseEstimator]
    learner_: BaseEstimator | None
    after_: list[AfterStep]
    checks_: list[Check]
    #: The answer for a row that is wholly blank. Models of formats 1 and 2 have none.
    prior_: np.ndarray | None = None
    #: The same, from the training rows that were blank in the needed columns, if many were.
    blank_prior_: np.ndarray | None = None
    step_attributes = ("before_", "learner_", "after_", "checks_")

    def __init__(
        self,
        learner: BaseEstimator,
        before: Sequence[BaseEstimator] = (),
        after: Sequence[AfterStep] = (),
        *,
        reading: Reading | None = None,
        corrections: Sequence[Correction] = (),
        n_folds: int = INNER_FOLDS,
        random_state: Seed = None,
    ) -> None:
        self.learner = learner
        self.before = before
        self.after = after
        self.reading = reading
        self.corrections = corrections
        self.n_folds = n_folds
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.learner)

    def __sklearn_is_fitted__(self) -> bool:
        return "outcome_" in vars(self)

    def __sklearn_clone__(self) -> Self:
        """A reading can hold a million names, and is never changed, so clones share it."""
        shared = self.get_params(deep=False)
        return type(self)(
            **shared | {"learner": clone(self.learner), "before": list(map(clone, self.before))}
        )

    def __getattr__(self, name: str) -> Any:
        state = vars(self)
        if name.startswith("_") or state.get("learner_") is None or state["before_"] or state["after_"]:
            raise AttributeError(f"The workflow has no attribute {name!r}. Its fitted learner is `learner_`.")
        learner = state["learner_"]
        return getattr(
            learner.reading_as(self.reading) if isinstance(learner, TableEstimator) else learner, name
        )

    def fit(
        self, X: Data, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from the rows `X` and their target `y`. `groups` and `sample_weight` reach every part."""
        rows, reading = as_rows(X, y, groups, sample_weight), self.reading
        kind = outcome_type(reading.outcome) if reading else outcome_suiting([self.learner])
        if len(rows.shape) == 2 and not isinstance(rows, Table):
            rows = reading.with_roles(as_table(rows)) if reading else as_table(rows)
        samples = Samples(rows, *kind.parse(y, len(rows), reading))
        self.fit_learner(samples)
        return self.fit_after(samples, self.held_out_answers(samples)) if self.after else self

    def fit_learner(self, samples: Samples, *, prior_only: bool = False) -> Self:
        """The first half of `fit`: the steps and the learner, or with `prior_only` neither."""
        rows, y = samples.rows, samples.y
        self.outcome_, self.prior_ = samples.outcome, samples.prior()
        self.before_, self.learner_, self.after_, self.checks_ = [], None, [], []
        if isinstance(rows, Table):
            self.schema_ = rows.schema
            if prior_only or (rows.schema.is_covariate.all() and any(not s.only_decides for s in self.after)):
                return self  # There is nothing to learn but what an after-step makes of the covariates.
            features = rows.features if self.before or not self._hands_on_covariates else rows
            for step in map(clone, self.before if features.shape[1] else ()):
                features = _fit_transform(step, features, y)
                self.before_.append(step)
            rows = self._for_learner(rows, features)
        self.learner_ = fit_nested(clone(self.learner), rows, y)
        if isinstance(samples.rows, Table):
            self.blank_prior_ = samples.prior(self._like_blank_rows(samples.rows))
        return self

    def fit_after(self, samples: Samples, held_out: Predictions) -> Self:
        """The second half of `fit`, from the learner's `held_out` answers for the same samples."""
        self.after_ = []
        self.after_ = learn_in_turn(self.after, self.evidence(samples, held_out))
        return self

    def fit_checks(
        self, samples: Samples, held_out: Predictions, positive: object, others: list[Check]
    ) -> Self:
        """Keep the outcome's own checks, which learn from the final `held_out` answers, and `others`."""
        evidence = replace(self.evidence(samples, held_out, positive), checks=others)
        self.checks_ = [*self.outcome_.checks(evidence), *others]
        return self

    @classmethod
    def of_fitted(cls, learner: BaseEstimator, reading: Reading) -> "Workflow":
        """An estimator that no study fitted, with a way to read files for it."""
        found = cls(learner, reading=reading)
        found.outcome_, found.learner_ = outcome_suiting([learner]).of_fitted(learner), learner
        found.before_, found.after_, found.checks_ = [], [], []
        if "schema_" in vars(learner):
            found.schema_ = learner.schema_
        return found

    def evidence(self, samples: Samples, held_out: Predictions, positive: object = None) -> Evidence:
        weighting = first_said(self.learner_, lambda part: part.class_weighting())
        return Evidence(samples, held_out, partial(self.outcome_.ask, self), weighting, self.after_, positive)

    def judges_itself(self, samples: Samples) -> bool:
        """Whether the learner's own held-out answers will do: there is no step and no batch."""
        has_own = self.learner_ is not None and as_part(self.learner_).has_held_out
        return has_own and not self.before and samples.splitter().batches is None

    def held_out_answers(self, samples: Samples) -> Predictions:
        """The fitted learner's, for its training samples: its own, or else those of inner folds."""
        outcome, seed = self.outcome_, root_seed(self.random_state)
        answers = as_part(self.learner_).tuning_answers()
        if self.learner_ is None:
            answers = outcome.uninformed(samples.prior(), len(samples))
        if answers is not None and len(answers.predicted) == len(samples):
            return outcome.predictions_type.of(samples, np.arange(len(samples)), answers)
        if self.judges_itself(samples):
            return own_evaluation(self.learner_, samples).held_out
        splits = enough_of(inner_splits(samples, self.n_folds, seed), samples)
        alike = self.lighter_clone(1 / len(splits), settled=True).set_params(after=())
        try:
            return run_folds(alike, samples, splits, seed, n_jobs=-1).held_out
        except SiftvoteError:  # All rows could be fitted, so a class had no subject to spare.
            if not as_part(self.learner_).has_held_out:
                raise
            return own_evaluation(self.learner_, samples).held_out

    def lighter_clone(self, share: float, *, settled: bool = False) -> Self:
        """An unfitted copy that takes about `share` of this fit's time. See `parts.lighter_clone`."""
        if vars(self).get("learner_") is None:
            return clone(self)
        *before, learner = (
            lighter_clone(one, share, settled=settled) for one in [*self.before_, self.learner_]
        )
        return clone(self).set_params(learner=learner, before=before)

    def at_one_site(self) -> Self:
        twin = copy(self)
        twin.before_ = [step for step in self.before_ if not as_part(step).looks_across_rows]
        twin.learner_ = self.learner_.at_one_site() if isinstance(self.learner_, Part) else self.learner_
        return twin

    def without_decision(self) -> Self:
        """An unfitted copy that stops at the scores."""
        return clone(self).set_params(after=[step for step in self.after if not step.only_decides])

    @property
    def _hands_on_covariates(self) -> bool:
        return as_part(self.learner).takes_covariates

    def _for_learner(self, table: Table, features: Table) -> Table:
        if not (self._hands_on_covariates and table.schema.covariates):
            return features
        return features.beside(table.covariates) if self.before_ else table

    def rows_of(self, X: Data) -> Any:
        """New samples as the workflow's first part takes them."""
        check_is_fitted(self)
        if "schema_" not in vars(self):
            return X
        if isinstance(X, Rows) or self.reading is None:
            return self._read_table(X)
        table, frame = self._read_table(X), plain_values(X)
        for correction in self.corrections:
            table = correction.apply_to_rows(table)
        has_batches = isinstance(frame, pd.DataFrame) and self.reading.batch in frame
        return table.with_roles(batch=frame[self.reading.batch].to_numpy()) if has_batches else table

    def learner_rows(self, rows: Any, n_done: int = 0) -> Any:
        """From `rows_of` to what the learner takes, through the steps after the first `n_done`."""
        if not isinstance(rows, Table):
            return rows
        features = rows.features if self.before_ or not self._hands_on_covariates else rows
        for step in self.before_[n_done:]:
            features = transform_nested(step, features)
        return self._for_learner(rows, features)

    def stages(self, X: Data, *, ranks_only: bool = False, n_done: int = 0) -> dict[str, Answers]:
        rows, outcome, learner = self.rows_of(X), self.outcome_, as_part(self.learner_)
        if self.learner_ is None:
            return stages_after(self.after_, outcome.uninformed(np.asarray(self.prior_), len(rows)), rows)
        found = outcome.ask_stages(self.learner_, self.learner_rows(rows, n_done), ranks_only=ranks_only)
        answers = found["final"]
        if self.prior_ is not None and isinstance(rows, Table) and not learner.learns_from_blanks:
            is_blank = rows.are_blank(but_for_covariates=not self._hands_on_covariates)
            prior = self.prior_ if self.blank_prior_ is None else self.blank_prior_
            answers = answers.with_rows(is_blank, outcome.uninformed(prior, is_blank.sum()))
        return found | stages_after(self.after_, answers, rows)

    def row_by_row(self, X: Data) -> tuple[Table, Callable[[Table], Answers]]:
        """The rows after the steps that look across rows, and what then gives any row's scores by itself."""
        table, n_done = self.rows_of(X), sum(as_part(step).looks_across_rows for step in self.before_)
        values, features = table.values.copy(), table.features
        for step in self.before_[:n_done]:
            features = transform_nested(step, features)
        values[:, ~table.schema.is_covariate] = features.values

        def scores(rows: Table) -> Answers:
            found = self.stages(rows, ranks_only=True, n_done=n_done)
            return found.get("scores", found["final"])

        return table.with_values(values), scores

    def predict(self, X: Data) -> np.ndarray:
        """Each row's class, number or risk."""
        answers = self.stages(X)["final"]
        return self.outcome_.decode(answers.predicted)

    @available_if(lambda self: hasattr(self.learner, "predict_proba"))
    def predict_proba(self, X: Data) -> np.ndarray:
        """Each row's probability of each of `classes_`."""
        return self.stages(X, ranks_only=True)["final"].probabilities

    def score(self, X: Data, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The learner's usual score, such as accuracy or R², of the workflow's predictions."""
        return type(self.learner).score(self, X, y, sample_weight)

    @property
    def classes_(self) -> np.ndarray:
        if not len(classes := self.outcome_.classes):
            raise AttributeError("The target is no class.")
        return classes

    @property
    def rule_(self) -> DecisionRule | None:
        """The threshold or costs by which calls are made, if there are any."""
        return first_said(self, lambda part: part.decision_rule())

    def check_new(self, rows: Rows, *, force: bool = False) -> None:
        if "schema_" in vars(self) and self.learner_ is not None:
            features = self.rows_of(rows).features
            for part in self.before_ or [self.learner_]:
                as_part(part).check_new(features, force=force)

    @property
    def new_reading(self) -> Reading:
        """How to read new samples, which need no more columns than the learner does."""
        reading, needed = self.reading or Reading(), self.needed_columns()
        return reading if needed is None else reading.select(needed)

    def own_reading(self) -> Reading | None:
        return self.reading and self.new_reading

    def needed_columns(self) -> np.ndarray | None:
        """A step that looks across rows works column by column. Any other may need every column."""
        learner, steps = as_part(vars(self).get("learner_")), vars(self).get("before_", ())
        return learner.needed_columns() if all(as_part(step).looks_across_rows for step in steps) else None

    def kept_columns(self) -> np.ndarray | None:
        own = list(last_choice(self.learner_))
        if not (chosen := own or next(filter(None, map(last_choice, reversed(self.before_))), list[str]())):
            return None
        beside = [] if own and self._hands_on_covariates else self.schema_.covariate_names
        return np.array([*chosen, *beside], dtype=object)

    def stand_in(self, rows: Rows, *, unasked: bool = False) -> StandIn | None:
        """The learner's, which allows for batches by itself."""
        is_alone = all(as_part(step).looks_across_rows for step in self.before)
        return as_part(self.learner).stand_in(rows, unasked=unasked) if is_alone else None

    def extra_columns(self, rows: Rows) -> dict[str, np.ndarray]:
        learner = as_part(self.learner_)
        has_none = type(learner).extra_columns is Part.extra_columns
        return {} if has_none else learner.extra_columns(self.learner_rows(self.rows_of(rows)))

    def describe(self) -> str:
        sources = filter(None, (as_part(step).describe() for step in reversed(self.before_)))
        words = self.learner_ and ", on features from ".join([describe(self.learner_), *sources])
        for step in self.after_:
            words = step.describe_after(words)
        return str(words)


def _fit_transform(step: BaseEstimator, table: Table, y: np.ndarray) -> Table:
    if isinstance(step, TableTransformer):
        return step.fit_transform_table(table, y)
    return transform_nested(fit_nested(step, table, y), table)
