"""QIIME's classic table of OTUs, which `biom convert` writes too, and QIIME 2's sheet with its types."""

from siftvote.io.cells import WORD
from siftvote.io.columns import Columns
from siftvote.io.layouts.named import Layout, fitting


def _types(columns: Columns, rows: list[list[str]]) -> int:
    for j in fitting("categorical", rows[1]):
        if columns.kinds[j, 1:].max(initial=0) < WORD:
            columns.declared[j] = columns.spelling(j)
    return 1


TABLE = Layout("a QIIME feature table", signs=("# ?OTU.?ID",), values="counts")
SHEET = Layout("QIIME 2's metadata", signs=("#q2:types",), header_offset=-1, samples_in="rows", below=_types)
