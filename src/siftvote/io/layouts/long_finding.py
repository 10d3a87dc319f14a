"""Whether a table is long, and which of its columns hold the samples, the features and the values."""

import re
from collections.abc import Iterator
from itertools import chain, product

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import setting
from siftvote.core.text import listing
from siftvote.io.cells import BLANK, NUMBER, WORD, has_fraction
from siftvote.io.codes import crossed
from siftvote.io.columns import Columns
from siftvote.io.layouts.long_keys import (
    OCCASION,
    codes_of,
    fullness,
    is_constant_within,
)
from siftvote.io.layouts.named import Layout
from siftvote.io.names import comma_list, name_words, split_at
from siftvote.io.request import Request
from siftvote.io.roles.identifiers import TIME_NAME

# Headings, from the likeliest to the least.
_SAMPLE = (
    r"sample ?(id|name)?|original run",
    r"(r )?(run|file ?name|raw file|replicate( name)?)",
    r"(subject|patient)( id)?|id|bio replicate",
)
_FEATURE = (
    r"(pg )?protein groups?",
    r"(\w+ )?(feature|assay|analyte|metabolite|compound|gene|protein|peptide|probe|otu|asv|taxon) ?ids?"
    r"|tracking id",
    r"(pg )?(feature|assay|analyte|metabolite|compound|lipid|molecule|gene|protein|peptide|precursor|probe"
    r"|component|otu|asv|taxon|species|(bio)?marker|variable|target|detector|parameter|cytokine)s?"
    r"( name| sequence| symbol| id| accessions?)?",
)
_VALUE = (
    r"npx|npq",
    r"(pg |peak |total |relative |normali[sz]ed )?(value|intensity|area|abundance|quantity"
    r"|log ?intensities|concentration|conc|expression|counts?|result|cr?[tq]|reads|signal|amount"
    r"|[fr]pkm|tpm)",
    r".* cr?[tq]|cp|c t|c[tq] mean|\w+ value|value \w+|response",
)
_ANY_KIND = r"species|target|variable|parameter|component|marker|feature|detector"
_AXIS = r"(wave ?(length|number)|(raman |chemical )?shift|frequency|nm|ppm|m ?z)s?( nm| cm 1| hz| ppm)?"
CYCLES = re.compile(r"(?!.*(delta|\bd+\b)).*\b(cr?[tq]|cp|c t)( mean)?")
_FEWEST_SAMPLES, _FEWEST_NAMES, _MANY_NAMES, _FEWEST_POINTS = 4, 8, 12, 20

#: The columns that together give the sample, those that give the feature, and those of the values.
Keys = tuple[list[int], list[int], list[int]]


def names_samples(headings: list[str]) -> bool:
    """Whether a column is called sample or run, as in no table with samples in columns."""
    return any(re.fullmatch("|".join(_SAMPLE[:2]), name_words(name)) for name in headings[:30])


def _given(table: Columns, request: Request) -> Keys | None:
    """As the user or training named them, with + between the columns of one key."""
    stored = request.style.get("long", ())
    parts = [split_at("+", name, table.has) for name in comma_list(request.long, table.has) or stored]
    if parts and not request.long:  # A new file may lack the target, or have one visit.
        parts[0][1:] = filter(table.has, parts[0][1:])
    if not request.long and not (parts and all(table.has(name) for key in parts for name in key)):
        return None
    if len(parts) != 3:
        raise SiftvoteError("`long` takes three columns: the sample, the feature and the value.")
    find = table.require if request.long else lambda name: table.find(name) or 0  # Layouts' names may repeat.
    sample, feature, values = (list(map(find, key)) for key in parts)
    return sample, feature, values


