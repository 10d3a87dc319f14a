"""Long tables, with one row for each sample and feature, turned wide."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import setting
from siftvote.core.text import count, listing
from siftvote.io.cells import BLANK, NUMBER, WORD, has_fraction
from siftvote.io.columns import Columns, check_size
from siftvote.io.layouts.annotations import annotations_of, feature_names
from siftvote.io.layouts.long_keys import (
    OCCASION,
    average_wells,
    by_turn,
    codes_of,
    completed,
    crossed,
    fullness,
    is_constant_within,
)
from siftvote.io.layouts.named import Layout
from siftvote.io.names import comma_list, name_words, split_at
from siftvote.io.request import Request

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
    r".* cr?[tq]|c t|c[tq] mean|\w+ value|value \w+|response",
)
_CYCLES = re.compile(r"(?!.*(delta|\bd+\b)).*\b(cr?[tq]|c t)( mean)?")
_FEWEST_SAMPLES, _FEWEST_NAMES, _MANY_NAMES = 4, 8, 12

#: The columns that together give the sample, those that give the feature, and that of the value.
Keys = tuple[list[int], list[int], int]


def names_samples(headings: list[str]) -> bool:
    """Whether a column is called sample or run, as in no table with samples in columns."""
    return any(re.fullmatch("|".join(_SAMPLE[:2]), name_words(name)) for name in headings[:30])


def _given(table: Columns, request: Request) -> Keys | None:
    """As the user or training named them, with + between the columns of one key."""
    stored = request.style.get("long", ())
    parts = [split_at("+", name, table.has) for name in comma_list(request.long, table.has) or stored]
    if not request.long and not (parts and all(table.has(name) for key in parts for name in key)):
        return None
    if len(parts) != 3 or len(parts[2]) != 1:
        raise SiftvoteError("`long` takes three columns: the sample, the feature and the value.")
    find = table.require if request.long else lambda name: table.find(name) or 0  # Layouts' names may repeat.
    sample, feature, (value,) = (list(map(find, key)) for key in parts)
    return sample, feature, value


def _find(table: Columns, layout: Layout, request: Request) -> Keys | None:
    """The keys, if the table is plainly long."""
    is_wide = request.is_new and any(map(table.has, request.names[:200]))
    is_turned = table.style.get("samples_in") == "columns"
    if is_wide or is_turned or request.samples_in or request.layout == "plain":
        return None
    present = ([j for j in map(table.find, choices) if j is not None] for choices in layout.long)
    stated = [sorted(own, key=lambda j: (table.kinds[j, :999] == BLANK).all()) for own in present]
    if stated and all(stated):
        return stated[0][:1], stated[1][:1], stated[2][0]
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


def _sample_key(table: Columns, key: list[int], target: int) -> list[int]:
    """A subject may have a sample in each class, or each class may number its own from 1."""
    return key if is_constant_within(table, target, codes_of(table, key)) else [*key, target]


def _find_by_headings(table: Columns, request: Request) -> Keys | None:
    target, doubtful = table.find(request.target), None
    values = [j for j in table.called(*_VALUE) if j != target and (table.kinds[j] == NUMBER).mean() > 0.3]
    if not (features := [j for j in table.called(*_FEATURE) if j != target]):
        return None
    named = [i for i in table.called(*_SAMPLE) if i != target]
    if not values and names_samples(table.names):  # The only figure that differs from row to row will do.
        fractions = np.flatnonzero(has_fraction(table.numbers[:, :200]).any(axis=1)).tolist()
        values = [j for j in fractions if 2 * len(pd.unique(table.numbers[j])) > table.n_rows]
        values = values if len(values) == 1 and values != [target] else []
    for i, j in product(dict.fromkeys(named + _sample_columns(table, request)) if values else (), features):
        key = [i] if target is None else _sample_key(table, [i], target)
        samples, names = codes_of(table, key), codes_of(table, [j])
        n_pairs = (pairs := crossed(samples, names)).max() + 1
        is_full = fullness(samples, names) > 0.7 and names.max() > 2
        if n_pairs < 2 * (samples.max() + 1) or not (is_full or (i in named and key == [i])):
            continue
        # A protein's value may be given again beside each of its peptides.
        if (value := next((k for k in values if is_constant_within(table, k, pairs)), None)) is not None:
            return key, [j], value
        is_sure = request.sample_sheet is not None or names_samples([table.names[i]])
        if is_full or is_sure or n_pairs > 0.8 * table.n_rows:
            doubtful = doubtful or (key, [j], values[0])
    return doubtful


def _crossed_columns(table: Columns, request: Request) -> Iterator[tuple[int, int, float]]:
    """Samples and a column of many names that seldom meet twice, with the share of the names that do meet."""
    names = [
        j
        for j in np.flatnonzero(table.kinds[:, 0] == WORD).tolist()
        if j != table.find(request.target)
        and not OCCASION.search(name_words(table.names[j]))
        and _FEWEST_NAMES <= len(table.spelling(j).categories) <= table.n_rows / 2
    ]
    for i, j in product(_sample_columns(table, request) if names else (), names):
        size = len(table.spelling(i).categories) * len(table.spelling(j).categories)
        if 0.4 <= table.n_rows / size <= 1.25:
            share = fullness(codes_of(table, [i]), codes_of(table, [j]))
            yield from [(i, j, share)] * bool(share * size >= (0.8 if share > 0.9 else 0.999) * table.n_rows)


def _find_by_shape(table: Columns, request: Request) -> Keys | None:
    """Under any headings: samples crossed with many names, which are not those of visits or the like."""
    for i, j, share in _crossed_columns(table, request) if len(table.names) <= 30 else ():
        samples, features = codes_of(table, [i]), codes_of(table, [j])
        varying = [
            k
            for k in range(len(table.names))
            if not (is_constant_within(table, k, samples) or is_constant_within(table, k, features))
            and not (np.diff(table.numbers[k]) == 1).all()  # The rows' numbers.
        ]
        if not (measured := [k for k in varying if (table.kinds[k] == NUMBER).mean() > 0.3]):
            continue
        names = table.spelling(j).categories.tolist()
        n_occasions = sum(bool(OCCASION.search(name_words(name))) for name in names)
        if len(varying) == 1 and share >= 0.8:
            return [i], [j], varying[0]
        if len(names) < max(_MANY_NAMES, 2 * len(varying), 2 * n_occasions):
            continue
        if len(values := [k for k in table.called(*_VALUE) if k in measured] or measured) == 1 and (
            values[0] in table.called(*_VALUE)
        ):
            return [i], [j], values[0]
        raise SiftvoteError(
            f"The table seems long, with samples in {table.names[i]!r} and features in {table.names[j]!r}. "
            f"Choose their values among {listing(table.names[k] for k in values)}, as in "
            f"{setting(long=','.join(table.names[k] for k in (i, j, values[0])))}. If each row is a sample, "
            "set `samples_in='rows'`."
        )
    return None


def _names(key: Columns, about: Columns, wanted: set[str]) -> list[str]:
    """The features' names. Where the first column of the `key` repeats, its other cells follow."""
    if len(key.names) == 1:
        return feature_names(about, wanted)
    cells = list(zip(*map(key.texts, range(len(key.names))), strict=True))
    uses, whole = Counter(own[0] for own in cells), (" ".join(filter(None, own)) for own in cells)
    return [
        name if uses[own[0]] > 1 or name in wanted else own[0] for name, own in zip(whole, cells, strict=True)
    ]


