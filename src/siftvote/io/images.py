"""Folders of image files to stacks of grey values."""

import hashlib
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.parallel import check_stop
from siftvote.core.text import listing
from siftvote.io.dataset import Dataset
from siftvote.io.repeats import merged_subjects

FORMATS = ("PNG", "JPEG", "TIFF", "PPM", "GIF", "BMP")
ENDINGS = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".pbm", ".pnm", ".gif", ".bmp"}
MAX_STACK_BYTES = 4 * 2**30
_KINDS = "PNG, JPEG, TIFF, PGM, GIF or BMP"
_SPLIT_NAME = re.compile(r"(?i)(train|test)(ing)?|val(id|idation)?")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, TypeError, LookupError)


def read_images(
    folder: str | PathLike[str], size: int | tuple[int, int] = (24, 24), groups: str | None = None
) -> Dataset:
    """Read a folder that has one subfolder of images per class.

    Parameters
    ----------
    size : the (height, width) to which each image is stretched, or one number for both.
    groups : a regular expression that finds the subject in a file's name: its first group in brackets, or
        else the whole match. ``"^[^_]+"`` takes what comes before the first underscore.

    Returns
    -------
    A Dataset whose `X` has the shape (images, height, width), from 0 for black to 1 for white.
    """
    root, shape = Path(folder), check_size(size)
    if not root.is_dir():
        raise SiftvoteError(f"{root} is not a folder. Give a folder with one subfolder of images per class.")
    found, others = _list_folder(root)
    names = [name for name in found if len(name.parts) > 1]
    if not names:
        raise SiftvoteError(f"{root} has no {_KINDS} image in a subfolder. Make one subfolder per class.")
    subjects = None if groups is None else _subjects(names, groups)
    data = _read_files([root / name for name in names], [name.as_posix() for name in names], shape)
    data.y = np.array([name.parts[0] for name in names], dtype=object)
    data.groups, data.target = None if subjects is None else merged_subjects(subjects, data.notes), "class"

    empty = {path.name for path in root.iterdir() if path.is_dir() and not _is_stray(path.name)} - set(data.y)
    left_out: dict[str, list[Any]] = {
        f"Files that are not {_KINDS} were passed over": others,
        "Images outside the class folders were passed over": [name for name in found if len(name.parts) == 1],
        "Folders without images were passed over": sorted(empty),
    }
    data.notes += [f"{what}: {listing(which)}." for what, which in left_out.items() if which]
    data.warnings += _copies(data)
    if all(_SPLIT_NAME.fullmatch(label) for label in data.class_counts):
        data.warnings.append(
            f"The classes {listing(data.class_counts)} look like parts of a split. Give the folder that "
            "holds one subfolder per class."
        )
    if groups is None and _seem_to_name_subjects(names):
        data.warnings.append(
            "File names begin alike in several classes, as if they named subjects. If they do, give the "
            "groups '^[^_]+', so that accuracy is measured on unseen subjects."
        )
    return data


def read_new_images(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]], reading: dict[str, Any]
) -> Dataset:
    """Read files, and all images under folders, as the training images were read. Ids are the paths."""
    files: list[Path] = []
    passed_over: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        if path.is_dir():
            found, others = _list_folder(path)
            if not found:
                raise SiftvoteError(f"{path} holds no {_KINDS} image. Give image files or folders of them.")
            files += [path / name for name in found]
            passed_over += [path / name for name in others]
        elif path.exists():
            files.append(path)
        else:
            raise SiftvoteError(f"There is no file or folder {path}. Check the path.")
    if not files:
        raise SiftvoteError("No image was given. Give image files or folders of them.")
    data = _read_files(files, [path.as_posix() for path in files], check_size(reading.get("size")))
    if passed_over:
        data.notes.append(f"Files that are not {_KINDS} were passed over: {listing(passed_over)}.")
    return data


def check_size(size: Any) -> tuple[int, int]:
    sides = list(size) if np.ndim(size) == 1 else [size, size]
    if len(sides) != 2:
        raise SiftvoteError(f"size must be (height, width) in pixels, not {size!r}.")
    return check_count("The images' height", sides[0]), check_count("The images' width", sides[1])


