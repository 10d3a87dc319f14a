"""A folder with images, with one subfolder per class or a sample sheet, as a Dataset."""

from collections import Counter
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.notices import setting
from siftvote.core.options import options_among
from siftvote.core.text import listing
from siftvote.images.embedding import TEXTURE, Embedding
from siftvote.images.faces import CROPS, SEARCH_SIDE, mostly_hold_small_faces
from siftvote.images.likeness import IDENTICAL, SURE, cuts, likest_pairs
from siftvote.images.pixels import read_picture
from siftvote.images.reading.files import (
    IMAGE_SIZE,
    ImageReading,
    Size,
    check_size,
    detailed_size,
    draft_side,
    images_under,
)
from siftvote.images.reading.sheet import KEY, beside_sheet
from siftvote.images.reading.subjects import (
    SPLIT_NAME,
    can_hold_out,
    find_subjects,
    subjects_by_pattern,
)
from siftvote.io.dataset import Dataset, Reading
from siftvote.io.names import FilePath, Names
from siftvote.io.request import given_options
from siftvote.io.roles.copies import merged_subjects
from siftvote.io.roles.labels import unwanted_classes
from siftvote.io.tables import read_table

_ABOUT_COLUMNS = {"positive", "columns", "drop", "keep", "no_header", "values"}
SHEET_OPTIONS: set[str] = options_among("Data", "labels", "id", "missing", "encoding").keys() - _ABOUT_COLUMNS


def read_images(
    folder: FilePath,
    size: Size | None = None,
    groups: str | None = None,
    *,
    no_groups: bool = False,
    classes: Names = None,
    exclude_classes: Names = None,
    crop: str | None = None,
    colour: bool = True,
    embedding: FilePath | None = None,
    **sheet: Any,
) -> Dataset:
    """Read a folder that has one subfolder of images per class, or whose images a sample sheet names.

    Parameters
    ----------
    folder : str or path
        Images may lie at any depth under their class's subfolder.
    size : int, (height, width) or text such as "48x64", optional
        The size to which each image or crop is stretched. By default faces are read at 48 x 48, and other
        images at about their own size, from 48 x 48 to 96 x 96.
    groups : str, optional
        A regular expression that finds the subject: its first group in brackets, or else the whole match.
        It is tried on the file's name and then on its folders' names, or on the path from the class folder
        on if it has a slash. By default, subjects are taken from folders such as
        ``class/patient/slice.png`` and from names such as ``anna_happy.png``, where that is beyond doubt.
    no_groups : bool, default=False
        Treat every image as a subject of its own.
    classes, exclude_classes : str or list of str, optional
        The only classes to read, and classes not to read.
    crop : {"face", "none"}, optional
        Whether to cut out the largest face of each image and turn it upright. By default this is done if
        most images hold a face that fills only part of them. Images without a face are then left out,
        and named in the warnings.
    colour : bool, default=True
        Keep colour where the images have it.
    embedding : str or path, optional
        Turn the images into a table: by "texture", or by a pretrained network, given as its name on the
        Hugging Face hub or as its folder.
    **sheet
        `labels`, a sample sheet that names the images, with `target` and the other roles of `read_table`.
        `groups` may then be one of its columns.

    Returns
    -------
    Dataset
        Its `X` has the shape (images, height, width), with a last axis of red, green and blue if there is
        colour. Values run from 0 for black to 1 for white. With an embedding it is a data frame.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from PIL import Image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for name in ("red", "green"):
    ...         pathlib.Path(folder, name).mkdir()
    ...         Image.new("RGB", (30, 20), name).save(pathlib.Path(folder, name, "1.png"))
    ...     data = read_images(folder)
    >>> data.X.shape, data.y.tolist()
    ((2, 48, 48, 3), ['green', 'red'])
    """
    if crop is not None:
        check_choice("crop", crop, CROPS)
    if groups is not None and no_groups:
        raise SiftvoteError("The groups and no_groups options contradict each other. Give one of them.")
    if (sheet := given_options(sheet, SHEET_OPTIONS)) and "labels" not in sheet:
        raise SiftvoteError(
            f"`{min(sheet)}` is for a table or a sample sheet. Leave it out, or add `labels`."
        )
    root, embedder = Path(folder), None if embedding is None else Embedding.fetch(str(embedding))
    if embedder and embedder.side and size is not None:
        raise SiftvoteError("A pretrained `embedding` has its own size. Leave out `image_size`.")
    names, notes = images_under(root, in_classes=not sheet)
    if not sheet:
        unwanted = unwanted_classes(sorted({name.parts[0] for name in names}), classes, exclude_classes)
        if not (names := [name for name in names if name.parts[0] not in unwanted]):
            raise SiftvoteError("Every class is excluded. Keep at least two.")
        if groups is not None:
            subjects_by_pattern(names, groups)  # A bad pattern is refused before the images are read.

    images = _read_framed(root, names, None if size is None else check_size(size), crop, colour, not sheet)
    data = _embedded(root, images, embedder) if embedder else images
    names, stack = [Path(name) for name in images.ids], images.X
    if sheet:
        sheet |= {
            "groups": groups,
            "no_groups": no_groups,
            "classes": classes,
            "exclude_classes": exclude_classes,
        }
        data, rows = _with_sheet(root, data, sheet)
        # Subjects are looked for in paths that begin with the class.
        codes = pd.factorize(data.y)[0] if data.class_counts else np.zeros(len(data), int)
        names, stack = [Path(str(code), names[k]) for code, k in zip(codes, rows, strict=True)], stack[rows]
    elif groups is not None:
        data.groups = merged_subjects(subjects_by_pattern(names, groups), data.notes)
    data.notes += notes
    if data.groups is None and not no_groups:
        find_subjects(data, names)
    _keep_copies_together(data, stack, [name.parts[0] for name in names], may_regroup=not no_groups)
    if not sheet and all(SPLIT_NAME.fullmatch(label) for label in data.class_counts):
        data.warnings.append(
            f"The classes {listing(data.class_counts)} look like parts of a split. Give the folder that "
            "holds one subfolder per class."
        )
    return data


