"""BinBase's GC-TOF report. The samples are named in the rows above the annotations' headings."""

from siftvote.io.layouts.named import Layout

REPORT = Layout(
    "a BinBase report",
    also="BinBase.name",
    about="ret(ention)?.index|quant.mass|quant.mz|BB.id|mass.spec|PubChem.*|KEGG.*|InChI.?Key",
    values="amounts",
)
