"""From the data options to a Dataset."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from siftvote.cli import terminal
from siftvote.cli.options.groups import given
from siftvote.cli.options.reading import DataOptions, FileOptions
from siftvote.core.errors import SiftvoteError, unknown
from siftvote.io.dataset import Dataset

MAX_CASES = 20_000_000


def is_images(data: Dataset) -> bool:
    return data.reading.get("kind") == "images"


def data_summary(data: Dataset) -> dict[str, Any]:
    return {
        "n_samples": len(data),
        "n_features": int(np.prod(data.X.shape[1:])),
        "class_counts": {} if data.reading.get("target_type") == "number" else data.class_counts,
        "n_groups": None if data.groups is None else len(pd.unique(data.groups)),
        "n_unlabelled": 0 if data.unlabelled is None else len(data.unlabelled),
        "target": data.target,
        "notes": data.notes,
        "warnings": data.warnings,
        "checksum": data.checksum,
    }


def read(path: Path, file: FileOptions, options: DataOptions) -> Dataset:
    chosen = given(file) | given(options)
    chosen.pop("positive", None)
    if path.is_dir():
        return _read_folder(path, chosen)
    from siftvote.io.tables import read_table

    if options.image_size:
        raise SiftvoteError(f"--image-size is for a folder of images, and {path} is a file.")
    header = not chosen.pop("no_header", False)
    return read_table(path, header=header, **chosen)


def _read_folder(path: Path, chosen: dict) -> Dataset:
    from siftvote.io.images import read_images
    from siftvote.io.labels import unwanted_classes
    from siftvote.recipes.images import IMAGE_SIZE

    for name in sorted(chosen.keys() - {"groups", "image_size", "classes", "exclude_classes"}):
        raise SiftvoteError(f"--{name.replace('_', '-')} is for tables, and {path} is a folder of images.")
    size = IMAGE_SIZE
    if "image_size" in chosen:
        sides = chosen["image_size"].lower().split("x")
        if len(sides) > 2 or not all(side.strip().isdecimal() for side in sides):
            raise SiftvoteError(f"--image-size is HEIGHTxWIDTH, such as 48x48, not {chosen['image_size']!r}.")
        size = (int(sides[0]), int(sides[-1]))
    data = read_images(path, size, chosen.get("groups"))
    unwanted = unwanted_classes(
        list(data.class_counts), chosen.get("classes"), chosen.get("exclude_classes", ())
    )
    return data.take(np.flatnonzero(~np.isin(data.y, unwanted))) if unwanted else data


def read_labelled(path: Path, file: FileOptions, options: DataOptions) -> Dataset:
    """The data to learn from, with what the reader found said aloud."""
    data = read(path, file, options)
    if data.y is None:
        raise SiftvoteError(f"Say which column of {path} holds the class, with --target.")
    if options.positive is not None and options.positive not in data.class_counts:
        raise unknown("class", options.positive, data.class_counts)
    if data.groups is not None and (n_groups := len(pd.unique(data.groups))) < 2:
        raise SiftvoteError(f"--groups finds only {n_groups} subject. Check the column or the pattern.")
    if (
        not options.numeric_target
        and np.asarray(data.y).dtype.kind in "iuf"
        and len(counts := data.class_counts) > 20
    ):
        data.notes.append(
            f"The target has {len(counts):,} different numbers. If it is a measurement, add --numeric-target."
        )
    data = as_cases(data)
    for note in data.notes:
        terminal.say(note)
    return data


def as_cases(data: Dataset) -> Dataset:
    """A row of frequency k as k rows, so that folds hold out cases and not whole cells of a table."""
    if data.frequency is None:
        return data
    name = data.reading["frequency"]
    if (data.frequency % 1).any():
        raise SiftvoteError(
            f"The frequencies in {name!r} are not whole numbers. For survey weights, use --weights."
        )
    if (n_cases := data.frequency.sum()) > MAX_CASES:
        raise SiftvoteError(
            f"{name!r} counts {n_cases:,.0f} cases and the limit is {MAX_CASES:,}. Use --weights."
        )
    cases = data.take(np.repeat(np.arange(len(data)), data.frequency.astype(np.intp)))
    cases.warnings.append(
        f"By {name!r}, the {len(data):,} rows stand for {len(cases):,} cases, which are taken to be distinct "
        "individuals. If they are survey weights, the accuracy is too high: use --weights."
    )
    measured = data.X.select_dtypes("number")
    if (
        data.groups is None
        and n_cases > len(data)
        and ((measured % 1 > 0).any() & (measured.nunique() > max(10, len(data) / 2))).any()
    ):
        raise SiftvoteError(
            f"The rows hold measurements, so {name!r} seems to weigh individuals and not to count alike "
            "cases. Copies would be on both sides of each split. Use --weights, or round the measurements."
        )
    return replace(cases, frequency=None)


def read_test_set(path: Path, training: Dataset, file: FileOptions, options: DataOptions) -> Dataset:
    """The test set. What it seems to share with the training set goes into the latter's warnings."""
    from siftvote.io.overlap import overlap_warnings
    from siftvote.io.tables import read_new

    if is_images(training):
        data = read(path, file, options)
    else:
        data = as_cases(read_new(path, training.reading, labelled=True, labels=options.labels, **given(file)))
    if data.checksum == training.checksum:
        raise SiftvoteError(
            f"The test set {path} is the training set. Give other samples, or leave --test out."
        )
    for sentence in data.notes + data.warnings:
        terminal.say(f"{path}: {sentence}")
    training.warnings += overlap_warnings(training, data)
    return data


def read_for_model(
    paths: list[Path], model: Any, reading: dict[str, Any] | None, file: FileOptions
) -> list[Dataset]:
    """New samples, read as in training. A model saved from Python has only its columns to go by."""
    if reading is None and hasattr(model, "size_"):
        reading = {"kind": "images", "size": model.size_}
    if reading and reading.get("kind") == "images":
        from siftvote.io.images import read_new_images

        if tables := [path for path in paths if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".arff")]:
            raise SiftvoteError(f"This model was fitted on images, and {tables[0]} is a table. Give images.")
        return [read_new_images(paths, reading)]
    from siftvote.io.cells import spell
    from siftvote.io.new_tables import read_new, reading_of_columns

    if reading is None:
        if not hasattr(model, "feature_names_in_") or not hasattr(model, "predict"):
            raise SiftvoteError(
                "Only a classifier fitted on named columns can read a file. Fit one on a DataFrame."
            )
        names, levels = model.schema_.names, model.schema_.levels
        categories = {names[j]: [spell(level) for level in own] for j, own in levels.items()}
        reading = reading_of_columns(names.tolist(), categories)
    return [read_new(path, reading, **given(file)) for path in paths]
