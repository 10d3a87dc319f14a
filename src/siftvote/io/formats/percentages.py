"""A workbook stores 5.3% as 0.053, where its CSV has 5.3. calamine does not tell a cell's format."""

import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from siftvote.core.errors import SiftvoteError
from siftvote.io.formats.libraries import library

_NUMBER = rb"(-?[\d.]+(?:[eE][-+]?\d+)?)"
_IN_OPEN_DOCUMENT = rb'(office:value-type="percentage" office:value=")' + _NUMBER
_BUILT_IN = {"9", "10"}


def _is_percent(number_format: str | None) -> bool:
    """A sign in quotes is only a unit."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format or "")


def _in_excel(styles: bytes) -> bytes | None:
    """A pattern for the cells whose style is a percentage."""
    root = ElementTree.fromstring(styles)
    formats = _BUILT_IN | {
        one.attrib["numFmtId"] for one in root.iterfind("{*}numFmts/*") if _is_percent(one.get("formatCode"))
    }
    found = [
        b"%d" % k for k, one in enumerate(root.iterfind("{*}cellXfs/*")) if one.get("numFmtId") in formats
    ]
    cell = rb'(<c (?![^>]*\bt="[^n])[^>]*\bs="(?:%b)"[^>/]*>\s*(?:<f[^>]*>(?:[^<]*</f>)?\s*)?<v>)'
    return cell % b"|".join(found) + _NUMBER if found else None


def with_percentages_as_shown(content: bytes) -> bytes:
    """An .xlsx or .ods workbook with its percentages times 100. Anything else comes back as it is."""
    try:
        with ZipFile(io.BytesIO(content)) as book, ZipFile(changed := io.BytesIO(), "w") as copy:
            if "content.xml" in book.namelist():
                pattern = _IN_OPEN_DOCUMENT if b'"percentage"' in book.read("content.xml") else None
            else:
                pattern = _in_excel(book.read("xl/styles.xml"))
            if pattern is None:
                return content
            for name in book.namelist():
                copy.writestr(name, re.sub(pattern, _times_100, book.read(name)))
    except (BadZipFile, KeyError, SyntaxError, zlib.error, EOFError, RuntimeError, ArithmeticError):
        return content  # If it is damaged, the workbook's reader will say so.
    return changed.getvalue()


def percent_cells(content: bytes, sheet: str) -> Iterator[tuple[int, int]]:
    """The rows and columns of an .xls sheet's percentages. xlrd cannot open all that calamine can."""
    with suppress(SiftvoteError), library("xlrd", "Excel") as xlrd:
        book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, on_demand=True, logfile=io.StringIO()
        )
        formats = {key for key, one in book.format_map.items() if _is_percent(one.format_str)}
        styles = {k for k, one in enumerate(book.xf_list) if one.format_key in formats}
        for i, row in enumerate(book.sheet_by_name(sheet).get_rows() if styles else ()):
            yield from (
                (i, j)
                for j, one in enumerate(row)
                if one.xf_index in styles and one.ctype == xlrd.XL_CELL_NUMBER
            )


def _times_100(cell: re.Match[bytes]) -> bytes:
    """Excel writes 17 digits, of which 15 are meant."""
    return cell[1] + b"%.15g" % Decimal(cell[2].decode()).scaleb(2)
