"""Formats known by their first bytes: some have a reader, and the rest are refused by name."""

import re
import zlib
from contextlib import suppress

from siftvote.core.errors import SiftvoteError
from siftvote.io.columns import Columns
from siftvote.io.formats.annotated import read_biom_json, read_hdf5
from siftvote.io.formats.r_objects import read_r
from siftvote.io.request import Request

HEAD = 4096
_PEAKS = "Pick its peaks with a program such as MZmine, MS-DIAL or MaxQuant, and give their table."
_SPECTRA = "Export the spectra as JCAMP-DX, SPC or CSV."
_READS = "Count the reads with a program such as Salmon, featureCounts or DADA2, and give the counts."
_TABLE = "Save its table as CSV."
_ZIP = rb"PK\x03\x04.*"
# Each format's name, its first bytes and what to do. The first that fits counts.
_UNREAD = [
    ("mzML or mzXML", rb"<.*<(indexedmzML|mzML|mzXML|mzData)\b", _PEAKS),
    ("Thermo raw", rb"\x01\xa1F\0i\0n\0n\0i\0g\0a\0n", _PEAKS),
    ("netCDF", rb"CDF[\x01\x02\x05]", _PEAKS),
    ("MGF", rb"(.*\n)?BEGIN IONS\s", _PEAKS),
    ("OMNIC", rb"Spectral (Data|Exte) File", _SPECTRA),
    ("Renishaw WiRE", rb"WDF1.{0,8}\0", _SPECTRA),
    ("PerkinElmer", rb"PEPE.{0,40}\0", _SPECTRA),
    ("Affymetrix CEL", rb"\[CEL\]|(@\0{3}\x04|;\x01)\0{3}", "Summarise the arrays by RMA, as oligo does."),
    ("Illumina IDAT", rb"IDAT.\0", "Export a table of values with minfi, sesame or GenomeStudio."),
    ("FCS", rb"FCS\d\.\d  ", "Gate the cells, and export a table with a row for each sample."),
    ("VCF or BCF", rb"##fileformat=VCF|BCF\x02", "Export dosages with plink2 --export A."),
    ("BAM or FASTQ", rb"BAM\x01|@[^\n]+\n[ACGTN]+\r?\n\+", _READS),
    ("Matrix Market", rb"%%MatrixMarket", "Join it to its names in scanpy or R, and save .h5ad or .rds."),
    (
        "QIIME 2",
        _ZIP + rb"[-0-9a-f]{36}/(metadata|VERSION|checksums|data/|prov)",
        "Run qiime tools export on it.",
    ),
    ("SAS", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "Save it as CSV with PROC EXPORT."),
    ("portable SPSS", rb".{40}ASCII SPSS PORT FILE", "Save it as .sav."),
    ("MATLAB", rb"MATLAB \d\.\d MAT-file", "Save its table as CSV with writetable."),
    ("NumPy or pickle", rb"\x93NUMPY|\x80[\x02-\x05][\x95c}\]]", "Load it in Python, and pass a data frame."),
    ("Feather", rb"ARROW1\0", "Save it as Parquet."),
    ("SQLite", rb"SQLite format 3\0", _TABLE),
    ("PDF", rb"%PDF-\d", "Ask for the spreadsheet behind it, or copy its table into one."),
    ("Word", _ZIP + rb"word/(document|_rels)|\{\\rtf", "Copy its table into a spreadsheet."),
    ("XML or HTML", rb"<(\?xml |(?i:!doctype html|html[ >]))", _TABLE),
    ("JSON", rb'(\[\s*)?\{\s*"[^"\n]*"\s*:|\[\s*\[', _TABLE),
]
# Vendors' binary files that no first bytes tell apart.
_BY_ENDING = {
    **dict.fromkeys([".raw", ".wiff", ".baf", ".tdf", ".lcd"], ("raw mass spectrometry", _PEAKS)),
    ".spc": ("Shimadzu SPC", _SPECTRA),
    ".doc": ("Word", "Copy its table into a spreadsheet."),
}


def refuse_unread(head: bytes, ending: str) -> None:
    """Raise if these first bytes are of a format that is known and not read."""
    with suppress(zlib.error):  # A folder's files come here as they are, and often gzipped.
        head = zlib.decompressobj(wbits=31).decompress(head, HEAD)
    start = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    found = [(name, advice) for name, magic, advice in _UNREAD if re.match(magic, start, re.DOTALL)]
    if b"\0" in head and ending.lower() in _BY_ENDING:
        found.append(_BY_ENDING[ending.lower()])
    if found:
        raise SiftvoteError(f"{found[0][0]} files are not read. {found[0][1]}")


def read_standard(content: bytes, request: Request) -> Columns | None:
    """The columns of an R, AnnData or BIOM file, or None for any other."""
    if re.match(rb"(RD[XA][23]\n)?(X\n\0\0\0[\2\3]|A\n[23]\n\d{6}\n)", content):
        return read_r(content, request)
    if content.startswith(b"\x89HDF\r\n"):
        return read_hdf5(content, request)
    if (lead := re.match(rb'(\xef\xbb\xbf)?(\s|#.*\n)*+(?=\{\s*")', content)) and b'"matrix_type"' in content:
        return read_biom_json(content[lead.end() :], request)
    return None