def long_keys(table: Columns, layout: Layout, request: Request) -> Keys | None:
    """The keys, if the table is plainly long."""
    if given := _given(table, request):
        return given
    is_wide = request.is_new and any(map(table.has, request.names[:200]))
    is_turned = table.style.get("samples_in") == "columns"
    if is_wide or is_turned or request.samples_in or request.layout == "plain":
        return None
    present = ([j for j in map(table.find, choices) if j is not None] for choices in layout.long)
    stated = [sorted(own, key=lambda j: (table.kinds[j, :999] == BLANK).all()) for own in present]
    if stated and all(stated):
        return stated[0][:1], stated[1][:1], stated[2][:1]
    if len(table.names) > 100 or layout.row_labels:
        return None
    return _find_by_headings(table, request) or _find_by_shape(table, request)


def _sample_columns(table: Columns, request: Request) -> list[int]:
    """Under any heading, those with one class for each name, or that the sheet lists. Most names first."""
    target, sheet, sizes = table.find(request.target), request.sample_sheet, dict[int, int]()
    for j in np.flatnonzero(~has_fraction(table.numbers[:, :200]).any(axis=1)).tolist():
        names = table.spelling(j).categories
        if j != target and _FEWEST_SAMPLES <= len(names) <= table.n_rows / 3:
            if sheet is not None:
                is_sample = bool(sheet.best_join([(j, table.names[j], names.tolist())]))
            else:
                is_sample = target is not None and is_constant_within(table, target, codes_of(table, [j]))
            sizes |= {j: len(names)} if is_sample else {}
    return sorted(sizes, key=lambda j: -sizes[j])


def sample_key(table: Columns, key: list[int], target: int) -> list[int]:
    """A subject may have a sample in each class, or each class may number its own from 1."""
    return key if is_constant_within(table, target, codes_of(table, key)) else [*key, target]


def _varying(table: Columns, samples: np.ndarray, features: np.ndarray) -> list[int]:
    """The columns that go with neither the sample nor the feature, apart from the rows' numbers."""
    return [
        k
        for k in range(len(table.names))
        if not (is_constant_within(table, k, samples) or is_constant_within(table, k, features))
        and not (np.diff(table.numbers[k]) == 1).all()
    ]


def _designs(
    table: Columns, features: list[int], values: list[int], target: int | None
) -> Iterator[tuple[list[int], int]]:
    """Where nothing names the samples, the factors that together meet each of many features just once."""
    for j in features if target is not None and set(values) & set(table.called(*_VALUE[:2])) else ():
        names = codes_of(table, [j])
        varying = _varying(table, names, names)
        key = [k for k in varying if k not in values and not has_fraction(table.numbers[k]).any()]
        # A value may be given again as its log, but several measurements make a tidy table.
        orders = {pd.Series(table.numbers[k]).rank().to_numpy().tobytes() for k in varying if k not in key}
        key.sort(key=lambda k: (k == target, (table.kinds[k] == BLANK).any()))  # Every row needs the first.
        if target in key[1:] and len(orders) == 1 and names.max() >= _FEWEST_NAMES:
            samples = codes_of(table, key)
            if crossed(samples, names).max() + 1 == table.n_rows and fullness(samples, names) > 0.9:
                yield key, j


