"""Long tables, with one row for each sample and feature, turned wide."""

import re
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
from siftvote.io.layouts.named import Layout
from siftvote.io.names import comma_list, name_words
from siftvote.io.request import Request

# Headings, from the likeliest to the least.
_SAMPLE = (
    r"sample ?(id|name)?|original run",
    r"(r )?(run|file ?name|raw file|replicate( name)?)|bio replicate",
    r"(subject|patient)( id)?|id",
)
_FEATURE = (
    r"(pg )?protein groups?",
    r"(feature|assay|analyte|metabolite|compound|gene|protein|peptide|probe|otu|asv|taxon) ?ids?",
    r"(pg )?(feature|assay|analyte|metabolite|compound|lipid|molecule|gene|protein|peptide|precursor|probe"
    r"|component|otu|asv|taxon|species|(bio)?marker|variable|target)s?"
    r"( name| sequence| symbol| id| accessions?)?",
)
_VALUE = (
    r"npx|npq",
    r"(pg |peak |total |relative |normali[sz]ed )?(value|intensity|area|abundance|quantity"
    r"|log ?intensities|concentration|conc|expression|counts?|result|c[tq]|reads|signal|amount)",
)
# What tells apart the rows of repeated measures: in a column's heading, or in most of its cells.
_OCCASION = re.compile(
    r"\b(visit|time ?(point|stamp)?|date|hour|day|week|month|quarter|year|session|trial|wave|round|cycle"
    r"|period|event|rep(eat|licate)?|scan|task|stimulus|condition|treatment|dose|site|location|region|tissue"
    r"|cell|image|slice|roi|field|spectrum|well|plot|subject|patient|participant)s?(\b|\d)"
    r"|^(?:[vtdw]|wk|tp) ?\d+$|^\d+ ?(h|min|d)$|^\d+ \w+ \d+$"
)
_FEWEST_NAMES, _MANY_NAMES = 8, 12


def names_samples(headings: list[str]) -> bool:
    """Whether a column is called sample or run, as in no table with samples in columns."""
    return any(re.fullmatch("|".join(_SAMPLE[:2]), name_words(name)) for name in headings[:30])


def _codes(table: Columns, j: int) -> np.ndarray:
    """Each row's value, numbered from 0 in order of appearance, with -1 for a blank."""
    return pd.factorize(table.spelling(j))[0]


def _is_constant_within(table: Columns, j: int, codes: np.ndarray) -> bool:
    is_number = table.kinds[j] == NUMBER
    values = table.numbers[j] if is_number.all() else table.spelling(j).codes
    by_code = np.empty(codes.max() + 2, values.dtype)
    by_code[codes] = values
    return bool((values == by_code[codes]).all())


def _find(table: Columns, layout: Layout, request: Request) -> tuple[int, int, int] | None:
    """The sample, feature and value columns, if the table is plainly long."""
    stored = request.style.get("long", ())
    if named := comma_list(request.long, table.has) or (stored if all(map(table.has, stored)) else ()):
        if len(named) != 3:
            raise SiftvoteError("`long` takes three columns: the sample, the feature and the value.")
        return table.require(named[0]), table.require(named[1]), table.require(named[2])
    is_wide = request.is_new and any(map(table.has, request.names[:200]))
    if (
        is_wide
        or request.samples_in
        or request.layout == "plain"
        or table.style.get("samples_in") == "columns"
    ):
        return None
    stated = [next(filter(table.has, choices), None) for choices in layout.long]
    if stated and all(stated):
        sample, feature, value = map(table.require, map(str, stated))
        return sample, feature, value
    if len(table.names) > 100 or layout.row_labels:
        return None
    target = table.find(request.target)
    values = [j for j in table.called(*_VALUE) if j != target and (table.kinds[j] == NUMBER).mean() > 0.3]
    features = [j for j in table.called(*_FEATURE) if j != target]
    doubtful = None
    for i in table.called(*_SAMPLE) if values and features else ():
        samples = _codes(table, i) + 1
        if 2 * samples.max() > len(samples) or (
            target is not None and not _is_constant_within(table, target, samples)
        ):
            continue
        for j, value in product(features, values):
            pairs = pd.factorize(samples * (table.n_rows + 1) + _codes(table, j) + 1)[0]
            if (n_pairs := pairs.max() + 1) < 2 * samples.max():
                continue
            # A protein's value may be given again beside each of its peptides.
            if _is_constant_within(table, value, pairs):
                return i, j, value
            if (
                n_pairs > 0.8 * len(samples)
                or request.sample_sheet is not None
                or names_samples([table.names[i]])
            ):
                doubtful = doubtful or (i, j, value)
    return doubtful or _find_by_shape(table, request, target)


def _crossed_columns(table: Columns, target: int | None) -> Iterator[tuple[int, int, float]]:
    """Pairs of columns of many names that never meet twice, with the share of their names that do meet."""
    worded = [j for j in np.flatnonzero(table.kinds[:, 0] == WORD).tolist() if j != target]
    sizes = {j: n for j in worded if (n := len(table.spelling(j).categories)) >= _FEWEST_NAMES}
    if not (features := list(sizes)):
        return
    is_whole = (table.kinds[:, 0] == NUMBER) & ~has_fraction(table.numbers[:, :200]).any(axis=1)
    sizes |= {i: len(pd.unique(table.numbers[i])) for i in np.flatnonzero(is_whole).tolist() if i != target}
    for i, j in product(sizes, features):
        if sizes[i] >= _FEWEST_NAMES and 0.4 <= (share := table.n_rows / (sizes[i] * sizes[j])) <= 1:
            first, second = _codes(table, i), _codes(table, j)
            if min(first.min(), second.min()) >= 0 and pd.Index(first * sizes[j] + second).is_unique:
                yield i, j, share


