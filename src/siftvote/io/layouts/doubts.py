"""Signs that a general reading has gone wrong. Each stops it with the likely readings and their options."""

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import setting
from siftvote.core.text import count, listing
from siftvote.io.cells import BLANK, NUMBER, WORD, count_measured, has_fraction
from siftvote.io.columns import Columns
from siftvote.io.layouts.finishing import MANY_MEASURES, place_of
from siftvote.io.layouts.named import GENERAL
from siftvote.io.layouts.place import Place
from siftvote.io.reading import TableReading
from siftvote.io.request import Request
from siftvote.io.roles.limits import BOUND

_AS_IT_IS = "To read it as it is, set `layout='general'`."
_LOOKED_AT, _FEW_COLUMNS = 200, 10


def _rows_of_text(table: Columns) -> dict[int, list[str]]:
    """The first rows that have words where the others have numbers, each with those words."""
    kinds = table.kinds[:_LOOKED_AT, :100_000]
    numeric = np.flatnonzero((kinds == NUMBER).sum(axis=1) > 2 * (kinds == WORD).sum(axis=1))
    n_words, found = (kinds[numeric] == WORD).sum(axis=0), {}
    is_wordy = (n_words > 1) & (2 * n_words > len(numeric))
    for i in np.flatnonzero(is_wordy)[:20].tolist():
        columns = [
            table.spelling(j)[: len(is_wordy)] for j in numeric[kinds[numeric, i] == WORD][:8].tolist()
        ]
        # What other samples have too, such as "Don't know", is an answer.
        cells = (str(one[i]) for one in columns if one.codes[i] not in one.codes[~is_wordy])
        found[i] = list(dict.fromkeys(cell for cell in cells if not BOUND.fullmatch(cell)))
    # One word throughout, such as "failed", is a sample that has no values.
    return found if any(len(words) > 1 for words in found.values()) else {}


def _row_of_headings(table: Columns) -> dict[int, list[str]]:
    """The first row, if it has a text of its own in most columns of a few categories."""
    if table.n_rows < 30:
        return {}
    columns = [table.spelling(j) for j in np.flatnonzero(table.kinds[:30, 0] == WORD).tolist()]
    few = [one for one in columns if 5 * len(one.categories) < table.n_rows]
    words = [
        str(one[0]) for one in few if (one.codes == one.codes[0]).sum() == 1 and not BOUND.fullmatch(one[0])
    ]
    return {0: words} if len(words) > max(2, 0.7 * len(few)) else {}


def _are_headings_classes(table: Columns, target: str | None) -> bool:
    """Whether most headings of a tall table of measurements repeat, and the target holds no classes."""
    width = len(table.names)
    if not (table.repeated and table.n_rows > width > _FEW_COLUMNS):
        return False
    if (j := table.find(target)) is not None and not has_fraction(table.numbers[j]).any():
        return False
    return 2 * sum(map(table.is_repeated, table.names)) > width and 2 * count_measured(table.numbers) > width


def _ways_around(rows: list[int], place: Place) -> str:
    """The options that leave out these samples, or take the first for the header."""
    samples, first = place.samples, rows[0]
    if place.is_turned:
        return (
            setting(cells=f"A1:{place.letters(samples[first - 1])}")
            if 2 * first > len(samples)
            else "`cells`"
        )
    number, last = (
        place.row_number(samples[first]),
        place.row_number(samples[max(i for i in rows if i < first + 12)]),
    )
    header = place.row_number(place.grid.rows[place.header])
    rest = (
        setting(cells=f"A1:{number - 1}") if first > 2 else setting(header_row=header, cells=f"A{last + 1}:")
    )
    return f"{setting(header_row=number)} if it is the header, or {rest}"


def check_rows(table: Columns, request: Request) -> None:
    """Ask if a sample is a row of text, if the headings are classes, or if another table lies above."""
    if not request.may_ask or (place := place_of(request)) is None or place.layout is not GENERAL:
        return
    if "long" not in table.style and (found := _rows_of_text(table) or _row_of_headings(table)):
        at = place.samples[first := next(iter(found))]
        where = f"Column {place.letters(at)}" if place.is_turned else f"Row {place.row_number(at)}"
        raise SiftvoteError(
            f"{where} has text such as {listing(found[first][:2])}, unlike the samples. "
            f"Set {_ways_around(list(found), place)} to leave it out. {_AS_IT_IS}"
        )
    ids = table.texts(0) if place.is_turned and table.id else np.zeros(0)
    if 2 < (n_ids := len(set(ids))) < len(ids) and np.array_equal(ids, np.resize(ids[:n_ids], len(ids))):
        raise SiftvoteError(
            f"The samples' names begin again in column {place.letters(place.samples[n_ids])}, as those of a "
            f"second block do. Set {setting(cells=f'A1:{place.letters(place.samples[n_ids - 1])}')} for the "
            f"first. {_AS_IT_IS}"
        )
    if not place.is_turned and _are_headings_classes(table, request.target):
        raise SiftvoteError(
            f"Most headings repeat, such as {listing(sorted(table.repeated)[:2])}, as classes above samples "
            f"do. Set {setting(samples_in='columns')}, or `header_row` for another row of names. {_AS_IT_IS}"
        )
    is_low = not place.is_turned and place.header > max(table.n_rows / 2, 8)
    if is_low and place.grid.filled(place.header).mean() > 0.5:
        header = place.row_number(place.grid.rows[place.header])
        raise SiftvoteError(
            f"Another table seems to lie above row {header}. Set {setting(header_row=header)} for the lower, "
            f"or {setting(cells=f'A1:{header - 1}')} for the upper."
        )


def check_features(table: Columns, reading: TableReading, request: Request) -> None:
    """Ask if text or flags lie among many measurements, or if most of these were left out."""
    is_chosen = request.layout or request.columns or request.drop or request.keep or request.nominal
    if is_chosen or reading.layout != "general":
        return
    n_measured, features = count_measured(table.numbers), reading.features
    if n_measured >= MANY_MEASURES and 2 * len(features) < len(table.names) - len(table.metadata):
        raise SiftvoteError(
            f"Only {len(features):,} of {len(table.names):,} columns could be features, so the table may be "
            f"misread. Set `header_row`, `cells` or `samples_in`. {_AS_IT_IS}"
        )
    before = table.names[: min(table.find(reading.id) or 0, 10)]
    odd = [
        name
        for j, name in enumerate(before)
        if name in features and (table.kinds[j] == BLANK).any() and len(table.spelling(j).categories) < 2
    ]
    odd += list(reading.categories) if n_measured >= max(MANY_MEASURES, len(reading.categories)) else []
    if odd := [name for name in dict.fromkeys(odd) if name not in reading.covariates]:
        choice = setting(drop=",".join(odd)) if len(odd) <= 30 else "`header_row`, `cells` or `samples_in`"
        raise SiftvoteError(
            f"{count(len(odd), 'column')} of text or flags, such as {listing(odd[:3])}, would be features "
            f"among {len(features) - len(odd):,} measurements. Set {choice}. {_AS_IT_IS}"
        )
