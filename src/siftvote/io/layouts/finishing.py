"""What a table's layout says of it, in any format, once it is columns."""

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.data.value_kinds import of_assay
from siftvote.io.cells import NUMBER, WORD, count_measured
from siftvote.io.columns import Columns
from siftvote.io.layouts.long_tables import widened
from siftvote.io.layouts.named import GENERAL, fitting, recognised
from siftvote.io.layouts.place import Place
from siftvote.io.request import Request

_SPLITS = "split|(data.?|sub)?set|partition|group"
_SETS = "train(ing)?|test(ing)?|val(id(ation)?)?|discovery|holdout"
MANY_MEASURES, _FEW_OTHERS = 50, 10


def place_of(request: Request) -> Place | None:
    """Where the table was found, if the file is one of cells."""
    return next((one for one in request.seen if isinstance(one, Place)), None)


def _set_margins_aside(table: Columns, target: str | None) -> None:
    """Text before and after a long run of measurements describes the samples, as does all beyond it."""
    kinds, width = table.kinds[:, :200], len(table.names)
    texts = np.flatnonzero((kinds == WORD).sum(axis=1) > (kinds == NUMBER).sum(axis=1))
    texts = texts[texts != table.find(target)]
    edges = np.array([-1, *texts, width])
    start, end = edges[(k := int(np.diff(edges).argmax()))] + 1, edges[k + 1]
    outside = {*range(start), *range(end, width)} - table.metadata - {table.find(target)}
    outside = {j for j in outside if of_assay([table.names[j]])[0] or j in texts}  # Age is no run's figure.
    if count_measured(table.numbers[start:end]) >= MANY_MEASURES and len(outside - {*texts}) <= _FEW_OTHERS:
        table.metadata |= outside
        if shown := listing((table.names[j] for j in sorted(outside)), 8):
            table.notes.append(
                f"These describe the samples, and are not features: {shown}. `keep` brings one back."
            )


def finished(table: Columns, request: Request) -> Columns:
    """With one row for each sample, and with the layout's name in its style."""
    if (place := place_of(request)) is not None:
        layout = place.layout
    elif request.header_row or request.cells:
        raise SiftvoteError(
            "Only a text file or a workbook has rows to choose. Leave out `header_row` and `cells`."
        )
    else:
        request.seen.append(table)
        found = (one for one, _ in recognised([table.names[:200]], request))
        layout = next((one for one in found if one.samples_in != "columns" and not one.row_labels), GENERAL)
    if request.layout not in {None, "plain", layout.name}:
        raise SiftvoteError(
            f"The table lacks the headings of the layout {request.layout!r}. Leave out `layout`."
        )
    table = widened(table, layout, request)
    if layout.samples_in == "rows" and "long" not in table.style:
        table.id = next((table.names[j] for j in layout.id_among(table.names)), table.id)
        table.metadata.update(fitting(layout.about, table.names))
        if own := [table.names[j] for j in sorted(table.metadata)]:
            table.notes.append(
                f"These describe the run, and are not features: {listing(own, 8)}. `keep` brings one back."
            )
    for j in fitting(_SPLITS, table.names[:1000]):
        levels = table.spelling(j).categories
        if len(fitting(_SETS, levels)) == len(levels) > 0:
            table.metadata.add(j)
            table.notes.append(
                f"{table.names[j]!r} records an earlier analysis's sets, so it is not a feature."
            )
    table = layout.finish(table, request)
    is_plain = layout is GENERAL and (place is None or place.is_plain) and "long" not in table.style
    if layout is GENERAL and not (is_plain or request.is_new or request.is_sheet or request.layout):
        _set_margins_aside(table, request.target)
    table.style["layout"] = "plain" if is_plain else layout.name
    table.style["given_layout"] = request.layout if layout is GENERAL else None
    if layout is not GENERAL:
        table.values = layout.values_of(table) or table.values
        table.notes.insert(0, f"Recognised as {layout.title}. To overrule that, set `layout='general'`.")
    return table