def _own_rows(table: Columns, keys: Keys, layout: Layout, request: Request) -> Columns:
    """Without the rows that name no sample or feature, those of a second table, and the layout's decoys."""
    sample, feature = table.names[keys[0][0]], table.names[keys[1][0]]
    samples, features = table.spelling(keys[0][0]), table.spelling(keys[1][0])
    is_kept = (samples.codes >= 0) & (features.codes >= 0)
    if (is_heading := (samples == feature) | (features == sample)).any():
        is_kept[is_heading.argmax() :] = False
        table.notes.append("Skipped another table below the first.")
    # A decoy may have a real feature's name, so it goes from a new file too if it went in training.
    if (not request.is_new or "layout" in request.style) and (is_dropped := layout.are_dropped(table)).any():
        is_kept &= ~is_dropped
        table.notes.append(f"Left out {count(int(is_dropped.sum()), 'row')} of decoys or controls.")
    if not is_kept.any():
        raise SiftvoteError(f"No row has both {sample!r} and {feature!r}. Check `long`.")
    return table if is_kept.all() else table.take(np.flatnonzero(is_kept))


def widened(table: Columns, layout: Layout, request: Request) -> Columns:
    """The table with one row for each sample, if it is long. Otherwise the table itself."""
    if (keys := _given(table, request) or _find(table, layout, request)) is None:
        return table
    table, (sample, feature, value) = _own_rows(table, keys, layout, request), keys
    if (target := table.find(request.target)) is not None and target not in [*feature, value]:
        sample = _sample_key(table, sample, target)
    is_ct = layout.values == "ct" or bool(_CYCLES.fullmatch(name_words(table.names[value])))
    if not (request.is_new or (is_ct and layout.long)):
        wells = table.called(r".*\b(well|rep(licate)?|position)\b.*") if is_ct else []
        sample, feature = completed(table, (sample, feature), value, wells)
    names = ["+".join(table.names[j] for j in key) for key in (sample, feature, [value])]
    found = [sample[0], feature[0], value]
    samples, features = codes_of(table, sample), codes_of(table, feature)
    if is_ct:
        average_wells(table, value, crossed(samples, features))
    samples, features = by_turn(table, found, samples, features)
    sample_rows, feature_rows = (np.unique(codes, return_index=True)[1] for codes in (samples, features))
    check_size(len(sample_rows), len(feature_rows))
    place = np.full((len(feature_rows), len(sample_rows)), -1)
    place[features, samples] = np.arange(table.n_rows)
    others = [j for j in range(len(table.names)) if j not in found]
    of_samples = [j for j in others if is_constant_within(table, j, samples)]
    of_features = [j for j in others if j not in of_samples and is_constant_within(table, j, features)]
    about = table.select([feature[0], *of_features]).take(feature_rows)
    values, gap = table.spelling, 0.0 if request.absent_as_zero else np.nan
    wide = Columns(
        _names(table.select(feature).take(feature_rows), about, set(request.names)),
        np.append(table.numbers[value], gap)[place],
        np.append(table.kinds[value], np.uint8(BLANK if np.isnan(gap) else NUMBER))[place],
        lambda j: values(value).take(place[j], allow_fill=True),
    )
    columns = table.select([sample[0], *of_samples]).take(sample_rows).beside(wide)
    is_counted = len(sample) > 1 and len(set(columns.texts(0))) <= _FEWEST_SAMPLES
    columns.id = None if is_counted else columns.names[0]  # Replicates 1 to 3 of each class name no one.
    columns.metadata, columns.repeated = set(range(len(of_samples) + 1)), wide.repeated
    columns.annotations, columns.style = annotations_of(about, wide.names), table.style | {"long": names}
    columns.values = "ct" if is_ct else columns.values
    columns.notes.append(
        f"The table is long, so it was turned wide: {count(len(sample_rows), 'sample')} in {names[0]!r}, "
        f"{count(len(feature_rows), 'feature')} in {names[1]!r}, and their values in {names[2]!r}. "
        "`long` chooses other columns."
    )
    if unused := [table.names[j] for j in others if j not in of_features]:
        columns.notes.append(f"Its columns {listing(unused, 8)} are not features.")
    return columns
