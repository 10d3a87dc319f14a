"""What every method of a study does before and after its own work."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from siftvote.analysis import findings
from siftvote.analysis.building import RecipeOptions, workflows
from siftvote.analysis.correcting import with_corrections, with_idle_options_said
from siftvote.core.cluster import connected
from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.memory import times_that_fit
from siftvote.core.notices import listening, tell
from siftvote.core.options import options_among
from siftvote.core.parallel import long_run, one_blas_thread, thread_count
from siftvote.core.resampling import Split
from siftvote.core.seeds import root_seed
from siftvote.data.splitting import ClassIsBatch
from siftvote.design.findings import Uncorrected
from siftvote.io.dataset import Dataset
from siftvote.recipes.registry import Builder, builder_of, recipes_for
from siftvote.report.folder import JOURNAL, OutputFolder
from siftvote.report.run import Run
from siftvote.report.section import FIGURE_FORMATS
from siftvote.validation.after import AfterStep
from siftvote.validation.evaluation import as_test_set
from siftvote.validation.folds import run_folds
from siftvote.validation.outcome import Outcome
from siftvote.validation.results import Evaluation
from siftvote.validation.samples import Samples
from siftvote.validation.splits import DEFAULT_FOLDS, draw_splits
from siftvote.workflow.workflow import Workflow

# What one thread works with, beside the table itself.
_BYTES_A_CELL = 14


def call_text(name: str, *values: object, **options: object) -> str:
    def shown(value: object) -> str:
        if isinstance(value, dict):
            return f"{{{', '.join(f'{name!r}: {shown(one)}' for name, one in value.items())}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(shown, value))}]"
        value = str(value) if isinstance(value, PathLike) else value
        return repr(value) if isinstance(value, str | int | float | tuple) else type(value).__name__

    given = (f"{option}={shown(value)}" for option, value in options.items() if value is not None)
    return f"{name}({', '.join([*map(shown, values), *given])})"


class Job:
    """One call of a study: its samples, and its options sorted by what they are for.

    `results` gathers what the run will show. With a `locked` model, that is scored, and the data are the
    test set.
    """

    def __init__(
        self,
        command: str,
        data: Dataset,
        positive: object,
        options: dict[str, Any],
        locked: Workflow | None = None,
    ) -> None:
        self.command, self.positive, self.started = command, positive, time.perf_counter()
        given = {name: one for name, one in options.items() if one is not None or name == "class_weight"}
        take = given.pop
        self.seed = root_seed(take("seed", 0))
        self.folds = take("folds", None)
        self.repeats = take("repeats", 1)
        self.metric = take("metric", None)
        self.dialect = take("dialect", None)
        self.adjust = take("adjust", None)
        self.out = take("out", None)
        self.overwrite = take("overwrite", False)
        self.figures = take("figures", None)
        self.jobs, self.cluster = take("jobs", -1), take("cluster", None)
        #: The options that are for the outcome, such as a threshold.
        self.asked = {name: take(name) for name in options_among("Decision") if name in given}
        self.is_locked, self.results = locked is not None, list[object]()
        self.recipe: str | None = None
        self.fitted: Workflow | None = None
        #: The separate test set, once the model has been scored on one.
        self.test = data if self.is_locked else None
        #: The evaluation on the training samples, once there is one.
        self.measured: Evaluation | None = None
        if locked is None:
            paired = take("paired", False)
            self.data, self.corrections = with_corrections(data, take("max_rsd", None), paired)
            self.results += [Uncorrected(data), *self.corrections] if self.corrections else []
            self.recipe_options = RecipeOptions(given)
            self.data = with_idle_options_said(self.data, self.recipe_options.prepare)
            self.samples = Samples.of_dataset(self.data, paired=paired)
        else:
            self.data, self.corrections, self.recipe_options = data, [*locked.corrections], RecipeOptions({})
            self.results += self.corrections
            rows, outcome = data.to_rows(), locked.outcome_
            self.samples = (
                Samples(rows, outcome, np.empty(0)) if data.y is None else as_test_set(rows, data.y, outcome)
            )
        self._check_options()

    def _check_options(self) -> None:
        metrics = [one.name for one in self.outcome.measures if one.sign]
        check_choice("metric", self.metric, (*metrics, None))
        check_choice("figure format", self.figures, (*FIGURE_FORMATS, None))
        if self.dialect is not None:
            from siftvote.learners.chaid.sql import dialect_name

            dialect_name(self.dialect)
        if self.figures and self.out is None:
            raise SiftvoteError("`figures` needs a folder to save them in. Add `out`.")
        for name in (name for name in self.asked if name not in self.outcome.options):
            raise SiftvoteError(f"`{name}` does not apply to a {self.outcome.noun}. Leave it out.")

    @property
    def outcome(self) -> Outcome:
        return self.samples.outcome

    @cached_property
    def after_steps(self) -> list[AfterStep]:
        steps = self.outcome.after_steps(self.asked, self.positive)
        self.positive = next((step.positive for step in steps if step.positive is not None), self.positive)
        return steps

    def builder(self, name: str) -> Builder:
        return builder_of(name, self.outcome.kind)

    @property
    def default_recipe(self) -> str:
        return recipes_for(self.outcome.kind, "default" if len(self.samples.rows.shape) == 2 else "images")[0]

    def workflow(self, name: str | None) -> Workflow:
        self.recipe = self.default_recipe if name is None else name
        return workflows(self, [self.recipe])[self.recipe]

    @cached_property
    def splits(self) -> list[Split]:
        return draw_splits(self.samples, self.folds or DEFAULT_FOLDS, self.repeats, self.seed)

    @property
    def has_usual_folds(self) -> bool:
        return self.folds is None and self.repeats == 1

    def cross_validate(self, model: Workflow) -> Evaluation:
        self.measured = run_folds(model, self.samples, self.splits, self.seed, importance=True, n_jobs=-1)
        return self.measured

    def fold_model(self, model: Workflow, n_folds: int) -> Workflow:
        """A fitted model made so light that `n_folds` fits of it take about as long as it did.

        It stays as it is if the user chose the folds, or if no part of it can be lighter.
        """
        return model.lighter_clone(1 / n_folds) if self.has_usual_folds else model

    def _as_reported(self, model: Workflow, evaluation: Evaluation) -> Evaluation:
        # Balanced classes give up accuracy on purpose.
        if self.recipe_options.own.get("class_weight") == "balanced" and evaluation.held_out.costs is None:
            evaluation = replace(evaluation, leads_with="balanced_accuracy")
        for step in model.after:
            evaluation = step.as_reported(evaluation)
        return (
            replace(evaluation, leads_with=evaluation.metric(self.metric).name) if self.metric else evaluation
        )

    def report(self, model: Workflow, *evaluations: Evaluation) -> None:
        """Make the first evaluation the headline, and look into all that follows from it."""
        self.results[:0] = reported = [self._as_reported(model, one) for one in evaluations]
        looks = (*(() if self.is_locked else findings.OF_TRAINING), *findings.OF_ANY)
        self.results += [look(self, model, reported[0]) for look in looks]
        self.results += self.outcome.findings(model, self.samples, reported[0], self.asked, self.positive)

    @contextmanager
    def running(self, inputs: list[Path]) -> Iterator[None]:
        """The block does the work. Then `run` holds the results, which are written if there is `out`."""
        shape = self.samples.rows.shape
        n_cells = shape[0] * shape[1] * (len(shape) == 2)
        n_fit = times_that_fit(_BYTES_A_CELL * n_cells, f"Working on {shape[0]:,} x {shape[1]:,} cells")
        if n_fit < (n_threads := thread_count(self.jobs)):
            tell(f"There is memory for {n_fit} of the {n_threads} threads.")
        with ExitStack() as stack:
            folder = journal = None
            if self.out is not None:
                folder = stack.enter_context(OutputFolder(self.out, self.overwrite, inputs))
                journal = folder.path / JOURNAL
            if self.cluster:
                stack.enter_context(connected(self.cluster))
            stack.enter_context(one_blas_thread())
            stack.enter_context(long_run(max_threads=min(n_fit, n_threads)))
            try:
                with long_run(journal=journal), listening() as notices:
                    yield
            except ClassIsBatch as finding:  # The report says so, and shows the samples by class and batch.
                self.fitted = None
                self.results.append(finding)
            shown: dict[str, Any] = {"model": self.fitted, "positive": self.positive, "dialect": self.dialect}
            self.run = Run(
                self.command,
                self.seed,
                self.recipe,
                self.data,
                *self.results,
                *notices,
                test=self.test,
                **shown,
            )
            self.run.summary["seconds"] = time.perf_counter() - self.started
            if folder and journal:
                self.run.write(folder, figures=self.figures)
                journal.unlink(missing_ok=True)