def _find_by_headings(table: Columns, request: Request) -> Keys | None:
    target, doubtful = table.find(request.target), None
    values = [j for j in table.called(*_VALUE) if j != target and (table.kinds[j] == NUMBER).mean() > 0.3]
    if (points := table.called("cp")) and not table.called("gene"):  # Then it may be crude protein.
        values = [j for j in values if j not in points]
    features = [j for j in table.called(*_FEATURE) if j != target]
    if not (kinds := features + [j for j in table.called("phylum|genus") if j != target]):
        return None
    named = [i for i in table.called(*_SAMPLE) if i != target]
    if not values and names_samples(table.names):  # The only figure that differs from row to row will do.
        fractions = np.flatnonzero(has_fraction(table.numbers[:, :200]).any(axis=1)).tolist()
        values = [j for j in fractions if 2 * len(pd.unique(table.numbers[j])) > table.n_rows]
        values = values if len(values) == 1 and values != [target] else []
    singles = dict.fromkeys(named + _sample_columns(table, request)) if values else {}
    keys = [[i] if target is None else sample_key(table, [i], target) for i in singles]
    for key, j in chain(product(keys, features), _designs(table, kinds, values, target)):
        samples, names = codes_of(table, key), codes_of(table, [j])
        n_pairs = (pairs := crossed(samples, names)).max() + 1
        is_ct = bool(CYCLES.fullmatch(name_words(table.names[values[0]])))
        is_plain = key[0] in named and (len(key) == 1 or is_ct) and values[0] in table.called(*_VALUE[:2])
        is_full = fullness(samples, names) > 0.7 and names.max() > (0 if is_ct else 2)
        if is_full and j in table.called(_ANY_KIND) and not is_ct:
            # Under so common a heading, a table with several measurements is a tidy one.
            is_full = sum(NUMBER in table.kinds[k] for k in _varying(table, samples, names)) < 2
        if n_pairs < 2 * (samples.max() + 1) or not (is_full or is_plain):
            continue
        # A protein's value may be given again beside each of its peptides.
        if (value := next((k for k in values if is_constant_within(table, k, pairs)), None)) is not None:
            return key, [j], [value]
        is_sure = request.sample_sheet is not None or names_samples([table.names[key[0]]])
        if is_full or is_sure or n_pairs > 0.8 * table.n_rows:
            doubtful = doubtful or (key, [j], values[:1])
    return doubtful


def _crossed_columns(table: Columns, request: Request) -> Iterator[tuple[int, int, float]]:
    """Samples and a column of many names that seldom meet twice, with the share of the names that do meet."""
    fewest = dict.fromkeys(np.flatnonzero(table.kinds[:, 0] == WORD).tolist(), _FEWEST_NAMES)
    fewest |= dict.fromkeys(table.called(_AXIS), _FEWEST_POINTS)
    names = [
        j
        for j in fewest
        if j != table.find(request.target)
        and not OCCASION.search(name_words(table.names[j]))
        and fewest[j] <= len(table.spelling(j).categories) <= table.n_rows / 2
    ]
    for i, j in product(_sample_columns(table, request) if names else (), names):
        size = len(table.spelling(i).categories) * len(table.spelling(j).categories)
        # A program may list just what it found in each sample.
        is_list = table.n_rows >= _MANY_NAMES * len(table.spelling(i).categories)
        is_list &= names_samples([table.names[i]])
        if (0.05 if is_list else 0.4) <= table.n_rows / size <= 1.25:
            share = fullness(codes_of(table, [i]), codes_of(table, [j]))
            yield from [(i, j, share)] * bool(share * size >= (0.8 if share > 0.9 else 0.999) * table.n_rows)


def _find_by_shape(table: Columns, request: Request) -> Keys | None:
    """Under any headings: samples crossed with many names, which are not those of visits or the like."""
    for i, j, share in _crossed_columns(table, request) if len(table.names) <= 30 else ():
        varying = _varying(table, codes_of(table, [i]), codes_of(table, [j]))
        if not (measured := [k for k in varying if (table.kinds[k] == NUMBER).mean() > 0.3]):
            continue
        names = table.spelling(j).categories.tolist()
        n_occasions = sum(bool(OCCASION.search(name_words(name))) for name in names)
        if len(varying) == 1 and share >= 0.8:
            return [i], [j], varying
        if TIME_NAME.search(name_words(table.names[i])) or len(names) < max(
            _MANY_NAMES, 2 * len(varying), 2 * n_occasions
        ):
            continue
        if len(values := [k for k in table.called(*_VALUE) if k in measured] or measured) == 1 and (
            values[0] in table.called(*_VALUE)
        ):
            return [i], [j], values
        raise SiftvoteError(
            f"The table seems long, with samples in {table.names[i]!r} and features in {table.names[j]!r}. "
            f"Choose their values among {listing(table.names[k] for k in values)}, as in "
            f"{setting(long=','.join(table.names[k] for k in (i, j, values[0])))}. If each row is a sample, "
            "set `samples_in='rows'`."
        )
    return None