def _find_by_shape(table: Columns, request: Request, target: int | None) -> tuple[int, int, int] | None:
    """Under any headings: samples crossed with many names, which are not those of visits or the like."""
    sheet = request.sample_sheet
    if len(table.names) > 30 or (target is None and sheet is None):
        return None
    for i, j, share in _crossed_columns(table, target):
        if _OCCASION.search(name_words(table.names[j])):
            continue
        samples, features = _codes(table, i), _codes(table, j)
        if sheet is not None:
            is_sample = bool(sheet.best_join([(i, table.names[i], table.spelling(i).categories.tolist())]))
        else:
            is_sample = target is not None and _is_constant_within(table, target, samples)
        if not is_sample:
            continue
        varying = [
            k
            for k in range(len(table.names))
            if not (_is_constant_within(table, k, samples) or _is_constant_within(table, k, features))
        ]
        if not (measured := [k for k in varying if (table.kinds[k] == NUMBER).mean() > 0.3]):
            continue
        names = table.spelling(j).categories.tolist()
        n_occasions = sum(bool(_OCCASION.search(name_words(name))) for name in names)
        if len(varying) == 1 and share >= 0.8:
            return i, j, varying[0]
        if len(names) < max(_MANY_NAMES, 2 * len(varying), 2 * n_occasions):
            continue
        if len(values := [k for k in table.called(*_VALUE) if k in measured]) == 1:
            return i, j, values[0]
        values = values or measured
        raise SiftvoteError(
            f"The table seems long, with samples in {table.names[i]!r} and features in {table.names[j]!r}. "
            f"Choose their values among {listing(table.names[k] for k in values)}, as in "
            f"{setting(long=','.join(table.names[k] for k in (i, j, values[0])))}. If each row is a sample, "
            "set `samples_in='rows'`."
        )
    return None


def _with_reruns(
    table: Columns, found: tuple[int, int, int], samples: np.ndarray, features: np.ndarray
) -> np.ndarray:
    """The samples' codes. A further run of a sample, such as a control on each plate, gets its own."""
    pairs, cells = pd.factorize(samples * (features.max() + 1) + features)
    if len(cells) == len(pairs) or _is_constant_within(table, found[2], pairs):
        return samples
    turn = pd.Series(pairs).groupby(pairs).cumcount().to_numpy()
    runs = pd.factorize(samples * (turn.max() + 1) + turn)[0]
    sizes, is_rerun = np.bincount(runs)[runs], turn > 0
    if 2 * len(pd.unique(samples[is_rerun])) > samples.max() or 2 * sizes[is_rerun].min() <= features.max():
        pair = " and ".join(repr(table.spelling(j)[is_rerun.argmax()]) for j in found[:2])
        raise SiftvoteError(
            f"The table is long, with {listing(table.names[j] for j in found)}, but has several values for "
            f"{pair}. Keep one, or name other columns with `long`. If it is not long, set "
            "`samples_in='rows'`."
        )
    return runs


def widened(table: Columns, layout: Layout, request: Request) -> Columns:
    """The table with one row for each sample, if it is long. Otherwise the table itself."""
    if (found := _find(table, layout, request)) is None:
        return table
    names = [table.names[j] for j in found]
    is_named = (table.spelling(found[0]).codes >= 0) & (table.spelling(found[1]).codes >= 0)
    # A decoy may have a real feature's name, so it goes from a new file too if it went in training.
    if (not request.is_new or "layout" in request.style) and (is_dropped := layout.are_dropped(table)).any():
        is_named &= ~is_dropped
        table.notes.append(f"Left out {count(int(is_dropped.sum()), 'row')} of decoys or control assays.")
    if not is_named.all():
        if not is_named.any():
            raise SiftvoteError(f"No row has both {names[0]!r} and {names[1]!r}. Check `long`.")
        table = table.take(np.flatnonzero(is_named))
    samples, features = _codes(table, found[0]), _codes(table, found[1])
    samples = _with_reruns(table, found, samples, features)
    sample_rows, feature_rows = (np.unique(codes, return_index=True)[1] for codes in (samples, features))
    check_size(len(sample_rows), len(feature_rows))
    place = np.full((len(feature_rows), len(sample_rows)), -1)
    place[features, samples] = np.arange(table.n_rows)
    others = [j for j in range(len(table.names)) if j not in found]
    of_samples = [j for j in others if _is_constant_within(table, j, samples)]
    of_features = [j for j in others if j not in of_samples and _is_constant_within(table, j, features)]
    about = table.select([found[1], *of_features]).take(feature_rows)
    values, gap = table.spelling, 0.0 if request.absent_as_zero else np.nan
    wide = Columns(
        feature_names(about, set(request.names)),
        np.append(table.numbers[found[2]], gap)[place],
        np.append(table.kinds[found[2]], np.uint8(BLANK if np.isnan(gap) else NUMBER))[place],
        lambda j: values(found[2]).take(place[j], allow_fill=True),
    )
    columns = table.select([found[0], *of_samples]).take(sample_rows).beside(wide)
    columns.id, columns.metadata = names[0], set(range(len(of_samples) + 1))
    columns.annotations, columns.style = annotations_of(about, wide.names), table.style | {"long": names}
    columns.notes.append(
        f"The table is long, so it was turned wide: {count(len(sample_rows), 'sample')} in {names[0]!r}, "
        f"{count(len(feature_rows), 'feature')} in {names[1]!r}, and their values in {names[2]!r}. "
        "`long` chooses other columns."
    )
    if unused := [table.names[j] for j in others if j not in of_features]:
        columns.notes.append(f"Its columns {listing(unused, 8)} are not features.")
    return columns
