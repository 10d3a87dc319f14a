"""cBioPortal's matrices, and its clinical files, in which four rows that begin with # precede the header."""

from siftvote.io.layouts.named import Layout

CLINICAL = Layout(
    "a cBioPortal clinical file",
    signs=("PATIENT_ID|SAMPLE_ID",),
    samples_in="rows",
    also="#?STRING",
    id="SAMPLE_ID|PATIENT_ID",
    blank=r"NA|\[(Not Available|Not Applicable|Not Evaluated|Unknown|Pending|Discrepancy)\]",
)
MATRIX = Layout(
    "a cBioPortal matrix",
    signs=("Hugo_Symbol|Entrez_Gene_Id|Composite.Element.REF",),
    unless="Sample_Id|Tumor_Sample_Barcode",  # Lists of mutations and of copy numbers.
    about="Entrez_Gene_Id|Cytoband",
)
