"""Metabolomics Workbench's mwTab files and tables of results, whose second row holds the factors."""

import re

from siftvote.io.layouts.named import Layout, without


def _table(text: bytes) -> bytes:
    """An untargeted study keeps its results in another file, for which this is the sample sheet."""
    if b"_DATA_END" in text:
        return without(rb"(?s)\A.*?_DATA_START[^\r\n]*|(?<=[\r\n])[A-Z_]+_DATA_END.*")(text)
    rows = re.findall(rb"(?m)^SUBJECT_SAMPLE_FACTORS *\t([^\t]*)\t([^\t]*)\t([^\t\r\n]*)", text)
    factors = (own if subject in b"-" else b"%b | Subject:%b" % (own, subject) for subject, _, own in rows)
    return b"Samples\t%b\nFactors\t%b\n" % (b"\t".join(row[1] for row in rows), b"\t".join(factors))


RESULTS = Layout(
    "a Metabolomics Workbench table",
    signs=("Samples|Metabolite.name|Bin range.*",),
    second_row="Factors",
    opening=rb"#METABOLOMICS WORKBENCH|MS_METABOLITE_DATA_START|Samples\t[^\n]*\nFactors\t(?s:.*)_DATA_END",
    table_text=_table,
    values="amounts",
)
