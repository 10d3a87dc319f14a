"""Paired analysis: each row as its difference from its subject's centre."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from siftvote.core.errors import SiftvoteError
from siftvote.core.resampling import Resampler
from siftvote.core.storable import storable
from siftvote.core.text import count, listing
from siftvote.data.schema import Schema
from siftvote.design.batch_effects import Batch, Reference
from siftvote.design.corrections import Correction
from siftvote.design.failures import failed_rows
from siftvote.design.levels import Levels, moments, rows_by
from siftvote.io.dataset import Dataset

_FAILED = 4  # Times the squared distance from the centre that nine rows in ten are within.


def _subjects(data: Dataset) -> np.ndarray:
    if data.groups is None:
        column = data.reading.groups
        advice = f"Add the column {column!r}." if column else "Name them with `groups`."
        raise SiftvoteError(f"A paired analysis needs to know each row's subject. {advice}")
    return data.groups


def _with_two_classes(data: Dataset) -> Dataset:
    resampler = Resampler(data.y, _subjects(data))
    if (n_unpaired := int(resampler.has_one_label.sum())) > resampler.n_subjects - 2:
        raise SiftvoteError(
            "A paired analysis needs subjects with rows of two classes, such as before and after, and "
            "hardly any here has. Check `groups`, or leave `paired` out."
        )
    if not n_unpaired:
        return data
    paired = data.take(np.flatnonzero(~resampler.has_one_label[resampler.subject_of_row]))
    paired.warnings.append(f"Left out {count(n_unpaired, 'subject')} with only one class, and so no pair.")
    return paired


def _peers(scores: np.ndarray, most: int) -> np.ndarray:
    """For each row of a subject, itself and one row of each other specimen, which are found by likeness.

    A mean of all rows lies nearest to the specimen with the most replicates, and shares their noise. The
    size of a row's differences would then name its class.
    """
    merges = linkage(scores, "average")
    height = max(merges[-1, 2] / 2, merges[-most, 2] if most <= len(merges) else 0)
    specimen = fcluster(merges, height, "distance")
    # Which replicate serves must follow neither the order of the rows nor how typical it is.
    turn = (1000 * scores.sum(axis=1) % 1).argsort().argsort()
    specimens = [rows[turn[rows].argsort()] for rows in rows_by(specimen).values()]
    own = np.arange(len(scores))
    return np.array([np.where(np.isin(own, rows), own, rows[turn % len(rows)]) for rows in specimens])


@storable
@dataclass(eq=False)
class PairCentring(Correction):
    """Every subject is moved to the same `centre`, so amounts stay positive and keep their units.

    Attributes
    ----------
    deviation, failed_beyond : each feature's unit, and the mean square in those of a row that failed.
    n_specimens : the most classes that a subject has, if those have unequal numbers of rows; or else 0.
    """

    schema: Schema
    levels: Levels
    centre: np.ndarray
    deviation: np.ndarray | None = None
    failed_beyond: float = np.inf
    n_specimens: int = 0

    @classmethod
    def learn(cls, data: Dataset) -> "PairCentring":
        table = data.to_table()
        levels = Levels.learn(table)
        if not len(levels.columns):
            raise SiftvoteError("A paired analysis needs numeric features. Leave `paired` out.")
        values = levels.of(table)
        usual = Reference.learn([Batch.of(values, table.weights, np.flatnonzero(~failed_rows(values)))])
        limit = _FAILED * np.quantile((np.nan_to_num(usual.scores(values)) ** 2).mean(axis=1), 0.9)
        sizes = pd.Series(data.y).groupby(_subjects(data)).value_counts().loc[lambda sizes: sizes > 0]
        by_subject = sizes.groupby(level=0)
        n_specimens = int(by_subject.size().max()) if by_subject.nunique().max() > 1 else 0
        return cls(table.schema, levels, usual.mean, usual.deviation, float(limit), n_specimens)

    def apply(self, data: Dataset, *, labelled: bool) -> Dataset:
        data = _with_two_classes(data) if labelled else data
        subjects = _subjects(data)
        if (is_alone := ~pd.Index(subjects).duplicated(keep=False)).any():
            raise SiftvoteError(
                f"This model compares a subject's rows with each other, and {listing(subjects[is_alone])} "
                "has only one. Give each subject's rows together."
            )
        table = data.to_table()
        kept = np.flatnonzero(pd.Index(self.schema.names).isin(table.schema.names))
        levels = self.levels.select(kept)
        values = levels.of(table)
        is_kept, subject = np.isin(self.levels.columns, kept), pd.factorize(subjects)[0]
        centre, unit = self.centre[is_kept], 1.0 if self.deviation is None else self.deviation[is_kept]
        scores = np.nan_to_num((values - centre) / unit)
        distances = pd.Series((scores**2).mean(axis=1))
        nearest = distances.groupby(subject).transform("min")
        is_failed = (distances > np.maximum(self.failed_beyond, _FAILED * nearest)).to_numpy()
        # Weights may follow the class, so within a subject they only say whether a row counts at all.
        is_heard = ~is_failed & (table.weights > 0)
        is_heard |= np.bincount(subject, is_heard)[subject] == 0
        heard = np.where(is_heard[:, None], values, np.nan)
        middles = pd.DataFrame(heard).groupby(subject).transform("mean").to_numpy(copy=True)
        for rows in rows_by(subject).values() if self.n_specimens else ():
            if len(rows := rows[is_heard[rows]]) > 2:
                peers = rows[_peers(scores[rows], self.n_specimens)]
                middles[rows] = moments(values[peers].reshape(len(peers), -1))[1].reshape(len(rows), -1)
        failures = [
            f"Far from all other samples, and so not compared with the rest of its subject: "
            f"{listing(data.ids[is_failed])}. A row that is left without a partner cannot be called."
        ] * bool(is_failed.any())
        X = levels.restored(table, values - middles + centre).to_frame()
        return replace(data, X=X, warnings=[*data.warnings, *failures])

    def describe(self) -> str:
        scale = ", on the log scale for skewed amounts" * bool(len(self.levels.logged))
        middle = (
            "the mean of one replicate of each of its subject's specimens"
            if self.n_specimens
            else "its subject's mean"
        )
        return f"For a paired analysis, each sample became its difference from {middle}{scale}."
