"""QIIME's classic table of OTUs, which `biom convert` writes too, and QIIME 2's sheet and bar plot."""

from siftvote.io.cells import MISSING_SPELLINGS, WORD
from siftvote.io.columns import Columns
from siftvote.io.layouts.named import Layout, fitting
from siftvote.io.roles.kinds import without


def _types(columns: Columns, rows: list[list[str]]) -> int:
    spelling, declared = columns.spelling, columns.declared
    for j in fitting("categorical", rows[1]):
        if columns.kinds[j, 1:].max(initial=0) < WORD:
            declared[j] = without(spelling(j), {*MISSING_SPELLINGS})
    columns.spelling = lambda j: declared[j] if j in declared else spelling(j)
    return 1


TABLE = Layout("a QIIME feature table", signs=("# ?OTU.?ID",), values="counts")
BAR_PLOT = Layout(
    "the table of a QIIME 2 bar plot",
    signs=("index", "([dk]|D_0)__.+;.+"),
    samples_in="rows",
    id="index",
    about="(?![dk]__|D_0__|Unassigned).*",
    values="counts",
)
SHEET = Layout("QIIME 2's metadata", signs=("#q2:types",), header_offset=-1, samples_in="rows", below=_types)
