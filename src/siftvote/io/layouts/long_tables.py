"""Long tables, with one row for each sample and feature, turned wide."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count, listing
from siftvote.io.cells import BLANK, NUMBER, WORD, look_alikes
from siftvote.io.codes import crossed
from siftvote.io.columns import Columns, check_size
from siftvote.io.layouts.annotations import annotations_of, feature_names
from siftvote.io.layouts.long_finding import CYCLES, Keys, long_keys, sample_key
from siftvote.io.layouts.long_keys import (
    average_wells,
    by_turn,
    codes_of,
    completed,
    is_constant_within,
)
from siftvote.io.layouts.named import Layout
from siftvote.io.names import name_words, split_at
from siftvote.io.request import Request
from siftvote.io.roles.labels import read_labels

_FEW_REPLICATES, _MOST_COLUMNS, _MOST_WORDS = 4, 100, 2000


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


def _has_wells(table: Columns, sample: str, request: Request) -> bool:
    """Whether a pair's rows are replicate wells. In a new file they may be samples that lack their class."""
    trained = request.style.get("long", [sample])[0]
    if not (lacking := [name for name in split_at("+", trained, table.has) if not table.has(name)]):
        return True
    if request.style.get("wells"):
        raise SiftvoteError(
            f"In training, {listing(lacking)} told samples apart. Add that column, or give each sample "
            "its own name."
        )
    return False


def _without_slips(table: Columns, said: list[str], exact: Collection[int] = ()) -> Columns:
    """One row's word in another case would split that row from its sample. But CO and Co are two features."""

    @cache
    def spelling(j: int) -> pd.Categorical:
        own = table.spelling(j)
        has_slips = j not in exact and table.kinds[j, 0] == WORD and look_alikes(own.categories[:_MOST_WORDS])
        return read_labels(table, j, [], said) if has_slips else own

    return replace(table, spelling=spelling) if len(table.names) <= _MOST_COLUMNS else table


def _laid_out(table: Columns, values: list[int], place: np.ndarray, names: list[str], gap: float) -> Columns:
    """For each column of values, one for each feature. `place` has each pair's row, or -1 for the `gap`."""
    numbers = np.pad(table.numbers[values], [(0, 0), (0, 1)], constant_values=gap)
    kinds = np.pad(table.kinds[values], [(0, 0), (0, 1)], constant_values=BLANK if np.isnan(gap) else NUMBER)
    spelling = table.spelling
    return Columns(
        names,
        numbers.take(place, axis=1).reshape(len(names), -1),
        kinds.take(place, axis=1).reshape(len(names), -1),
        lambda j: spelling(values[j // len(place)]).take(place[j % len(place)], allow_fill=True),
    )


def widened(table: Columns, layout: Layout, request: Request) -> Columns:
    """The table with one row for each sample, if it is long. Otherwise the table itself."""
    if (keys := long_keys(_without_slips(table, []), layout, request)) is None:
        return table
    sample, feature, values = keys
    value = values[0]  # The first decides what tells the rows apart.
    slips: list[str] = []
    table = _own_rows(_without_slips(table, slips, exact=feature), keys, layout, request)
    if (target := table.find(request.target)) is not None and target not in [*feature, *values]:
        sample = sample_key(table, sample, target)
    is_ct = layout.values == "ct" or bool(CYCLES.fullmatch(name_words(table.names[value])))
    sample, feature = completed(table, (sample, feature), value, is_ct, request.is_new)
    names = ["+".join(table.names[j] for j in key) for key in (sample, feature, values)]
    found = [sample[0], feature[0], value]
    samples, features = codes_of(table, sample), codes_of(table, feature)
    pairs, style = crossed(samples, features), table.style | {"long": names}
    if is_ct and not is_constant_within(table, value, pairs) and _has_wells(table, names[0], request):
        for j in values:
            average_wells(table, j, pairs)
        style["wells"] = True
    samples, features = by_turn(table, found, samples, features)
    sample_rows, feature_rows = (np.unique(codes, return_index=True)[1] for codes in (samples, features))
    check_size(len(sample_rows), len(feature_rows))
    place = np.full((len(feature_rows), len(sample_rows)), -1)
    place[features, samples] = np.arange(table.n_rows)
    others = [j for j in range(len(table.names)) if j not in found + values]
    of_samples = [j for j in others if is_constant_within(table, j, samples)]
    of_features = [j for j in others if j not in of_samples and is_constant_within(table, j, features)]
    about = table.select([feature[0], *of_features]).take(feature_rows)
    own = _names(table.select(feature).take(feature_rows), about, set(request.names))
    if len(values) > 1:
        about = about.take(np.tile(np.arange(len(own)), len(values)))
        own = [f"{name} {table.names[j]}" for j in values for name in own]
    wide = _laid_out(table, values, place, own, gap=0.0 if request.absent_as_zero else np.nan)
    columns = table.select([sample[0], *of_samples]).take(sample_rows).beside(wide)
    is_counted = len(sample) > 1 and len(set(columns.texts(0))) <= _FEW_REPLICATES
    columns.id = None if is_counted else columns.names[0]  # Replicates 1 to 3 of each class name no one.
    columns.metadata, columns.repeated = set(range(len(of_samples) + 1)), wide.repeated
    columns.annotations, columns.style = annotations_of(about, wide.names), style
    columns.values = "ct" if is_ct else columns.values
    columns.notes.extend(slips)
    columns.notes.append(
        f"The table is long, so it was turned wide: {count(len(sample_rows), 'sample')} in {names[0]!r}, "
        f"{count(len(own), 'feature')} in {names[1]!r}, and their values in {names[2]!r}. "
        "`long` chooses other columns."
    )
    if unused := [table.names[j] for j in others if j not in of_features]:
        columns.notes.append(f"Its columns {listing(unused, 8)} are not features.")
    return columns
