"""The Genomic Data Commons' STAR counts, with one file for each sample. GDC counts reads as unstranded."""

from siftvote.io.layouts.named import Layout

COUNTS = Layout(
    "GDC's gene counts",
    signs=("gene_id", "unstranded"),
    opening=rb"(# gene-model.*\s+)?gene_id\tgene_name\tgene_type\tunstranded",
    per_file=("gene_id", "gene_name", "gene_type", "unstranded"),
    values="counts",
)