def _read_framed(
    root: Path,
    names: list[Path],
    size: tuple[int, int] | None,
    crop: str | None,
    colour: bool,
    in_classes: bool,
) -> Dataset:
    """The images, cropped to their faces if they have any, with the reading that came of that."""

    def read(crop: str) -> Dataset:
        shape = size or (IMAGE_SIZE if crop == "face" else _own_size(root, names))
        reading = ImageReading(
            target="class",
            size=shape,
            crop=crop,
            colour=colour,
            draft=True,
            draft_side=draft_side(shape, crop),
        )
        data = reading.read_classes(root, names)
        reading.colour = data.X.ndim == 4
        return data

    if crop is None and mostly_hold_small_faces(
        names, lambda name: read_picture(root / name, SEARCH_SIDE).pixels
    ):
        data = read("face")
        # Where one class mostly has no face, having a face is part of the question.
        n_images, n_faces = Counter(name.parts[0] for name in names), data.class_counts
        if (
            all(2 * n_faces.get(label, 0) >= n for label, n in n_images.items())
            if in_classes
            else len(data) >= 0.9 * len(names)
        ):
            data.notes.append(
                f"Most images hold a face that fills only part of them. {setting(crop='none')} uses all."
            )
            return data
    return read(crop or "none")


def _own_size(root: Path, names: list[Path]) -> tuple[int, int]:
    most = detailed_size(len(names))[0]
    shapes = [read_picture(root / name, most).pixels.shape[:2] for name in names[:: 1 + len(names) // 7]]
    side = int(np.clip(np.median(np.prod(shapes, axis=1)) ** 0.5, IMAGE_SIZE[0], most))
    return side, side


def _embedded(root: Path, images: Dataset, embedding: Embedding) -> Dataset:
    """The same images as a table. They are read anew and one by one, since a network takes them larger."""
    assert isinstance(images.reading, ImageReading)
    reading = replace(images.reading, embedding=embedding)
    if embedding.side:
        size = embedding.side, embedding.side
        reading = replace(reading, size=size, draft_side=reading.draft_side and embedding.side)
    data = reading.read_classes(root, [Path(name) for name in images.ids])
    by = (
        f"the network {embedding.name} (SHA-256 {embedding.checksum[:12]})"
        if embedding.side
        else "its texture"
    )
    data.notes.append(f"Each image became {data.X.shape[1]:,} features, by {by}.")
    data.warnings = images.warnings
    return data


def _with_sheet(root: Path, images: Dataset, options: dict[str, Any]) -> tuple[Dataset, np.ndarray]:
    """The images with their sheet's roles. Filters are selected for classes, so all else needs a table."""
    table = images if np.ndim(images.X) == 2 else _embedded(root, images, Embedding(TEXTURE))
    join = partial(read_table, keep=KEY, values="plain", **options)
    data, rows = beside_sheet(images, table.X, join)
    sheet = data.reading
    if sheet.outcome != "classes" or sheet.covariates or sheet.qc:
        images, (data, rows) = table, beside_sheet(table, table.X, join)
    elif table is not images:
        sheet = sheet.select([KEY])
    shared = {one.name: getattr(sheet, one.name) for one in fields(Reading)}
    data.reading = replace(images.reading, sheet=sheet, **shared)  # type: ignore[call-arg]
    return data, rows


def _keep_copies_together(data: Dataset, stack: np.ndarray, classes: list[str], may_regroup: bool) -> None:
    """Copies of an image on both sides of a split would flatter accuracy."""
    subjects = data.ids if data.groups is None else data.groups
    pairs = {(j, k): share for (j, k), share in likest_pairs(stack).items() if subjects[j] != subjects[k]}

    def named(copies: list[tuple[int, int]]) -> str:
        return listing((f"{data.ids[k]} = {data.ids[j]}" for j, k in copies), 3)

    n_images, usual = Counter(classes), 2 * max(Counter(subjects).values())
    # Where most of a class would become one subject, only the closer copies can be kept together.
    for cut in cuts(np.array([*pairs.values()])) if may_regroup else ():
        merged, copies = subjects.copy(), [pair for pair, share in pairs.items() if share >= cut]
        for j, k in copies:
            merged[merged == merged[k]] = merged[j]
        sizes = Counter(zip(classes, merged, strict=True))
        is_spread = all(size <= max(usual, n_images[label] / 2) for (label, _), size in sizes.items())
        if copies and (is_spread or cut == IDENTICAL) and can_hold_out(merged.tolist(), classes):
            data.groups = subjects = merged
            data.notes.append(f"Copies and near copies of an image are held out together: {named(copies)}.")
            break
    left = [(j, k) for (j, k), share in pairs.items() if share >= SURE and subjects[j] != subjects[k]]
    # A likeness that runs through all classes is the scene's, and flatters nothing.
    if sum(classes[j] == classes[k] for j, k in left) < 0.8 * len(left):
        left = [pair for pair in left if pairs[pair] == IDENTICAL]
    if left:
        data.warnings.append(f"Some images are copies, which flatters accuracy: {named(left)}. Remove them.")
