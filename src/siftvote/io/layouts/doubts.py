"""Signs that a general reading has gone wrong. Each stops it with the likely readings and their options."""

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import setting
from siftvote.core.text import count, listing
from siftvote.io.cells import BLANK, NUMBER, WORD, has_fraction
from siftvote.io.columns import Columns
from siftvote.io.layouts.finishing import place_of
from siftvote.io.layouts.named import GENERAL
from siftvote.io.request import Request
from siftvote.io.roles.limits import BOUND

_AS_IT_IS = "To read it as it is, set `layout='general'`."
_MANY_MEASURES, _LOOKED_AT, _HIGHEST_CODE = 50, 200, 10


def _row_of_text(table: Columns) -> tuple[int, list[str]] | None:
    """The first row that has words where the others have numbers, and those words."""
    kinds = table.kinds[:_LOOKED_AT, :100_000]
    numeric = np.flatnonzero((kinds == NUMBER).sum(axis=1) > 2 * (kinds == WORD).sum(axis=1))
    n_words = (kinds[numeric] == WORD).sum(axis=0)
    for i in np.flatnonzero((n_words > 1) & (2 * n_words > len(numeric)))[:20].tolist():
        cells = (str(table.spelling(j)[i]) for j in numeric[kinds[numeric, i] == WORD][:8].tolist())
        # One word throughout, such as "failed", is a sample that has no values.
        if len(words := list(dict.fromkeys(cell for cell in cells if not BOUND.fullmatch(cell)))) > 1:
            return i, words
    return None


def _row_of_headings(table: Columns) -> tuple[int, list[str]] | None:
    """The first row, if it has a text of its own in most columns of a few categories."""
    if table.n_rows < 30:
        return None
    columns = [table.spelling(j) for j in np.flatnonzero(table.kinds[:30, 0] == WORD).tolist()]
    few = [one for one in columns if 5 * len(one.categories) < table.n_rows]
    words = [str(one[0]) for one in few if (one.codes == one.codes[0]).sum() == 1]
    return (0, words) if len(words) > max(2, 0.7 * len(few)) else None


def check_rows(table: Columns, request: Request) -> None:
    """Ask if a sample is a row of text, or if more numbers lie above the header than below."""
    place = place_of(request)
    if (
        not request.may_ask
        or place is None
        or place.layout is not GENERAL
        or len(place.samples) != table.n_rows
    ):
        return
    header = place.row_number(place.grid.rows[place.header])
    if found := _row_of_text(table) or _row_of_headings(table):
        (i, words), samples = found, place.samples
        if place.is_turned:
            where, choices = f"Column {place.letters(samples[i])}", [setting(samples_in="rows")]
            if 2 * i > len(samples):
                choices.insert(0, setting(cells=f"A1:{place.letters(samples[i - 1])}"))
        else:
            where = f"Row {(number := place.row_number(samples[i]))}"
            rest = (
                {"cells": f"A1:{number - 1}"} if i > 2 else {"header_row": header, "cells": f"A{number + 1}:"}
            )
            choices = [
                f"{setting(**rest)} to leave it out",
                f"{setting(header_row=number)} if it is the header",
            ]
        raise SiftvoteError(
            f"{where} has text such as {listing(words, 2)}, unlike the samples. "
            f"Set {', or '.join(choices)}. {_AS_IT_IS}"
        )
    if (
        not place.is_turned
        and place.header > max(table.n_rows / 2, 8)
        and place.grid.filled(place.header).mean() > 0.5
    ):
        raise SiftvoteError(
            f"Another table seems to lie above row {header}. Set {setting(header_row=header)} for the lower, "
            f"or {setting(cells=f'A1:{header - 1}')} for the upper."
        )


def check_features(table: Columns, features: list[str], nominal: list[str], request: Request) -> None:
    """Ask if text or flags lie among many measurements, or if most of these were left out."""
    if not request.may_ask or table.style["layout"] != "general":
        return
    some = table.numbers[:, :_LOOKED_AT]
    n_measured = (has_fraction(some) | (np.abs(some) > _HIGHEST_CODE)).any(axis=1).sum()
    if n_measured < _MANY_MEASURES or request.columns or request.drop or request.keep or request.nominal:
        return
    if 2 * len(features) < len(table.names) - len(table.metadata):
        raise SiftvoteError(
            f"Only {len(features):,} of {len(table.names):,} columns could be features, so the table may be "
            f"misread. Set `header_row`, `cells` or `samples_in`. {_AS_IT_IS}"
        )
    first = [j for j in map(table.find, features[:10]) if j is not None]
    is_sparse = (table.kinds == BLANK).mean(axis=1) > 0.5
    flags = [
        table.names[j]
        for j in first
        if is_sparse[j] and is_sparse.mean() < 0.1 and len(table.spelling(j).categories) < 2
    ]
    if odd := list(dict.fromkeys(flags + nominal)):
        choice = setting(drop=",".join(odd)) if len(odd) <= 30 else "`header_row`, `cells` or `samples_in`"
        raise SiftvoteError(
            f"{count(len(odd), 'column')} of text or flags, such as {listing(odd, 3)}, would be features "
            f"among {len(features) - len(odd):,} measurements. Set {choice}. {_AS_IT_IS}"
        )
