"""A folder with one subfolder of images per class, as a Dataset."""

import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from siftvote.core.errors import SiftvoteError, check_choice
from siftvote.core.text import listing
from siftvote.io.dataset import Dataset
from siftvote.io.image_faces import CROPS, RIVAL_FACES, SEARCH_SIDE, mostly_hold_small_faces
from siftvote.io.image_files import KINDS, is_stray, list_folder, read_picture
from siftvote.io.image_reading import IMAGE_SIZE, ImageReading, Size, check_size
from siftvote.io.image_subjects import (
    SPLIT_NAME,
    can_hold_out,
    doubtful_subjects,
    plain_subjects,
    subjects_by_pattern,
)
from siftvote.io.names import FilePath, Names
from siftvote.io.roles.copies import merged_subjects
from siftvote.io.roles.labels import unwanted_classes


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
) -> Dataset:
    """Read a folder that has one subfolder of images per class.

    Parameters
    ----------
    folder : str or path
        Images may lie at any depth under their class's subfolder.
    size : int, (height, width) or text such as "48x64", default=48
        The size to which each image or crop is stretched.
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

    Returns
    -------
    Dataset
        Its `X` has the shape (images, height, width), with a last axis of red, green and blue if there is
        colour. Values run from 0 for black to 1 for white.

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
    shape = IMAGE_SIZE if size is None else check_size(size)
    if crop is not None:
        check_choice("crop", crop, CROPS)
    if groups is not None and no_groups:
        raise SiftvoteError("The groups and no_groups options contradict each other. Give one of them.")
    root = Path(folder)
    names, notes = _class_images(root)
    unwanted = unwanted_classes(sorted({name.parts[0] for name in names}), classes, exclude_classes)
    if not (names := [name for name in names if name.parts[0] not in unwanted]):
        raise SiftvoteError("Every class is excluded. Keep at least two.")
    given = None if groups is None else dict(zip(names, subjects_by_pattern(names, groups), strict=True))

    reading = ImageReading(target="class", size=shape, crop=crop or "none", colour=colour, draft=True)
    data = _read_faces_unasked(root, names, reading) if crop is None else None
    data = data or _read_classes(root, names, reading)
    data.reading = replace(reading, crop="face" if data.extra_columns else "none", colour=data.X.ndim == 4)
    data.notes += notes
    names = [Path(name) for name in data.ids]
    if given is not None:
        data.groups = merged_subjects(np.array([given[name] for name in names], dtype=object), data.notes)
    elif not no_groups:
        _find_subjects(data, names)
    _keep_copies_together(data, may_regroup=not no_groups)
    if all(SPLIT_NAME.fullmatch(label) for label in data.class_counts):
        data.warnings.append(
            f"The classes {listing(data.class_counts)} look like parts of a split. Give the folder that "
            "holds one subfolder per class."
        )
    return data


def read_like(folder: FilePath, reading: ImageReading) -> Dataset:
    """A labelled test set, read as the training images were."""
    names, notes = _class_images(Path(folder))
    data = _read_classes(Path(folder), names, reading)
    data.notes += notes
    _find_subjects(data, [Path(name) for name in data.ids])
    return data


def _class_images(root: Path) -> tuple[list[Path], list[str]]:
    """The images in the class folders, and notes on what else there is."""
    if not root.is_dir():
        raise SiftvoteError(f"{root} is not a folder. Give a folder with one subfolder of images per class.")
    found, others = list_folder(root)
    names = [name for name in found if len(name.parts) > 1]
    if not names:
        raise SiftvoteError(f"{root} has no {KINDS} image in a subfolder. Make one subfolder per class.")
    folders = {path.name for path in root.iterdir() if path.is_dir() and not is_stray(path.name)}
    left_out: dict[str, list[Path] | list[str]] = {
        f"Files that are not {KINDS} were passed over": others,
        "Images outside the class folders were passed over": [name for name in found if len(name.parts) == 1],
        "Folders without images were passed over": sorted(folders - {name.parts[0] for name in names}),
    }
    return names, [f"{what}: {listing(which)}." for what, which in left_out.items() if which]


def _read_classes(root: Path, names: list[Path], reading: ImageReading) -> Dataset:
    data = reading.read_files(
        [root / name for name in names], [name.as_posix() for name in names], RIVAL_FACES
    )
    data.y, data.target = np.array([name.partition("/")[0] for name in data.ids], dtype=object), "class"
    return data


def _read_faces_unasked(root: Path, names: list[Path], reading: ImageReading) -> Dataset | None:
    if not mostly_hold_small_faces(names, lambda name: read_picture(root / name, SEARCH_SIDE).pixels):
        return None
    data = _read_classes(root, names, replace(reading, crop="face"))
    # Where one class mostly has no face, having a face is part of the question.
    n_images, n_faces = Counter(name.parts[0] for name in names), data.class_counts
    if any(2 * n_faces.get(label, 0) < number for label, number in n_images.items()):
        return None
    data.notes.append("Most images hold a face that fills only part of them. Set crop to 'none' to use all.")
    return data


def _find_subjects(data: Dataset, names: list[Path]) -> None:
    if (found := plain_subjects(names)) is None:
        data.warnings += doubtful_subjects(names)
        return
    data.groups = merged_subjects(found[0], data.notes)
    subjects = dict.fromkeys(data.groups)
    data.notes.append(
        f"The {found[1]} name {len(subjects):,} subjects ({listing(subjects, 3)}), and each one's images are "
        "held out together. `no_groups=True` undoes this."
    )


def _keep_copies_together(data: Dataset, may_regroup: bool) -> None:
    """Identical images on both sides of a split would flatter accuracy."""
    subjects = (data.ids if data.groups is None else data.groups).copy()
    first_with: dict[bytes, int] = {}
    copies = []
    for k, image in enumerate(data.X):
        first = first_with.setdefault(hashlib.sha256(image).digest(), k)
        if subjects[first] != subjects[k]:
            copies.append(f"{data.ids[k]} = {data.ids[first]}")
            subjects[subjects == subjects[k]] = subjects[first]
    if copies and may_regroup and data.groups is None and can_hold_out(subjects.tolist(), data.y.tolist()):
        data.groups = subjects
        data.notes.append(f"Identical images are held out together: {listing(copies, 3)}.")
    elif copies:
        data.warnings.append(
            f"Some images are identical, which flatters accuracy: {listing(copies, 3)}. Remove the copies."
        )
