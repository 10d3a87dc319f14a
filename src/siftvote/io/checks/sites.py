"""Whether the classes are spread alike over sites, centres or cohorts."""

import re

import numpy as np
import pandas as pd

from siftvote.core.notices import setting
from siftvote.core.tallies import class_counts_by
from siftvote.io.dataset import Dataset
from siftvote.io.joining import JoinedTable
from siftvote.io.reading import TableReading
from siftvote.io.roles.kinds import missing_words

SITE = re.compile(r"((study|clinical|collection) )?(site|cent(re|er)|cohort|hospital) ?(id|name|no|code)?")


def check_sites(data: Dataset, joined: JoinedTable, reading: TableReading, rows: np.ndarray) -> None:
    """Say whether the classes are spread alike over the sites, centres or cohorts."""
    taken = {reading.target, reading.batch, reading.groups}
    for name in [name for name in joined.called(SITE) if name not in taken][:3]:
        from scipy.special import chdtrc

        # A subject counts once, or its repeats would pass for evidence.
        once = slice(None) if data.groups is None else ~pd.Index(data.groups).duplicated()
        site, sites = pd.factorize(joined.texts(name, missing_words(reading.missing))[rows][once])
        label, classes = pd.factorize((data.y["event"] if reading.events else data.y)[once])
        if min(len(sites), len(classes)) < 2 or len(sites) > min(200, len(site) / 3):
            continue
        seen = class_counts_by(site, label, len(classes)).ravel()
        expected = np.outer(np.bincount(site), np.bincount(label)).ravel() / len(site)
        chi_square = ((seen - expected) ** 2 / expected).sum()
        p = chdtrc((len(sites) - 1) * (len(classes) - 1), chi_square)
        strength = np.sqrt(chi_square / len(site) / (min(len(sites), len(classes)) - 1))
        figures = f"(Cramér's V {strength:.2f}, p {'< 0.001' if p < 0.001 else f'= {p:.3f}'})"
        if p < 0.01 and strength >= 0.2:
            data.warnings.append(
                f"The classes differ by {name!r} {figures}, so the model may be telling those apart. To "
                f"measure it on a new one, set {setting(batch=name)}."
            )
        else:
            data.notes.append(f"The classes show no strong link with {name!r} {figures}.")
