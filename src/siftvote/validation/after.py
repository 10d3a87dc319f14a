"""What follows a learner in a workflow: after-steps, which change its answers, and checks, which add to them.

Both learn from held-out answers, and all those of one workflow share one set of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from siftvote.core.labels import ClassWeight
from siftvote.data.rows import Rows
from siftvote.estimators.answers import Answers
from siftvote.estimators.parts import Part
from siftvote.validation.outcome import Asked
from siftvote.validation.predictions import Predictions
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples


@dataclass(eq=False)
class Evidence:
    """What there is to learn from.

    Attributes
    ----------
    samples : the training rows.
    held_out : the answers so far for those rows, each from a learner that had not seen its row.
    ask : the fitted model so far, unless that has seen rows whose answers are not among `held_out`.
    class_weight : how the learner weighed the classes.
    after : the fitted after-steps so far.
    positive : the class of interest, if one was named.
    checks : those that suit any outcome, once they are learnt.
    """

    samples: Samples
    held_out: Predictions
    ask: Callable[[Rows], Answers] | None = None
    class_weight: ClassWeight = None
    after: Sequence["AfterStep"] = ()
    positive: object = None
    checks: Sequence["Check"] = ()


class AfterStep(Part):
    """A subclass is a storable dataclass."""

    #: Whether it leaves the ranking of rows as it is, as a threshold does.
    only_decides: ClassVar[bool] = False
    #: The class that it takes for the one of interest.
    positive: object = None

    def learn(self, evidence: Evidence) -> "AfterStep":
        """The fitted step, which may be of another class."""
        raise NotImplementedError

    def apply(self, answers: Answers, rows: Rows) -> Answers:
        raise NotImplementedError

    def as_learner_options(self) -> dict[str, Any] | None:
        """Options with which a learner that has them does this step's work itself."""
        return None

    def describe_after(self, words: str | None) -> str | None:
        """The whole model as a noun phrase, from that for all before this step."""
        return words

    def as_reported(self, evaluation: Evaluation) -> Evaluation:
        """An evaluation of a workflow that has this step, as the user is to see it."""
        return evaluation


def stages_after(steps: Sequence[AfterStep], answers: Answers, rows: Rows) -> dict[str, Answers]:
    """The "final" answers, with those of the "learner" and the "scores" before any decision."""
    found = {"learner": answers} if steps else {}
    for step in steps:
        if step.only_decides:
            found.setdefault("scores", answers)
        answers = step.apply(answers, rows)
    return found | {"final": answers}


def learn_in_turn(steps: Sequence[AfterStep], evidence: Evidence) -> list[AfterStep]:
    """Each step learns from the held-out answers as the earlier ones leave them."""
    fitted: list[AfterStep] = []
    held_out, ask = evidence.held_out, evidence.ask

    def so_far(rows: Rows) -> Answers:
        return stages_after(fitted, ask(rows), rows)["final"]  # type: ignore[misc]

    for step in steps:
        if fitted:
            rows = evidence.samples.rows.take(held_out.rows)
            held_out = held_out.with_answers(fitted[-1].apply(held_out.answers, rows))
        fitted.append(step.learn(replace(evidence, held_out=held_out, ask=ask and so_far, after=fitted)))
    return fitted


class Check(Part):
    """Adds columns to the table of predictions, or changes them. A subclass is a storable dataclass."""

    #: The options of `predict` that it answers.
    serves: ClassVar[tuple[str, ...]] = ()

    def columns(self, rows: Rows, answers: Answers, asked: Asked) -> dict[str, np.ndarray]:
        """For the rows that are not rejected."""
        return {}

    def restated(self, answers: Answers, asked: Asked) -> Answers:
        """The answers as later checks, and the user, are to see them."""
        return answers

    def relearnt(self, evidence: Evidence) -> "Check":
        """For another site, where the errors are those of `evidence`."""
        return self
