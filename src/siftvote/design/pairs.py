"""Paired analysis: each row as its difference from its subject's mean."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.resampling import Resampler
from siftvote.core.storable import storable
from siftvote.core.text import count, listing
from siftvote.data.schema import Schema
from siftvote.design.corrections import Correction
from siftvote.design.levels import Levels, moments
from siftvote.io.dataset import Dataset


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


@storable
@dataclass(eq=False)
class PairCentring(Correction):
    """Every subject is moved to the same `centre`, so amounts stay positive and keep their units."""

    schema: Schema
    levels: Levels
    centre: np.ndarray

    @classmethod
    def learn(cls, data: Dataset) -> "PairCentring":
        table = data.to_table()
        levels = Levels.learn(table)
        if not len(levels.columns):
            raise SiftvoteError("A paired analysis needs numeric features. Leave `paired` out.")
        return cls(table.schema, levels, moments(levels.of(table))[1])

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
        means = pd.DataFrame(values).groupby(pd.factorize(subjects)[0]).transform("mean").to_numpy()
        centre = self.centre[np.isin(self.levels.columns, kept)]
        return replace(data, X=levels.restored(table, values - means + centre).to_frame())

    def describe(self) -> str:
        scale = ", on the log scale for skewed amounts" * bool(len(self.levels.logged))
        return f"For a paired analysis, each sample became its difference from its subject's mean{scale}."
