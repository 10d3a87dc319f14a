"""A workbook stores 5.3% as 0.053, where its CSV has 5.3. calamine does not tell a cell's format."""

import io
import re
import zlib
from decimal import Decimal
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

_NUMBER = rb"(-?[\d.]+(?:[eE][-+]?\d+)?)"
_IN_OPEN_DOCUMENT = rb'(office:value-type="percentage" office:value=")' + _NUMBER
_BUILT_IN = {"9", "10"}


def _in_excel(styles: bytes) -> bytes | None:
    """A pattern for the cells whose style is a percentage. A sign in quotes is only a unit."""
    root = ElementTree.fromstring(styles)
    formats = _BUILT_IN | {
        one.attrib["numFmtId"]
        for one in root.iterfind("{*}numFmts/*")
        if "%" in re.sub(r'"[^"]*"|[\\_*].', "", one.get("formatCode", ""))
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
    except (
        BadZipFile,
        KeyError,
        ElementTree.ParseError,
        zlib.error,
        EOFError,
        RuntimeError,
        ArithmeticError,
    ):
        return content  # If it is damaged, the workbook's reader will say so.
    return changed.getvalue()


def _times_100(cell: re.Match[bytes]) -> bytes:
    """Excel writes 17 digits, of which 15 are meant."""
    return cell[1] + b"%.15g" % Decimal(cell[2].decode()).scaleb(2)
