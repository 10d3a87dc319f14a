"""Everything that one command found."""

from __future__ import annotations

from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from sklearn.base import BaseEstimator

from siftvote import __version__
from siftvote.core.notices import Notice, as_flags, worded
from siftvote.core.text import as_json, plain, printable
from siftvote.design.corrections import Correction
from siftvote.estimators.parts import is_fitted, model_sentences, walk
from siftvote.io.dataset import Dataset
from siftvote.io.writing import write_csv, write_workbook
from siftvote.report.folder import MODEL, PAGE, SUMMARY, WORKBOOK, OutputFolder
from siftvote.report.page import render
from siftvote.report.section import Plot, Section
from siftvote.report.views import CHAPTERS, all_views
from siftvote.report.views.data import COHORTS, data_sentence
from siftvote.store.files import save
from siftvote.validation.permutation import PermutationResult
from siftvote.validation.results import Evaluation

T = TypeVar("T")
_SHEET_ROWS, _FIRST_ROWS, _CELL_LETTERS = 1_048_575, 1000, 32_767


class Run:
    """What a `Study` found: its summary, tables, plots and model. In a notebook it shows its report.

    Parameters
    ----------
    command : str
        The command or the call, for the record.
    seed : int
        The seed.
    recipe : str or None
        The recipe's name.
    data : Dataset
        The samples.
    *results
        Evaluations, permutation tests, comparisons and so on. The first evaluation is the headline.
    model : estimator, optional
        The model fitted on all samples.
    positive : optional
        The class of interest. By default, curves are drawn for the second of two classes.
    dialect : str, optional
        The database for which a tree's SQL is written.
    test : Dataset, optional
        The samples of a separate test set.

    Attributes
    ----------
    summary : dict
        The content of summary.json.
    tables : dict of DataFrame
        The CSV files, by name without ".csv".
    plots : dict
        The report's plots by name. Each shows itself in a notebook, and its `figure()` is matplotlib's.
    answer, cautions : list of str
        The report's opening sentences, and what to know before trusting them.
    methods : str
        Short paragraphs for a paper.

    Examples
    --------
    >>> import siftvote as sv
    >>> from sklearn.datasets import load_iris
    >>> run = sv.Study(load_iris(as_frame=True).frame, target="target").fit("chaid")
    >>> run.summary["accuracy"] > 0.8, run.tables["confusion_matrix"].shape
    (True, (3, 4))
    """

    def __init__(
        self,
        command: str,
        seed: int,
        recipe: str | None,
        data: Dataset,
        *results: object,
        model: BaseEstimator | None = None,
        positive: object = None,
        dialect: str | None = None,
        test: Dataset | None = None,
    ) -> None:
        self.command, self.seed, self.recipe, self.data = command, seed, recipe, data
        self.results = [result for result in results if result is not None]
        self.model = model if is_fitted(model) else None
        self.positive, self.dialect, self.test = positive, dialect, test

    def __getstate__(self) -> dict[str, Any]:
        """Sections hold closures, which cannot go to another process. They are made again there."""
        return {name: value for name, value in vars(self).items() if name != "chapters"}

    def result(self, kind: type[T]) -> T | None:
        """The first result of this class."""
        return next((result for result in self.results if isinstance(result, kind)), None)

    @property
    def evaluation(self) -> Evaluation | None:
        """The held-out predictions behind the headline."""
        return self.result(Evaluation)

    @property
    def cohorts(self) -> dict[str, Evaluation]:
        """The evaluations by name, if a model was both cross-validated and tested."""
        found = [result for result in reversed(self.results) if isinstance(result, Evaluation)]
        is_both = [one.is_test_set for one in found] == [False, True]
        return dict(zip(COHORTS, found, strict=True)) if is_both else {}

    @property
    def permutation(self) -> PermutationResult | None:
        return self.result(PermutationResult)

    @cached_property
    def chapters(self) -> dict[str, list[Section]]:
        """What the views make of each result, each part of the model and the data, by chapter."""
        is_moved = any(getattr(result, "is_of_other_rows", False) for result in self.results)
        chapters: dict[str, list[Section]] = {name: [] for name in CHAPTERS}
        for item in [self.data, *self.results, *(() if is_moved else walk(self.model))]:
            for view in all_views():
                if view.suits(item) and (section := view.show(item, self)):
                    chapters[view.chapter].append(section)
        return chapters

    @property
    def sections(self) -> list[Section]:
        return [section for chapter in self.chapters.values() for section in chapter]

    @property
    def answer(self) -> list[str]:
        return [printable(worded(line)) for section in self.sections for line in section.answer]

    @property
    def notices(self) -> list[Notice]:
        """Every warning and note, with the options that answer it."""
        warnings = (Notice(line, True) for one in reversed(self.sections) for line in one.cautions)
        notes = [*map(Notice, self.data.notes), *(one for one in self.results if isinstance(one, Notice))]
        return list(dict.fromkeys([*warnings, *notes]))

    @property
    def cautions(self) -> list[str]:
        return [printable(worded(notice.text)) for notice in self.notices if notice.is_warning]

    @property
    def methods(self) -> str:
        is_tested = self.evaluation is not None and self.evaluation.is_test_set
        role = "training data" if is_tested and self.evaluation and self.evaluation.build_seconds else "data"
        fitted = self.evaluation or self.permutation
        corrections = (one.describe() for one in self.results if isinstance(one, Correction))
        paragraphs = [
            [data_sentence(self.data, role), *corrections],
            [model_sentences(self.model) if self.model is not None else fitted.model_text if fitted else ""],
            *([line for one in chapter for line in one.methods] for chapter in self.chapters.values()),
            [f"The analysis used siftvote {__version__} with the random seed {self.seed}."],
        ]
        return "\n\n".join(filter(None, (printable(" ".join(filter(None, one))) for one in paragraphs)))

    @cached_property
    def summary(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            "siftvote": __version__,
            "command": self.command,
            "recipe": self.recipe,
            "seed": self.seed,
        }
        for section in reversed(self.sections):  # An earlier section has the last word.
            found |= section.summary
        found["warnings"] = [notice.text for notice in self.notices if notice.is_warning]
        for name in ("notes", "warnings"):  # The record is the same from every front end.
            found[name] = [worded(line, as_flags) for line in found.get(name, ())]
        return plain(found)

    @cached_property
    def files(self) -> dict[str, pd.DataFrame | str]:
        """The tables and texts that `write` saves, by file name."""
        made = {
            name: content for section in reversed(self.sections) for name, content in section.files.items()
        }
        files = {name: content() if callable(content) else content for name, content in sorted(made.items())}
        annotate = self.data.reading.annotate
        return {name: annotate(one) if isinstance(one, pd.DataFrame) else one for name, one in files.items()}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            name.removesuffix(".csv"): one for name, one in self.files.items() if not isinstance(one, str)
        }

    @property
    def plots(self) -> dict[str, Plot]:
        return {plot.name: plot for section in self.sections for plot in section.plots}

    def __repr__(self) -> str:
        """What the command prints."""
        details = [worded(line) for section in self.sections for line in section.printed]
        return "\n".join([*self.answer, *(f"Warning: {caution}" for caution in self.cautions), *details])

    def _repr_html_(self) -> str:
        frame = 'sandbox style="width: 100%; height: 48rem; border: 1px solid #ccc"'
        # Without a base, the links of the contents would lead to the notebook's address.
        page = render(self)[0].replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe {frame} srcdoc="{escape(page)}"></iframe>'

    def _sheets(self) -> dict[str, pd.DataFrame]:
        """A table that is longer than Excel holds gives only its start."""
        sheets, contents = {}, []
        for name, table in self.tables.items():
            part = table if len(table) <= _SHEET_ROWS else table.head(_FIRST_ROWS)
            title = name if len(part) == len(table) else f"{name} (start)"
            sheets[title] = part.map(lambda cell: cell[:_CELL_LETTERS] if isinstance(cell, str) else cell)
            contents.append((title, len(part), f"{name}.csv", len(table)))
        return {
            "contents": pd.DataFrame(contents, columns=["sheet", "rows", "file", "rows in file"])
        } | sheets

    def write(
        self, out: str | PathLike[str] | OutputFolder, *, overwrite: bool = False, figures: str | None = None
    ) -> Path:
        """Write the folder that the command writes. Files appear only when all of them are whole.

        Parameters
        ----------
        out : path
            The folder, which is made if need be.
        overwrite : bool, default=False
            Whether to replace an earlier run's output.
        figures : {"svg", "png"}, optional
            Also save each plot in this format.

        Returns
        -------
        Path
            The report.
        """
        folder = out if isinstance(out, OutputFolder) else OutputFolder(out, overwrite)
        with folder, folder.staged() as draft:
            page, plots = render(self, figures)
            if self.model is not None:
                save(self.model, draft / MODEL)
            if self.tables:
                write_workbook(self._sheets(), draft / WORKBOOK)
            self.summary["files"] = sorted(
                [*self.files, PAGE, *plots, *(one.name for one in draft.iterdir())]
            )
            for name, content in (self.files | plots | {PAGE: page, SUMMARY: as_json(self.summary)}).items():
                (draft / name).parent.mkdir(exist_ok=True)
                if isinstance(content, pd.DataFrame):
                    write_csv(content, draft / name)
                else:
                    (draft / name).write_bytes(
                        f"{content}\n".encode() if isinstance(content, str) else content
                    )
        return folder.path / PAGE
