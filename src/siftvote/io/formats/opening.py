"""Telling a file's format from its content, and handing it to that format's reader."""

import bz2
import gzip
import hashlib
import io
import lzma
import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import chardet

from siftvote.core.errors import SiftvoteError, check_choice, check_count
from siftvote.core.parallel import check_stop
from siftvote.core.text import listing
from siftvote.io.columns import Columns
from siftvote.io.folders import list_folder
from siftvote.io.formats.arff import read_arff
from siftvote.io.formats.delimited import read_delimited
from siftvote.io.formats.excel import read_excel
from siftvote.io.formats.frames import read_frame, read_parquet
from siftvote.io.formats.mztab import is_mztab, read_mztab
from siftvote.io.formats.sample_files import read_sample_files, sample_file_layout
from siftvote.io.formats.spectra import find_spectra, is_spectra, parse_spectra, spectra_columns
from siftvote.io.formats.standard import HEAD, read_standard, refuse_unread
from siftvote.io.formats.statistical import is_statistical, read_statistical
from siftvote.io.formats.svmlight import is_svmlight, read_svmlight
from siftvote.io.layouts.named import known_layouts
from siftvote.io.names import Source
from siftvote.io.request import Request

_PACKED = {rb"\x1f\x8b": gzip.decompress, rb"BZh[1-9]1AY&SY": bz2.decompress, rb"\xfd7zXZ": lzma.decompress}
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16"]
# What Excel writes on European, Turkish and East Asian systems.
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030", "cp949"]
_ACCENTED_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][@-z\x80-\xff]*")
_ARFF = re.compile(r"(?i)(^|[\r\n])[ \t]*@(relation|attribute)[ \t]")


def source_name(source: Source) -> str:
    return str(source) if isinstance(source, str | PathLike) else "The data frame"


def open_columns(source: Source, request: Request) -> tuple[Columns, str]:
    """The columns of a file, a folder of spectra or a data frame, and its SHA-256."""
    check_choice("decimal mark", request.decimal or ".", [".", ","])
    check_choice("samples_in value", request.samples_in or "rows", ["rows", "columns"])
    check_choice("layout", request.layout or "plain", ["plain", "general", *dict(known_layouts())])
    check_count("header_row", 1 if request.header_row is None else request.header_row)
    if not isinstance(source, str | PathLike):
        return read_frame(source, request)
    path = Path(source).expanduser()
    try:
        if path.is_dir():
            return _read_folder(path, request)
        content = path.read_bytes()
        with ThreadPoolExecutor(1) as meanwhile:
            checksum = meanwhile.submit(hashlib.sha256, content)
            columns = _read(_unpack(content), Path(path.name), request)
        columns.style["percent"] = True
        if not columns.n_rows:
            raise SiftvoteError("The table has column names but no rows. Check that the export finished.")
        if request.samples_in == "columns" and "samples_in" not in columns.style:
            raise SiftvoteError("This format says where its samples lie. Leave out `samples_in`.")
    except OSError as error:
        raise SiftvoteError(
            f"{source} cannot be opened: {error.strerror or error}. Check the path."
        ) from error
    except SiftvoteError as error:
        raise SiftvoteError(f"{source}: {error}") from error
    return columns, checksum.result().hexdigest()


def _read_folder(folder: Path, request: Request) -> tuple[Columns, str]:
    """A file for each sample: its counts, or else its spectrum."""
    names, checksum = list_folder(folder)[1], hashlib.sha256()
    probes = (_unpack((folder / name).read_bytes()) for name in names[:12])
    if layout := next(filter(None, (sample_file_layout(one, request) for one in probes)), None):
        files = dict[Path, Any]()
        for name in names:
            check_stop()
            if sample_file_layout(content := _unpack((folder / name).read_bytes()), request) is layout:
                files[name] = content
                checksum.update(content)
        columns = read_sample_files(files, layout, request)
    else:
        columns = spectra_columns(files := find_spectra(folder, names, checksum.update, request), request)
    if passed_over := [name for name in names if name not in files]:
        columns.notes.append(f"Passed over {listing(passed_over)}.")
    return columns, checksum.hexdigest()


def _unpack(content: bytes) -> bytes:
    for magic, decompress in _PACKED.items():
        if re.match(magic, content):
            try:
                return decompress(content)
            except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
                raise SiftvoteError("The compressed file is damaged or cut short. Copy it again.") from error
    return content


def _read(content: bytes, name: Path, request: Request) -> Columns:
    if columns := read_standard(content, request):
        return columns
    if not is_spectra(content):
        refuse_unread(content[:HEAD], name.suffix)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_excel(content, request)
    if request.sheet is not None:
        raise SiftvoteError("Only a workbook has sheets. Leave out `sheet`.")
    if content.startswith(b"PAR1\x15"):
        return read_parquet(content, request)
    if is_statistical(content):
        return read_statistical(content, request)
    if (is_spectra(content) or request.style.get("spectra")) and (spectra := parse_spectra(content)):
        return spectra_columns({name: spectra}, request)
    content, encoding = _as_utf8(content, request)
    if not content or content.isspace():
        raise SiftvoteError("The file is empty. Check that the export finished.")
    head = content[:100_000].decode(errors="ignore")
    if _ARFF.search(head):
        columns = read_arff(content.decode())
    elif is_mztab(head):
        columns = read_mztab(content.decode(), request)
    elif is_svmlight(head):
        columns = read_svmlight(content.decode(), request)
    elif layout := sample_file_layout(content, request):
        columns = read_sample_files({name: content}, layout, request)
    else:
        columns = read_delimited(content, request)
    if not encoding.lower().startswith(("ascii", "utf")):
        columns.style["encoding"] = encoding
        if not request.encoding:
            columns.notes.append(f"Read the text as {encoding}. If letters look wrong, set `encoding`.")
    return columns


def _likeliest_encoding(content: bytes) -> str | None:
    """The detector gets each word with a letter beyond ASCII once, since digits and repeats mislead it."""
    lines = b"".join(islice((line for line in io.BytesIO(content) if not line.isascii()), 1000))
    words = dict.fromkeys(word[0] for word in islice(_ACCENTED_WORD.finditer(lines), 5000))
    telling = content[:1000] if b"\0" in content[:1000] else b" ".join(words)
    return chardet.detect(telling, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)["encoding"]


def _as_utf8(content: bytes, request: Request) -> tuple[bytes, str]:
    """The text, and the encoding that it had. Of code pages, the training file's is the likeliest."""
    if not (found := request.encoding):
        if content.isascii() and b"\0" not in content[:1000]:
            return content, "ascii"
        if (found := _likeliest_encoding(content)) in _CODE_PAGES:
            found = request.style.get("encoding") or found
    try:
        return content.decode(found or "").removeprefix("\ufeff").encode(), found or ""
    except (UnicodeError, LookupError) as error:
        raise SiftvoteError(
            f"This is not a table in {found or 'a known format or encoding'}. "
            "Save it as CSV in UTF-8, or set `encoding`."
        ) from error
