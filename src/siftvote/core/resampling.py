"""The one resampler: folds, bootstraps and shuffles that keep each subject on one side."""

from functools import cached_property

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.seeds import stream

Split = tuple[np.ndarray, np.ndarray]
_MOST = 2 / 3


def _draw_counts(size: int, n_draws: int, rng: np.random.Generator) -> np.ndarray:
    """How often each of `size` subjects is drawn, as (draws, subjects). A draw of them all is redone."""
    picks = rng.integers(size, size=(n_draws, size)) + size * np.arange(n_draws)[:, None]
    counts = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape)
    if size > 1 and (is_full := counts.all(axis=1)).any():
        counts[is_full] = _draw_counts(size, int(is_full.sum()), rng)
    return counts


def _shuffled_within(groups: np.ndarray, leaders: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each position, a random one of the same group. Those with one leader move alike in their groups."""
    positions = np.empty(len(groups), dtype=np.intp)
    positions[np.lexsort((leaders, groups))] = np.lexsort((rng.random(len(groups))[leaders], groups))
    return positions


class Resampler:
    """Draws splits of one labelled table, within classes and by subject.

    Without `subjects`, a row is a subject of its own. A subject with several labels is stratified by the
    rarest of them, which spreads scarce classes over the folds.
    """

    def __init__(self, labels: np.ndarray, subjects: np.ndarray | None = None) -> None:
        self.labels = labels
        codes = pd.factorize(labels)[0]
        self.subject_of_row = np.arange(len(labels)) if subjects is None else pd.factorize(subjects)[0]
        self.n_subjects = int(self.subject_of_row.max()) + 1
        rank = np.argsort(np.argsort(np.bincount(codes), kind="stable"))[codes]
        self.stratum = np.full(self.n_subjects, rank.max())
        np.minimum.at(self.stratum, self.subject_of_row, rank)
        strays = np.bincount(self.subject_of_row, self.stratum[self.subject_of_row] != rank)
        self.has_one_label = strays == 0

    def _subjects_of(self, rows: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The subject of each of `rows`, or of every row, and the distinct ones."""
        subjects = self.subject_of_row if rows is None else self.subject_of_row[rows]
        return subjects, np.bincount(subjects).nonzero()[0]

    def folds(self, n_folds: int, rng: np.random.Generator, rows: np.ndarray | None = None) -> np.ndarray:
        """Each row's fold, or each of `rows`': subjects are shuffled within their class and dealt out."""
        subjects, present = self._subjects_of(rows)
        order = present[np.lexsort((rng.random(len(present)), self.stratum[present]))]
        fold = np.empty(self.n_subjects, dtype=np.intp)
        fold[order] = np.arange(len(present)) % n_folds
        return fold[subjects]

    def splits(self, n_folds: int, rng: np.random.Generator) -> list[Split]:
        """(training rows, test rows) of each fold. There are never more folds than subjects."""
        if self.n_subjects < 2:
            raise SiftvoteError("Only 1 sample or subject is left, so nothing can be held out. Add more.")
        n_folds = min(n_folds, self.n_subjects)
        fold = self.folds(n_folds, rng)
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(n_folds)]

    def bootstraps(
        self, n_draws: int, rng: np.random.Generator, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """How often each row, or each of `rows`, is drawn, as (draws, rows).

        A class with two or more subjects has some in the bag and some out of it in every draw.
        """
        subjects, present = self._subjects_of(rows)
        counts, strata = np.empty((self.n_subjects, n_draws), np.int32), self.stratum[present]
        for stratum in np.bincount(strata).nonzero()[0]:
            members = present[strata == stratum]
            counts[members] = _draw_counts(len(members), n_draws, rng).T
        return counts.take(subjects, axis=0).T.copy()

    def thinned(self, n_rows: int, rng: np.random.Generator, least: int = 10) -> np.ndarray:
        """About `n_rows` sorted rows, each class keeping its share but at least `least` rows."""
        if len(self.labels) <= n_rows:
            return np.arange(len(self.labels))
        codes = pd.factorize(self.labels)[0]
        sizes = np.bincount(codes)
        order = np.lexsort((rng.random(len(codes)), codes))
        place_in_class = np.arange(len(codes)) - np.repeat(sizes.cumsum() - sizes, sizes)
        return np.sort(
            order[place_in_class < np.repeat(np.maximum(sizes * n_rows / len(codes), least), sizes)]
        )

    @property
    def swaps_subjects(self) -> bool:
        """Whether labels mostly belong to subjects. If so, moving them within subjects would test nothing."""
        return bool(self.has_one_label.mean() > _MOST)

    @cached_property
    def specimens(self) -> np.ndarray:
        """Codes of the rows that share a subject and a label. They may be replicates, so they move as one."""
        return pd.factorize(self.subject_of_row * len(self.labels) + pd.factorize(self.labels)[0])[0]

    def exchanges(self, blocks: np.ndarray) -> np.ndarray:
        """For each specimen, a code of those that it may swap labels with. It is in its first row's block.

        They are its subject's in that block. If most subjects have only one there, those swap with one
        another, and their code is negative.
        """
        first = np.unique(self.specimens, return_index=True)[1]
        cells = pd.factorize(blocks[first] * self.n_subjects + self.subject_of_row[first])[0]
        is_alone = np.bincount(cells) == 1
        return np.where(is_alone[cells] & (is_alone.mean() > _MOST), -1 - blocks[first], cells)

    def shuffled_labels(self, rng: np.random.Generator, blocks: np.ndarray | None = None) -> np.ndarray:
        """Labels under the null: whole specimens swap theirs, within their `exchanges`.

        A pair that lies in two blocks stays a pair, by swapping with another in the same two, if most can.
        """
        groups = self.exchanges(np.zeros_like(self.specimens) if blocks is None else pd.factorize(blocks)[0])
        first, leaders = np.unique(self.specimens, return_index=True)[1], np.arange(len(groups))
        subjects, is_apart = self.subject_of_row[first], groups < 0
        layouts = pd.factorize(np.bincount(subjects, is_apart * (pd.util.hash_array(groups) >> 32)))[0]
        if not self.swaps_subjects and (np.bincount(layouts)[layouts] > 1).mean() > _MOST:
            groups = np.where(is_apart, groups * len(groups) - layouts[subjects], groups)
            leaders = np.where(is_apart, np.unique(subjects, return_index=True)[1][subjects], leaders)
        return self.labels[first[_shuffled_within(groups, leaders, rng)][self.specimens]]

    def repeated_splits(self, n_folds: int, n_repeats: int, seed: int, key: int) -> list[Split]:
        """The `splits` of each repeat in turn."""
        return [split for r in range(n_repeats) for split in self.splits(n_folds, stream(seed, key, r))]


def mean_and_error(values: np.ndarray, weights: np.ndarray, subjects: np.ndarray) -> tuple[float, float]:
    """A weighted mean, and its standard error with subjects as the independent units."""
    mean = np.average(values, weights=weights)
    return float(mean), float(
        np.linalg.norm(np.bincount(subjects, weights * (values - mean))) / weights.sum()
    )


def shares_a_subject(splits: list[Split], subjects: np.ndarray) -> bool:
    codes = pd.factorize(subjects)[0]
    return any(np.isin(codes[train], codes[test]).any() for train, test in splits)
