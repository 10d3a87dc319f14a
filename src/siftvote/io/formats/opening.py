"""Telling a file's format from its content, and handing it to that format's reader."""

import bz2
import gzip
import hashlib
import lzma
import re
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import chardet

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.io.columns import Columns
from siftvote.io.formats.arff import read_arff
from siftvote.io.formats.delimited import read_delimited
from siftvote.io.formats.excel import read_excel
from siftvote.io.formats.frames import read_frame, read_parquet
from siftvote.io.formats.spss import read_spss
from siftvote.io.formats.svmlight import is_svmlight, read_svmlight
from siftvote.io.grid import Request
from siftvote.io.reading import Source

_PACKED = {b"\x1f\x8b": gzip.decompress, b"BZh9": bz2.decompress, b"\xfd7zXZ": lzma.decompress}
# What Excel writes on Western, Central European, Cyrillic and East Asian systems.
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp932",
    "gb18030",
    "cp949",
]
_ARFF = re.compile(r"(?i)(^|[\r\n])[ \t]*@(relation|attribute)[ \t]")


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | PathLike) else "The data frame"


def open_columns(path: Source, request: Request) -> tuple[Columns, str]:
    """The columns of a file or a data frame, and its SHA-256."""
    check_choice("decimal mark", request.decimal or ".", [".", ","])
    check_choice("samples_in value", request.samples_in or "rows", ["rows", "columns"])
    if not isinstance(path, str | PathLike):
        return read_frame(path, request)
    try:
        content = Path(path).expanduser().read_bytes()
    except OSError as error:
        raise SiftvoteError(f"{path} cannot be opened: {error.strerror}. Check the path.") from error
    checksum = hashlib.sha256(content).hexdigest()
    try:
        columns = _read(_unpack(content), request)
        if not columns.n_rows:
            raise SiftvoteError("The table has column names but no rows. Check that the export finished.")
        if request.samples_in == "columns" and not columns.style:
            raise SiftvoteError("This format has its samples in rows. Leave out the samples_in option.")
    except SiftvoteError as error:
        raise SiftvoteError(f"{path}: {error}") from error
    return columns, checksum


def _unpack(content: bytes) -> bytes:
    for magic, decompress in _PACKED.items():
        if content.startswith(magic):
            try:
                return decompress(content)
            except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
                raise SiftvoteError("The compressed file is damaged or cut short. Copy it again.") from error
    return content


def _read(content: bytes, request: Request) -> Columns:
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_excel(content, request)
    if request.sheet is not None:
        raise SiftvoteError("Only a workbook has sheets. Leave out the sheet option.")
    if content.startswith(b"PAR1\x15"):
        return read_parquet(content, request)
    if content.startswith((b"$FL2", b"$FL3")):
        return read_spss(content, request.encoding)
    content, encoding = _as_utf8(content, request.encoding)
    if not content or content.isspace():
        raise SiftvoteError("The file is empty. Check that the export finished.")
    head = content[:100_000].decode(errors="ignore")
    if _ARFF.search(head):
        columns = read_arff(content.decode())
    elif is_svmlight(head):
        columns = read_svmlight(content.decode())
    else:
        columns = read_delimited(content, request)
    if not encoding.startswith(("ascii", "utf")) and not request.encoding:
        columns.notes.append(f"Read the text as {encoding}. If letters look wrong, set the encoding option.")
    return columns


def _as_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text, and the encoding that it had."""
    options: dict[str, Any] = {"include_encodings": _ENCODINGS, "compat_names": False}
    found = encoding or chardet.detect(content, max_bytes=len(content) + 1, **options)["encoding"]
    if not encoding and found in {"ascii", "utf-8"}:
        return content, found
    try:
        return content.decode(found or "").removeprefix("\ufeff").encode(), found or ""
    except (UnicodeError, LookupError) as error:
        raise SiftvoteError(
            f"This is not a table in {encoding or 'a known format or encoding'}. "
            "Save it as CSV in UTF-8, or set the encoding option."
        ) from error
