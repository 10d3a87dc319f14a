"""The sparse text format of svmlight and LIBSVM."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.io.cells import categories_of, parse_numbers, text_array
from siftvote.io.columns import Columns, check_size
from siftvote.io.request import Request

_START = re.compile(r"([^\s,;:]+[ \t]+)?(qid:\d+[ \t]+)?\d+:[-+.\deE]+(\s|$)")
_LABEL = re.compile(r"[^\s:]+(?=\s|$)")


def _records(text: str) -> Iterator[str]:
    return (record for line in text.splitlines() if (record := line.partition("#")[0].strip()))


def is_svmlight(head: str) -> bool:
    # A row of zeros is a label alone.
    records = [record for record in islice(_records(head), 20) if not re.fullmatch(r"[-+.\w]+", record)]
    return bool(records) and all(map(_START.match, records[:3]))


def read_svmlight(text: str, request: Request) -> Columns:
    """Columns are named by the file's own indices, or by the training file's if that counted otherwise."""
    from sklearn.datasets import load_svmlight_file

    records = list(_records(text))
    labels = [found[0] if (found := _LABEL.match(record)) else "" for record in records]
    body = "".join(f"0 {record[len(label) :]}\n" for record, label in zip(records, labels, strict=True))
    try:
        matrix = load_svmlight_file(io.BytesIO(body.encode()), zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        raise SiftvoteError(
            f"The svmlight file cannot be read ({error}). Give a label, then rising index:value pairs."
        ) from error
    used, notes = np.unique(matrix.indices), ["Read as svmlight."]
    first, last = int(0 not in used), matrix.shape[1] - 1
    # Hashed features have millions of indices, of which a file uses few.
    indices = used if last > max(10_000, 2 * len(used)) else np.arange(first, last + 1)
    check_size(len(labels), len(indices))
    numbers = np.zeros((len(indices) + 1, len(labels)))
    numbers[np.searchsorted(indices, matrix.indices), matrix.tocoo().row], numbers[-1] = matrix.data, np.nan
    old_first, old_last = request.style.get("indices", (first, last))
    is_lower = first < old_first and last < old_last
    is_higher = first > old_first and last == old_last + 1 == len(used)
    if is_lower or is_higher:
        indices = indices + old_first - first
        notes.append(
            f"The indices count from {first} and the training file's from {old_first}, so they were shifted."
        )
    declared = {len(indices): categories_of(text_array(_one_spelling(labels)))}
    names, style = [*map(str, indices.tolist()), "label"], {"indices": [first, last]}
    return Columns.typed(names, numbers, declared, notes=notes, target="label", sparse=True, style=style)


def _one_spelling(labels: list[str]) -> list[str]:
    """A label is a number here, so +1, 1 and 1.0 all get the spelling that is commonest."""
    spellings = [label for label, _ in Counter(labels).most_common()]
    usual: dict[float, str] = {}
    values = parse_numbers(text_array(spellings))[0].tolist()
    meant = {
        label: label if np.isnan(value) else usual.setdefault(value, label)
        for label, value in zip(spellings, values, strict=True)
    }
    return [meant[label] for label in labels]