def resize(grey: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Stretch one image to (height, width). Shrinking averages over all of its pixels."""
    image = Image.fromarray(np.asarray(grey, dtype=np.float32))
    return np.asarray(image.resize((size[1], size[0]), Image.Resampling.BILINEAR))


def _is_stray(name: str) -> bool:
    return name.startswith(".") or name in {"__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini"}


def _list_folder(root: Path) -> tuple[list[Path], list[Path]]:
    """The images and the other visible files under `root`, relative to it, in one order on any system."""
    # Unlike rglob, this follows links to folders and raises where a folder may not be read.
    files: list[Path] = []
    pending, seen = [root], set()
    while pending:
        folder = pending.pop(0)
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            for path in sorted(folder.iterdir()):
                if not _is_stray(path.name):
                    (pending if path.is_dir() else files).append(path)
    names = sorted((path.relative_to(root) for path in files), key=lambda name: name.parts)
    return (
        [name for name in names if name.suffix.lower() in ENDINGS],
        [name for name in names if name.suffix.lower() not in ENDINGS],
    )


def _grey(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):
        return np.asarray(image, dtype=np.float32) / 65535
    if image.mode == "F":
        return np.asarray(image)
    if image.has_transparency_data:
        # On mid-grey, both a black and a white drawing stay visible.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    grey = image.getchannel("L") if image.mode == "LAB" else image.convert("L")
    return np.asarray(grey, dtype=np.float32) / 255


def _read_file(path: Path, size: tuple[int, int]) -> tuple[np.ndarray, tuple[int, ...], bool, bytes]:
    """The resized image, its first size, whether it has further frames, and the file's digest."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
        try:
            # Pillow warns from half of the size that it refuses.
            with (
                warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
                Image.open(file, formats=FORMATS) as image,
            ):
                has_frames = getattr(image, "is_animated", False)
                grey = _grey(ImageOps.exif_transpose(image))
        except Image.DecompressionBombError as error:
            raise SiftvoteError(
                f"{path} has more than the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels. Shrink it."
            ) from error
        except _DAMAGE as error:
            raise SiftvoteError(
                f"{path} is damaged or is not a {_KINDS} image. Replace it or remove it."
            ) from error
    if not np.isfinite(grey).all():
        raise SiftvoteError(f"{path} has a NaN or infinite pixel. Fill it in, or remove the image.")
    return resize(grey, size), grey.shape, has_frames, digest


def _read_files(paths: list[Path], ids: list[str], size: tuple[int, int]) -> Dataset:
    height, width = size
    if (n_bytes := 4 * len(paths) * height * width) > MAX_STACK_BYTES:
        raise SiftvoteError(
            f"{len(paths):,} images of {height} x {width} take {n_bytes / 2**30:.1f} GiB and the limit is "
            f"{MAX_STACK_BYTES // 2**30} GiB. Choose a smaller size."
        )
    stack = np.empty((len(paths), height, width), dtype=np.float32)
    checksum, sizes, with_frames = hashlib.sha256(), set(), []
    for k, path in enumerate(paths):
        check_stop()
        stack[k], first_size, has_frames, digest = _read_file(path, size)
        sizes.add(first_size)
        checksum.update(ids[k].encode(errors="backslashreplace") + b"\0" + digest)
        if has_frames:
            with_frames.append(ids[k])
    before = f"{len(sizes):,} sizes" if len(sizes) > 1 else "{} x {}".format(*sizes.pop())
    notes = [f"Images of {before} were read as grey, {height} pixels high and {width} wide."]
    if with_frames:
        notes.append(f"Only the first frame was read of {listing(with_frames)}.")
    return Dataset(
        stack,
        ids=np.array(ids, dtype=object),
        notes=notes,
        checksum=checksum.hexdigest(),
        reading={"kind": "images", "size": [height, width]},
    )


def _subjects(names: list[Path], expression: str) -> np.ndarray:
    advice = "Give a regular expression that finds the subject, such as '^[^_]+' for the text before a '_'."
    try:
        pattern = re.compile(expression)
    except (re.error, TypeError) as error:
        raise SiftvoteError(f"groups is not a regular expression ({error}). {advice}") from error
    subjects = []
    for name in names:
        match = pattern.search(name.name)
        subjects.append(match and match[min(pattern.groups, 1)])
        if not subjects[-1]:
            raise SiftvoteError(
                f"The groups '{pattern.pattern}' find nothing in the name of {name}. {advice}"
            )
    return np.array(subjects, dtype=object)


def _seem_to_name_subjects(names: list[Path]) -> bool:
    pairs = {(name.name.partition("_")[0], name.parts[0]) for name in names if "_" in name.name}
    n_classes = Counter(prefix for prefix, _ in pairs)
    return sum(count > 1 for count in n_classes.values()) >= max(3, len(n_classes) / 2)


def _copies(data: Dataset) -> list[str]:
    """A warning if identical images could land on both sides of a split."""
    first_with: dict[bytes, int] = {}
    copies = []
    for k, image in enumerate(data.X):
        first = first_with.setdefault(hashlib.sha256(image).digest(), k)
        if first != k and (data.groups is None or data.groups[first] != data.groups[k]):
            copies.append(f"{data.ids[k]} = {data.ids[first]}")
    if not copies:
        return []
    return [f"Some images are identical, which flatters accuracy: {listing(copies, 3)}. Remove the copies."]
