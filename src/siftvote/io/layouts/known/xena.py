"""UCSC Xena's matrices of TCGA and GDC samples. The file does not say whether its values are logs."""

from siftvote.io.layouts.named import Layout

_CORNER = "sample|Ensembl_ID|miRNA_ID|isoform_coords|peptide_target|Composite.Element.REF"

MATRIX = Layout("a Xena matrix", signs=(_CORNER, r"(TCGA|TARGET)-\w\w-\w+-\d\d\w?"))
