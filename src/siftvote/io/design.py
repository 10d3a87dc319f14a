"""Checks on how a study was laid out: its subjects, its batches and its sites."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from siftvote.core.text import count, listing
from siftvote.io.dataset import Dataset
from siftvote.io.kinds import missing_words
from siftvote.io.reading import TableReading
from siftvote.io.repeats import CONSEQUENCE
from siftvote.io.roles import NO_BATCH
from siftvote.io.sources import Sources
from siftvote.io.subjects import copied_rows, subjects_with_copies

_SITE = re.compile(r"((study|clinical|collection) )?(site|cent(re|er)|cohort|hospital) ?(id|name|no|code)?")
_UNDO = "The no_groups option undoes that."


def settle_subjects(data: Dataset, reading: TableReading, no_groups: bool) -> None:
    """Keep copies of a row together, and say which subjects were found unasked."""
    if data.groups is not None:
        n_subjects = len(pd.unique(data.groups))
        if n_subjects == len(data) and reading.groups_given:
            data.notes.append("Every group has a single row, which is the same as giving no groups.")
        elif not reading.groups_given and n_subjects in {1, len(data)}:
            data.groups = reading.groups = reading.groups_pattern = None
        elif not reading.groups_given:
            alike = data.ids[data.groups == pd.Series(data.groups).mode()[0]][:2]
            where = (
                f"The column {reading.groups!r} names"
                if reading.groups
                else f"Ids such as {listing(alike)} name"
            )
            data.notes.append(f"{where} {n_subjects:,} subjects, whose rows are held out together. {_UNDO}")
    if no_groups or data.frequency is not None or (first := copied_rows(data.X)) is None:
        return
    if data.groups is None or (data.groups != data.groups[first]).any():
        n_copies = int((first != np.arange(len(data))).sum())
        data.groups = subjects_with_copies(first, data.ids, data.groups)
        data.notes.append(
            f"{count(n_copies, 'row')} of measurements repeat an earlier row exactly. Copies are held out "
            f"together, as one subject. {_UNDO}"
        )


def settle_batches(data: Dataset, reading: TableReading, is_given: bool) -> None:
    """Say which batches there are. A single batch is no role."""
    if (batches := data.roles.batch) is None:
        return
    if (n_batches := len(pd.unique(batches))) < 2:
        data.notes.append(f"All samples are of one batch in {reading.batch!r}.")
        reading.batch = None
        for part in filter(None, [data, data.unlabelled, data.controls]):
            part.roles = replace(part.roles, batch=None)
        return
    if not is_given:
        data.notes.append(
            f"The column {reading.batch!r} names {n_batches:,} batches, so it is not a feature. The no_batch "
            "option ignores them."
        )
    if n_blank := int((batches == NO_BATCH).sum()):
        data.notes.append(f"The batch {NO_BATCH!r} holds the {count(n_blank, 'row')} without one.")


def check_sites(data: Dataset, parts: Sources, reading: TableReading, rows: np.ndarray) -> None:
    """Say whether the classes are spread alike over the sites, centres or cohorts."""
    taken = {reading.target, reading.batch, reading.groups}
    for name in [name for name in parts.called(_SITE) if name not in taken][:3]:
        from scipy.special import chdtrc

        # A subject counts once, or its repeats would pass for evidence.
        once = slice(None) if data.groups is None else ~pd.Index(data.groups).duplicated()
        site, sites = pd.factorize(parts.texts(name, missing_words(reading.missing))[rows][once])
        label, classes = pd.factorize(data.y[once])
        if min(len(sites), len(classes)) < 2 or len(sites) > min(200, len(site) / 3):
            continue
        seen = np.bincount(site * len(classes) + label, minlength=len(sites) * len(classes))
        expected = np.outer(np.bincount(site), np.bincount(label)).ravel() / len(site)
        chi_square = ((seen - expected) ** 2 / expected).sum()
        p = chdtrc((len(sites) - 1) * (len(classes) - 1), chi_square)
        strength = np.sqrt(chi_square / len(site) / (min(len(sites), len(classes)) - 1))
        figures = f"(Cramér's V {strength:.2f}, p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})"
        if p < 0.01 and strength >= 0.2:
            data.warnings.append(
                f"The classes differ by {name!r} {figures}, so the model may be telling those apart. To "
                f"measure it on a new one, set the batch option to {name!r}."
            )
        else:
            data.notes.append(f"The classes show no strong link with {name!r} {figures}.")


def repeats_warning(column: str | None, pattern: str | None) -> str:
    """For signs of subjects that were too doubtful to act on."""
    sign = f"Values of {column!r} repeat" if column else "Ids begin alike"
    return (
        f"{sign}, which suggests repeated measures, and no groups were given. {CONSEQUENCE} "
        f"If so, set the groups option to '{column or pattern}'."
    )
