"""Luminex xPONENT's results: settings, then a block for each figure with a row for each well."""

from siftvote.io.layouts.named import Layout, without

# Every run has the medians, with or without a standard curve.
MEDIANS = Layout(
    "Luminex xPONENT's median intensities",
    signs=("Location", "Sample", "Total.Events"),
    samples_in="rows",
    opening=rb'"?Program"?[,;\t]"?(xPONENT|Luminex)',
    table_text=without(rb'(?s)\A.*?DataType:"?[,;\t]"?Median[^\r\n]*|(?<=[\r\n])"?DataType:.*'),
    id="Sample",
    about="Location|Total.Events|Notes",
    values="amounts",
)
