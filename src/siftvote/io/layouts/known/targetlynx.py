"""Waters TargetLynx's compound summary: for each compound a title, and then a table of the injections."""

import re

from siftvote.io.layouts.named import Layout


def _long(text: bytes) -> bytes:
    """One table, in which each row begins with its compound."""
    separator, rows = b"\t" if b"\t" in text else b",", list[bytes]()
    parts = re.split(rb'(?m)^"?Compound \d+: *(.*?)"?[,\t]*$', b"\n".join(text.splitlines()))[1:]
    for name, table in zip(parts[::2], parts[1::2], strict=True):
        header, *own = [line for line in table.splitlines() if line.strip(b", \t")] or [b""]
        rows += [] if rows else [b"Compound" + separator + header]
        rows += [b'"%b"%b%b' % (name.strip(), separator, line) for line in own]
    return b"\n".join(rows)


SUMMARY = Layout(
    "a TargetLynx compound summary",
    signs=("Compound", "#", "Name", "Area|Response"),
    samples_in="rows",
    opening=rb'\s*"?Quantify Compound Summary Report',
    table_text=_long,
    long=(("Name",), ("Compound",), ("Response", "Area")),
    values="amounts",
)
