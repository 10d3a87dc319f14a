"""UCSC Xena's matrices of TCGA and GDC samples. The file does not say whether its values are logs."""

from siftvote.io.layouts.named import Layout

MATRIX = Layout("a Xena matrix", signs=("sample|Ensembl_ID|miRNA_ID", r"(TCGA|TARGET)-\w\w-\w+-\d\d\w?"))
