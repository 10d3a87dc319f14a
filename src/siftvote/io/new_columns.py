"""Finding a model's features among a new file's columns."""

from collections import Counter

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import count, listing, spelling_key
from siftvote.io.axis import axis_of, interpolate, interpolation, is_spectrum, usual_step
from siftvote.io.cells import MISSING_SPELLINGS, WORD
from siftvote.io.columns import Columns
from siftvote.io.reading import TableReading


def positions_of(table: Columns, names: list[str]) -> np.ndarray:
    """Each name's column, or -1. Of "Age" and "AGE", one column cannot stand for both."""
    found = [table.find(name) for name in names]
    uses = Counter(found)
    is_own = (
        j is not None and (uses[j] == 1 or table.names[j] == name)
        for name, j in zip(names, found, strict=True)
    )
    return np.array([j if own else -1 for j, own in zip(found, is_own, strict=True)])


def check_unnamed(table: Columns, reading: TableReading, source: str) -> None:
    """Without a header, only the number of columns and the classes can show that each is in its place."""
    names, target = [str(j + 1) for j in range(reading.style["width"])], reading.target
    if len(table.names) == len(names) - 1 and target in names:
        table.rename([name for name in names if name != target])
        return
    fault = None
    if len(table.names) != len(names):
        fault = f"has {count(len(table.names), 'column')}"
    elif target in names and not reading.numeric_target:
        cells = set(map(spelling_key, table.spelling(names.index(target)).categories)) - set(
            map(spelling_key, MISSING_SPELLINGS)
        )
        if cells and cells.isdisjoint(map(spelling_key, reading.classes + reading.excluded_classes)):
            fault = f"has none of the classes in column {target}"
    elif "1" in reading.features and table.n_rows > 3 and (np.diff(table.numbers[0]) == 1).all():
        fault = "begins with a running number"
    if fault:
        raise SiftvoteError(
            f"{source} {fault}, and the training file had {len(names)} columns without a header. Give the "
            "same columns in the same order, with or without the target."
        )


def on_training_axis(table: Columns, reading: TableReading) -> Columns:
    """With the points of the training spectra that can be interpolated from the table's own."""
    wanted, axis = axis_of(reading.features), axis_of(table.names)
    is_absent = ~np.isnan(wanted) & (positions_of(table, reading.features) < 0)
    own = np.flatnonzero(~np.isnan(axis) & (table.kinds.max(axis=1) < WORD))
    step = reading.style.get("step")
    if step is None and reading.columns_only and is_spectrum(points := wanted[~np.isnan(wanted)]):
        step = usual_step(points)
    # A much coarser axis has lost the peaks that the model knows.
    if not (step and is_absent.any() and is_spectrum(axis[own]) and usual_step(axis[own]) < 1.6 * step):
        return table
    left, right, weight = interpolation(axis[own], wanted)
    found = is_absent & ~np.isnan(weight)
    values = interpolate(table.numbers, own[left[found]], own[right[found]], weight[found])
    table.notes.append(
        f"Interpolated {count(int(found.sum()), 'point')} to the axis of the training spectra."
    )
    return table.beside(Columns.typed([reading.features[k] for k in np.flatnonzero(found)], values, {}))


def _check_repeats(
    table: Columns, reading: TableReading, positions: np.ndarray, source: str, warnings: list[str]
) -> None:
    if not (table.repeated or reading.repeated):
        return
    known = set(reading.repeated)
    if not (repeated := [name for name in reading.features if name in known or table.is_repeated(name)]):
        return
    if not known.issuperset(repeated) or (np.diff(positions[positions >= 0]) < 0).any():
        raise SiftvoteError(
            f"Several features share a name, such as {repeated[0]!r}, and {source} does not list them as the "
            "training file did, so they cannot be told apart. Give each feature its own name."
        )
    warnings.append(
        f"The features {listing(repeated)} share a name, so they were matched by their order alone."
    )


def find_features(
    table: Columns, reading: TableReading, absent_as_zero: bool, source: str, warnings: list[str]
) -> tuple[Columns, np.ndarray]:
    """The table with every feature of the model, and where each is."""
    names = reading.features
    if ((positions := positions_of(table, names)) < 0).any():
        table = on_training_axis(table, reading)
        positions = positions_of(table, names)
    _check_repeats(table, reading, positions, source, warnings)
    if not (absent := [name for name, j in zip(names, positions, strict=True) if j < 0]):
        return table, positions
    is_spectral = "step" in reading.style
    may_be_zero = {*reading.categories, *reading.dates, *reading.covariates}.isdisjoint(absent)
    may_be_zero &= len(absent) < len(names) and not is_spectral
    if not (table.sparse and all(map(str.isdecimal, absent))):
        if not (absent_as_zero and may_be_zero):
            advice = " If they were not detected, `absent_as_zero=True` counts them as 0." * may_be_zero
            advice += " Spectra are interpolated, but never beyond their ends or across gaps." * is_spectral
            advice += " Covariates may be in a sample sheet: give it with `labels`." * bool(
                set(reading.covariates) & set(absent)
            )
            raise SiftvoteError(
                f"{source} lacks {count(len(absent), 'column')} that the model needs: "
                f"{listing(absent, 10)}.{advice}"
            )
        table.notes.append(
            f"{count(len(absent), 'absent feature')} of {len(names):,} count as 0: {listing(absent)}."
        )
    positions[positions < 0] = len(table.names) + np.arange(len(absent))
    return table.beside(Columns.typed(absent, np.zeros((len(absent), table.n_rows)), {})), positions
