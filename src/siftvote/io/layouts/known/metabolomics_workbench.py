"""Metabolomics Workbench's mwTab files and tables of results, whose second row holds the factors."""

from siftvote.io.layouts.named import Layout

RESULTS = Layout(
    "a Metabolomics Workbench table",
    signs=("Samples|Metabolite.name|Bin range.*",),
    second_row="Factors",
    opening=rb"#METABOLOMICS WORKBENCH|MS_METABOLITE_DATA_START",
    remarks=rb"(?s)\A.*?_DATA_START[^\r\n]*|(?<=[\r\n])[A-Z_]+_DATA_END.*",
)
