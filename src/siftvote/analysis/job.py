"""What every method of a study does before and after its own work."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, cast

from sklearn.base import BaseEstimator

from siftvote.analysis.additions import all_additions
from siftvote.analysis.models import ModelOptions, default_recipe
from siftvote.core.cluster import connected
from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.parallel import long_run, one_blas_thread, thread_count
from siftvote.core.seeds import root_seed
from siftvote.estimators.parts import lighter_clone
from siftvote.io.dataset import Dataset
from siftvote.recipes.registry import entry_of
from siftvote.report.folder import JOURNAL, OutputFolder
from siftvote.report.run import Run
from siftvote.report.section import FIGURE_FORMATS
from siftvote.validation.batch_splits import ClassIsBatch
from siftvote.validation.evaluation import evaluate
from siftvote.validation.measures import METRICS
from siftvote.validation.results import Evaluation
from siftvote.validation.splits import DEFAULT_FOLDS, Folds

RUN_OPTIONS = ("recipe", "seed", "folds", "repeats", "metric", "out", "overwrite", "figures", "jobs")


def call_text(name: str, *values: object, **options: object) -> str:
    def shown(value: object) -> str:
        value = str(value) if isinstance(value, PathLike) else value
        return (
            repr(value)
            if isinstance(value, str | int | float | list | tuple | dict)
            else type(value).__name__
        )

    given = (f"{option}={shown(value)}" for option, value in options.items() if value is not None)
    return f"{name}({', '.join([*map(shown, values), *given])})"


class Job:
    """One call of a study: its data, and its options sorted by what they are for.

    `name` is the command's, and `results` gathers what the run will show. If it `is_locked`, a saved model
    is scored, and the data are the test set.
    """

    def __init__(
        self,
        name: str,
        command: str,
        data: Dataset,
        positive: object,
        options: dict[str, Any],
        is_locked: bool = False,
    ) -> None:
        self.name, self.command, self.data, self.positive = name, command, data, positive
        self.started = time.perf_counter()
        options = dict(options)
        self.seed = root_seed(options.pop("seed", 0))
        self.folds, self.repeats = options.pop("folds", None), options.pop("repeats", 1)
        self.metric, self.dialect = options.pop("metric", None), options.pop("dialect", None)
        self.out, self.overwrite = options.pop("out", None), options.pop("overwrite", False)
        self.figures = options.pop("figures", None)
        self.jobs, self.cluster = options.pop("jobs", -1), options.pop("cluster", None)
        check_choice("metric", self.metric, (*METRICS, "brier", None))
        check_choice("figure format", self.figures, (*FIGURE_FORMATS, None))
        if self.dialect is not None:
            from siftvote.learners.chaid.sql import dialect_name

            dialect_name(self.dialect)
        if self.figures and self.out is None:
            raise SiftvoteError("`figures` needs a folder to save them in. Add `out`.")
        self.additions = [
            addition(self, {option: options.pop(option) for option in addition.options if option in options})
            for addition in all_additions()
            if addition.suits_locked_models or not is_locked
        ]
        self.model_options = ModelOptions(options)
        self.recipe: str | None = None
        self.fitted: BaseEstimator | None = None
        #: Each recipe as it was before the additions wrapped it.
        self.unwrapped: dict[str | None, BaseEstimator] = {}
        #: The separate test set, once the model has been scored on one.
        self.test: Dataset | None = data if is_locked else None
        self.results: list[object] = []
        for addition in self.additions:
            self.data = addition.correct(self.data)
        self.rows = self.data.to_rows()

    def models(self, names: list[str]) -> dict[str, BaseEstimator]:
        """The recipes, unfitted, with all that the study adds around them."""
        entries, built = {name: entry_of(name) for name in names}, {}
        self.model_options.refuse_unused(names)
        for name, entry in entries.items():
            built[name] = self.unwrapped[name] = self.model_options.build(
                name, self.data, self.seed, self.metric, is_alone=len(names) == 1
            )
            for addition in self.additions:
                if addition.wraps(entry):
                    built[name] = addition.wrap(built[name])
        return built

    def model(self, name: str | None) -> BaseEstimator:
        self.recipe = default_recipe(self.data) if name is None else name
        return self.models([self.recipe])[self.recipe]

    @property
    def cv(self) -> Folds:
        return self.folds or DEFAULT_FOLDS

    @property
    def validating(self) -> dict[str, Any]:
        """The arguments that every validation function takes."""
        return {"X": self.rows, "y": self.data.y, "random_state": self.seed, "n_repeats": self.repeats}

    def cross_validate(self, model: BaseEstimator, *, importance: bool = False) -> Evaluation:
        return evaluate(model, **self.validating, cv=self.cv, importance=importance)

    def fold_model(self, model: BaseEstimator, n_folds: int) -> BaseEstimator:
        """A fitted model made so light that `n_folds` fits of it take about as long as it did.

        It stays as it is if the user chose the folds, or if no part of it can be lighter.
        """
        return model if self.folds or self.repeats > 1 else lighter_clone(model, 1 / n_folds)

    def report(self, model: BaseEstimator, evaluation: Evaluation) -> None:
        """Make an evaluation the headline, with what the additions make of it."""
        self.results.insert(0, evaluation)
        for addition in self.additions:
            self.results = [
                addition.revised(model, one) if isinstance(one, Evaluation) else one for one in self.results
            ]
        evaluation = cast(Evaluation, self.results[0])
        self.results += [
            result for addition in self.additions for result in addition.results(model, evaluation)
        ]

    @contextmanager
    def running(self, inputs: list[Path]) -> Iterator[None]:
        """The block does the work. Then `run` holds the results, which are written if there is `out`."""
        with ExitStack() as stack:
            folder = journal = None
            if self.out is not None:
                folder = stack.enter_context(OutputFolder(self.out, self.overwrite, inputs))
                journal = folder.path / JOURNAL
            if self.cluster:
                stack.enter_context(connected(self.cluster))
            stack.enter_context(one_blas_thread())
            stack.enter_context(long_run(max_threads=thread_count(self.jobs)))
            try:
                with long_run(journal=journal):
                    yield
            except ClassIsBatch as finding:  # The report says so, and shows the samples by class and batch.
                self.fitted = None
                self.results.append(finding)
            shown: dict[str, Any] = {"model": self.fitted, "positive": self.positive, "dialect": self.dialect}
            self.run = Run(self.command, self.seed, self.recipe, self.data, *self.results, **shown)
            self.run.summary["seconds"] = time.perf_counter() - self.started
            if folder and journal:
                self.run.write(folder, figures=self.figures)
                journal.unlink(missing_ok=True)
