"""A study: the data, read once, and every command as a method."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from siftvote.analysis import fitting
from siftvote.analysis.building import workflows
from siftvote.analysis.data import paths_among, read_test_set, to_learn_from
from siftvote.analysis.job import Job, call_text
from siftvote.analysis.locked import evaluate_model
from siftvote.analysis.prediction import Model
from siftvote.analysis.sources import read
from siftvote.core.errors import SiftvoteError
from siftvote.core.options import options_among
from siftvote.io.dataset import Dataset
from siftvote.io.layers import Layers
from siftvote.io.names import Source, comma_list
from siftvote.recipes.registry import RECIPES, recipes_for
from siftvote.report.run import Run
from siftvote.report.views.data import Inspection


class Study:
    """Labelled samples with their design. Each method is the command of that name, and returns a `Run`.

    Parameters
    ----------
    data : path or data frame, or a dict of them
        A table, an instrument's export, or a folder of images or spectra. Several, such as
        `{"rna": frame, "lipids": "lipids.xlsx"}`, are layers of the same samples.
    target : str, optional
        The class column, in the table or in the sample sheet.
    labels : path or data frame, optional
        A sample sheet, joined by the samples' names.
    groups : str, optional
        The column of subjects, or a regular expression on ids. Plainly named subjects are found unasked.
    batch : str, optional
        The column of plates, sites or cohorts.
    covariates : list of str, optional
        Columns such as age and sex.
    positive : optional
        The class of interest.
    **options
        The commands' other flags for reading, with underscores, such as `drop`, `classes` or `no_groups`.

    Attributes
    ----------
    data : Dataset
        The samples as they were read, with the reader's `notes` and `warnings`.
    command : str or None
        If set, what reports record in place of the Python call.

    Notes
    -----
    Every method but `inspect` takes the command's remaining flags as keywords:

    - `seed`, `folds`, `repeats` and `metric`, which say how to measure;
    - `out`, `overwrite` and `figures`, to write the folder at once and be able to resume;
    - `specificity`, `sensitivity`, `cost` and `prevalence`, which say how to make the calls;
    - `jobs` and `cluster`, which say where to compute;
    - the options of `Preparation`, such as `log=True`, and of the recipe, such as `members=30`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> study = Study(load_wine(as_frame=True).frame, target="target")
    >>> study.evaluate("pls-da", folds=5).summary["accuracy"] > 0.9
    True
    """

    def __init__(
        self,
        data: Source | Layers,
        target: str | None = None,
        *,
        labels: Source | None = None,
        groups: str | None = None,
        batch: str | None = None,
        covariates: str | Sequence[str] | None = None,
        positive: object = None,
        **options: Any,
    ) -> None:
        for name in sorted(options.keys() & options_among("Preparation", "Run", "recipe", "metric").keys()):
            raise SiftvoteError(f"{name} is not about reading the data. Give it to a method, such as fit.")
        named = {
            "target": target,
            "labels": labels,
            "groups": groups,
            "batch": batch,
            "covariates": covariates,
        }
        self.source, self.positive = data, positive
        self.options = {name: value for name, value in (named | options).items() if value is not None}
        self.command: str | None = None
        self.data: Dataset = read(data, **self.options)

    def __repr__(self) -> str:
        return call_text("Study", self.source, **self.options, positive=self.positive)

    @cached_property
    def _cases(self) -> Dataset:
        return to_learn_from(self.data, self.positive)

    @contextmanager
    def _job(self, name: str, options: dict[str, Any], **own: Any) -> Iterator[Job]:
        command = self.command or f"{self!r}.{call_text(name, **own, **options)}"
        job = Job(command, self._cases, self.positive, options)
        inputs = (self.source, self.options.get("labels"), own.get("test"))
        with job.running(paths_among(*inputs)):
            yield job

    def fit(
        self,
        recipe: str | None = None,
        *,
        permutations: int | None = None,
        test: Source | None = None,
        **options: Any,
    ) -> Run:
        """Measure a recipe on held-out samples, and fit it on all of them.

        Parameters
        ----------
        recipe : str, optional
            By default "svm-ensemble" for a table and "ada-adasvm" for images.
        permutations : int, optional
            The shuffles of a permutation test. By default there are 99 where they are cheap; 0 is none.
        test : path or data frame, optional
            A separate test set, on which the fitted model is then scored.
        **options
            See the class's notes.
        """
        with self._job("fit", options, recipe=recipe, permutations=permutations, test=test) as job:
            new = None if test is None else read_test_set(test, job.data, job.corrections, self.options)
            job.fitted = model = job.workflow(recipe)
            evaluations = [fitting.fit_and_evaluate(job, model)]
            if new is not None:
                evaluations.insert(0, fitting.evaluate_on(job, model, new, is_fitted=True))
            job.report(model, *evaluations)
            if permutations:
                job.results.append(fitting.permuted(job, model, permutations))
            elif permutations is None and new is None:
                job.results.append(fitting.quickly_permuted(job, model))
            fitting.predict_unlabelled(job, model)
        return job.run

    def evaluate(
        self,
        recipe: str | None = None,
        *,
        test: Source | None = None,
        model: Model | None = None,
        **options: Any,
    ) -> Run:
        """Measure a recipe on samples and subjects that it has not seen.

        Parameters
        ----------
        recipe : str, optional
            As in `fit`.
        test : path or data frame, optional
            A separate test set, in place of folds.
        model : estimator or path, optional
            A saved model, to be scored on the study's samples in place of a recipe. See `evaluate_model`.
        **options
            See the class's notes.
        """
        if model is not None:
            given = self.options | options | {"recipe": recipe, "test": test, "positive": self.positive}
            return evaluate_model(model, self.source, command=self.command, **given)
        with self._job("evaluate", options, recipe=recipe, test=test) as job:
            workflow = job.workflow(recipe)
            if test is None:
                job.report(workflow, job.cross_validate(workflow))
            elif not job.has_usual_folds:
                raise SiftvoteError(
                    "`test` takes the place of cross-validation. Leave out `folds` and `repeats`."
                )
            else:
                new = read_test_set(test, job.data, job.corrections, self.options)
                job.report(workflow, fitting.evaluate_on(job, workflow, new, is_fitted=False))
        return job.run

    def permute(
        self, recipe: str | None = None, *, permutations: int = 99, early_stop: bool = True, **options: Any
    ) -> Run:
        """Test whether a recipe's held-out score could be chance.

        Parameters
        ----------
        recipe : str, optional
            As in `fit`.
        permutations : int, default=99
            The number of shuffles.
        early_stop : bool, default=True
            Whether to stop once the result cannot be significant.
        **options
            See the class's notes.
        """
        with self._job(
            "permute", options, recipe=recipe, permutations=permutations, early_stop=early_stop
        ) as job:
            for name in job.asked if job.metric != "cost" else ():
                raise SiftvoteError(f"`{name}` has no part in a permutation test of scores. Leave it out.")
            job.results.append(fitting.permuted(job, job.workflow(recipe), permutations, early_stop))
        return job.run

    def select(self, *, resamples: int = 30, **options: Any) -> Run:
        """Choose and fit a short panel, and show how good it is, how stable, and how few features will do.

        Parameters
        ----------
        resamples : int, default=30
            The resamples over which choices are counted.
        **options
            Those of `Panel`, such as `max_features`, `include`, `avoid` and `select` (a selector's name),
            and those in the class's notes.
        """
        with self._job("select", options, resamples=resamples) as job:
            fitting.select(job, resamples)
        return job.run

    def compare(
        self, recipes: str | Sequence[str] | None = None, *, baselines: bool = True, **options: Any
    ) -> Run:
        """Compare recipes on the same folds, and correct the winner's score for having been picked.

        Parameters
        ----------
        recipes : list of str, optional
            By default "svm-ensemble", "ga-boost" and "chaid" for a table.
        baselines : bool, default=True
            Whether to add the baselines that a reviewer asks for.
        **options
            See the class's notes. Each goes to the recipes that take it.
        """
        from siftvote.recipes.comparison import compare_on

        with self._job("compare", options, recipes=recipes, baselines=baselines) as job:
            kind, is_table = job.outcome.kind, len(job.samples.rows.shape) == 2
            if job.asked.keys() == {"prevalence"}:
                raise SiftvoteError("`prevalence` alone changes no call, and so no comparison. Leave it out.")
            names = comma_list(recipes, RECIPES.__contains__)
            names = names or (recipes_for(kind, "usually") if is_table else [job.default_recipe])
            models = workflows(job, list(dict.fromkeys(names + recipes_for(kind, "baseline") * baselines)))
            metric = job.metric or ("cost" if "cost" in job.asked else job.outcome.comparing_metric)
            job.results.append(compare_on(models, job.samples, job.splits, metric, job.seed))
        return job.run

    def inspect(self) -> Run:
        """Show how the data were understood."""
        return Run(self.command or f"{self!r}.inspect()", 0, None, self.data, Inspection(self.data))
