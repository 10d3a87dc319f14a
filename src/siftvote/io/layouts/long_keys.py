"""What tells apart the rows of a long table, where a sample has several for one feature."""

import re

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count, listing
from siftvote.io.cells import NUMBER, WORD
from siftvote.io.codes import crossed, determines
from siftvote.io.columns import Columns
from siftvote.io.names import name_words

#: What tells apart the rows of repeated measures: in a column's heading, or in most of its cells.
OCCASION = re.compile(
    r"\b(visit|time ?(point|stamp)?|date|hour|day|week|month|quarter|year|session|trial|wave|round|cycle"
    r"|period|event|rep(eat|licate)?|scan|task|stimulus|condition|treatment|dose|site|location|region|tissue"
    r"|cell|image|slice|roi|field|spectrum|well|plot|subject|patient|participant)s?(\b|\d)"
    r"|^(?:[vtdw]|wk|tp) ?\d+$|^\d+ ?(h|min|d)$|^\d+ \w+ \d+$"
)
_WELL = re.compile(r"[A-P]\d\d?|S\d+-A\d+")
_MOST_KEY_COLUMNS, _LAST_CYCLE = 6, 60


def codes_of(table: Columns, columns: list[int]) -> np.ndarray:
    """A number for each combination of these columns' cells, from 0 in order of appearance."""
    return crossed(np.zeros(table.n_rows, int), *(table.spelling(j).codes.astype(int) + 1 for j in columns))


def fullness(samples: np.ndarray, features: np.ndarray) -> float:
    """The share of a wide table's cells that would be filled."""
    return (crossed(samples, features).max() + 1) / (samples.max() + 1) / (features.max() + 1)


def is_constant_within(table: Columns, j: int, codes: np.ndarray) -> bool:
    is_numeric = 2 * np.count_nonzero(table.kinds[j] == NUMBER) > np.count_nonzero(table.kinds[j] == WORD)
    values = np.nan_to_num(table.numbers[j], nan=-np.inf) if is_numeric else table.spelling(j).codes
    return determines(codes, values)


def _may_be_key(table: Columns, j: int, is_ct: bool) -> bool:
    """Beside cycle thresholds, a well's place and its figures tell only replicates apart."""
    words = name_words(table.names[j])
    if not is_ct or re.search("well|tech", words):
        return not is_ct
    is_place = _WELL.fullmatch(table.texts(j)[0]) and not table.called(r"well( position)?")
    return bool(OCCASION.search(words)) or (WORD in table.kinds[j] and not is_place)


def completed(
    table: Columns, keys: tuple[list[int], list[int]], value: int, is_ct: bool, is_new: bool
) -> tuple[list[int], list[int]]:
    """The columns of the sample and of the feature, with any more that it takes to give a pair one value.

    Such a column leaves the wide table about as full, as a visit or a peptide does and a measurement does
    not. It goes with the feature unless it is an occasion, since more features leak nothing.
    """
    codes = [codes_of(table, key) for key in keys]
    while sum(map(len, keys)) < _MOST_KEY_COLUMNS and not is_constant_within(table, value, crossed(*codes)):
        pairs, least, choices = crossed(*codes), 0.7 * fullness(*codes), []
        fewest = min(1.5 * pairs.max(), (pairs.max() + table.n_rows) / 2)  # A rare flag is no key.
        for k in sorted({*range(len(table.names))} - {value, *keys[0], *keys[1]}):
            n_pairs = crossed(pairs, own := codes_of(table, [k])).max()
            if n_pairs > max(pairs.max(), fewest - 1) and _may_be_key(table, k, is_ct):
                words = [table.names[k], str(table.spelling(k)[0])]
                finer = crossed(codes[0], own), crossed(codes[1], own)
                full = [fullness(finer[0], codes[1]), fullness(codes[0], finer[1])]
                is_occasion = any(OCCASION.search(name_words(one)) for one in words) and full[0] >= least
                # A model's features are settled, and those of qPCR are just its targets.
                if full[side := int(full[1] >= least and not (is_occasion or is_ct or is_new))] >= least:
                    choices.append((n_pairs, -k, side))
        if not choices:
            break
        _, k, side = max(choices)
        keys[side].append(-k)
        codes[side] = codes_of(table, keys[side])
    return keys


def average_wells(table: Columns, j: int, pairs: np.ndarray) -> None:
    """Give a pair's rows the mean of their cycle thresholds. Which well is a gene's first means nothing."""
    wells = pd.Series(table.numbers[j])
    # A number beyond any cycle is a code, which counts only if no well has more.
    means = wells.where((wells > 0) & (wells <= _LAST_CYCLE)).groupby(pairs).transform("mean")
    table.numbers[j] = means.fillna(wells.groupby(pairs).transform("first"))
    table.kinds[j, ~np.isnan(table.numbers[j])] = NUMBER
    n_pairs = int((np.bincount(pairs) > 1).sum())
    table.notes.append(f"Replicate wells were averaged for {count(n_pairs, 'pair')} of sample and target.")


def by_turn(
    table: Columns, found: list[int], samples: np.ndarray, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The codes of samples and features, with new ones where only their order tells a pair's rows apart.

    A sample whose features all come again was run again. A name that comes again in every sample is that of
    several features.
    """
    if is_constant_within(table, found[2], pairs := crossed(samples, features)):
        return samples, features
    is_again = (turn := pd.Series(pairs).groupby(pairs).cumcount().to_numpy()) > 0
    runs, namesakes = crossed(samples, turn), crossed(features, turn)
    is_rerun = 2 * np.bincount(runs)[runs] > np.bincount(samples[~is_again])[samples]
    is_namesake = np.bincount(namesakes)[namesakes] >= 0.9 * np.bincount(features[~is_again])[features]
    if is_rerun[is_again].mean() > 0.95:
        return runs, features
    if is_namesake[is_again].all():
        return samples, namesakes
    pair = " and ".join(repr(table.spelling(j)[(is_again & ~is_rerun).argmax()]) for j in found[:2])
    raise SiftvoteError(
        f"The table is long, with {listing(table.names[j] for j in found)}, but has several values for "
        f"{pair}. Keep one, or name other columns with `long`. If it is not long, set `samples_in='rows'`."
    )
