"""Image files to a stack of one size. A model keeps the settings, to read new files in the same way."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isqrt
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from siftvote.core.errors import SiftvoteError, check_count
from siftvote.core.parallel import check_stop
from siftvote.core.storable import storable
from siftvote.core.text import count, listing
from siftvote.images.embedding import TEXTURE, Embedding
from siftvote.images.faces import (
    EVERY_FACE,
    LARGEST_FACE,
    RIVAL_FACES,
    SEARCH_SIDE,
    Face,
    crop_face,
    find_faces,
)
from siftvote.images.pixels import KINDS, as_grey, as_shares, has_colour, read_picture, resize
from siftvote.images.reading.sheet import beside_sheet
from siftvote.images.reading.subjects import find_subjects
from siftvote.images.texture import texture_names
from siftvote.io.dataset import Dataset, Reading
from siftvote.io.folders import is_stray, list_folder
from siftvote.io.names import FilePath, Source

IMAGE_SIZE: tuple[int, int] = (48, 48)
# Texture needs more detail than shapes do.
TEXTURE_SIDE = 96
MAX_TRAINING_PIXELS = 2**26
MAX_STACK_BYTES = 4 * 2**30
_MOST_NAMED = 100

Size = int | str | Sequence[int]


def check_size(size: Size) -> tuple[int, int]:
    """(height, width) from a pair, from one number for both, or from text such as "48x64"."""
    if isinstance(size, str):
        if not all(side.strip().isdecimal() for side in size.lower().split("x", 1)):
            raise SiftvoteError(f"The image size is HEIGHTxWIDTH, such as 48x48, not {size!r}.")
        size = [int(side) for side in (size.lower().split("x") * 2)[:2]]
    sides = np.ravel(size).tolist() * (1 if np.ndim(size) else 2)
    if len(sides) != 2:
        raise SiftvoteError(f"size must be (height, width) in pixels, not {size!r}.")
    return check_count("The images' height", sides[0]), check_count("The images' width", sides[1])


def detailed_size(n_images: int) -> tuple[int, int]:
    """The size at which texture is measured, which shrinks where so many images could not be learnt."""
    side = max(IMAGE_SIZE[0], min(TEXTURE_SIDE, isqrt(MAX_TRAINING_PIXELS // n_images)))
    return side, side


def draft_side(size: tuple[int, int], crop: str) -> int | None:
    """A whole image needs fewer pixels than the search for a small face does."""
    return 3 * max(size) if crop == "none" else None


class FileContents(NamedTuple):
    """What one file gives: the whole image, or a crop of each face that is wanted."""

    images: list[np.ndarray]
    faces: list[Face]
    shape: tuple[int, int]
    has_frames: bool


@storable
@dataclass(eq=False, kw_only=True)
class ImageReading(Reading):
    """How a folder of images was read.

    Attributes
    ----------
    size : the height and width at which images are read.
    crop : "face" or "none".
    colour : whether images keep their colour.
    crop_shape : images of this height and width are crops of faces already.
    draft : whether a large JPEG is decoded at a fraction of its size, which is several times faster.
    draft_side : the shorter side that such a draft keeps.
    embedding : what turns each image into a row of a table. Without it, the images are kept.
    sheet : how the sample sheet was read beside the images.
    """

    size: tuple[int, int]
    crop: str = "none"
    colour: bool = False
    crop_shape: tuple[int, int] | None = None
    draft: bool = False
    draft_side: int | None = None
    embedding: Embedding | None = None
    sheet: Reading | None = None

    def read_new(
        self,
        sources: Source | Sequence[Source],
        *,
        labelled: bool = False,
        every_face: bool = False,
        embedding: FilePath | None = None,
        **file_options: Any,
    ) -> Dataset:
        """Read files, and all images under folders. Ids are the paths.

        An image in which a needed face is not found is left out, and a warning names it.
        """
        paths = [_image_path(one) for one in (sources if isinstance(sources, list | tuple) else [sources])]
        reading = self
        if embedding is not None:
            if self.embedding is None:
                raise SiftvoteError("This model was fitted without an `embedding`. Leave it out.")
            reading = replace(self, embedding=self.embedding.found_at(str(embedding)))
        sheet = self.sheet if self.embedding or file_options.get("labels") is not None else None
        if labelled and sheet is None:
            names, notes = images_under(paths[0], in_classes=True)
            data = reading.read_classes(paths[0], names)
            data.notes += notes
            find_subjects(data, [Path(name) for name in data.ids])
            return data
        if every_face and self.crop != "face":
            raise SiftvoteError("This model takes whole images, not faces. Leave out `every_face`.")
        files, passed_over = _files_under(paths)
        data = reading.read_files(
            files, [path.as_posix() for path in files], EVERY_FACE if every_face else LARGEST_FACE
        )
        if passed_over:
            data.notes.append(f"Files that are not {KINDS} were passed over: {listing(passed_over)}.")
        if sheet is not None:
            data = beside_sheet(data, data.X, partial(sheet.read_new, labelled=labelled, **file_options))[0]
            data.reading = self
        return data

    def read_file(self, path: Path, down_to: float = LARGEST_FACE) -> FileContents:
        shortest = self.draft_side or max(SEARCH_SIDE, 4 * max(self.size))
        picture = read_picture(path, shortest if self.draft else None, self.colour)
        height, width = (round(side * picture.shrunk) for side in picture.pixels.shape[:2])
        in_colour = self.colour and has_colour(picture.pixels)
        pixels = picture.pixels if in_colour else as_grey(picture.pixels)
        if self.crop == "none" or (height, width) == self.crop_shape:
            return FileContents(
                [resize(as_shares(pixels), self.size)], [], (height, width), picture.has_frames
            )
        faces = [face.scaled(picture.shrunk) for face in find_faces(pixels, down_to)]
        wanted = faces if down_to == EVERY_FACE else faces[:1]
        if wanted and picture.shrunk > 1 and wanted[-1].width < picture.shrunk * max(self.size):
            picture = read_picture(path)  # The draft has too little detail for so small a face.
            pixels = picture.pixels if in_colour else as_grey(picture.pixels)
        crops = [crop_face(pixels, face.scaled(1 / picture.shrunk), self.size) for face in wanted]
        return FileContents(crops, faces, (height, width), picture.has_frames)

    def read_files(self, paths: list[Path], ids: list[str], down_to: float) -> Dataset:
        """One row for each image or face. Only one file at a time is in memory at its full size."""
        embed = self.embedding.load() if self.embedding else None
        self._check_bytes(0 if embed else len(paths))
        images: list[np.ndarray] = []
        row_ids: list[str] = []
        boxes: list[Face] = []
        checksum, shapes, with_frames, faceless, crowded = hashlib.sha256(), set(), [], [], []
        for path, name in zip(paths, ids, strict=True):
            check_stop()
            contents = self.read_file(path, down_to)
            images += [embed(self._in_colour(one)) for one in contents.images] if embed else contents.images
            row_ids += [name] * len(contents.images)
            boxes += contents.faces[: len(contents.images)]
            shapes.add(contents.shape)
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").digest()
            checksum.update(name.encode(errors="backslashreplace") + b"\0" + digest)
            with_frames += [name] * contents.has_frames
            faceless += [name] * (not contents.images)
            crowded += [name] * (len(contents.faces) > len(contents.images))
        if not images:
            raise SiftvoteError(
                f"No face was found in {listing(faceless)}. Give photographs of faces from the front."
            )
        if any(image.ndim == 3 for image in images):
            self._check_bytes(3 * len(images))
            images = [self._in_colour(image) for image in images]
        data = Dataset(
            self._table(np.stack(images)) if embed else np.stack(images),
            ids=np.array(row_ids, dtype=object),
            checksum=checksum.hexdigest(),
            reading=self,
        )
        before = f"{len(shapes):,} sizes" if len(shapes) > 1 else "{} x {}".format(*shapes.pop())
        cropped = "cropped to the face, turned upright and " if self.crop == "face" else ""
        in_colour = self.colour if embed else data.X.ndim == 4
        data.notes.append(
            f"Images of {before} were {cropped}read {'in colour' if in_colour else 'as grey'}, "
            f"{self.size[0]} pixels high and {self.size[1]} wide."
        )
        if with_frames:
            data.notes.append(f"Only the first frame was read of {listing(with_frames)}.")
        if crowded:
            data.notes.append(f"The largest of several faces was taken in {listing(crowded)}.")
        if faceless:
            left_out = listing(faceless, _MOST_NAMED)
            data.warnings.append(f"Left out {count(len(faceless), 'image')} with no face found: {left_out}.")
        if len(boxes) == len(images):
            data.extra_columns = _box_columns(boxes)
        return data

    def read_classes(self, root: Path, names: list[Path]) -> Dataset:
        """Images under `root`, each of the class that its first folder names."""
        ids = [name.as_posix() for name in names]
        data = self.read_files([root / name for name in names], ids, RIVAL_FACES)
        data.y, data.target = np.array([name.partition("/")[0] for name in data.ids], dtype=object), "class"
        return data

    def _in_colour(self, image: np.ndarray) -> np.ndarray:
        return np.broadcast_to(np.atleast_3d(image), (*self.size, 3)) if self.colour else image

    def _table(self, rows: np.ndarray) -> pd.DataFrame:
        if self.embedding == Embedding(TEXTURE):
            return pd.DataFrame(rows, columns=texture_names((*self.size, *[3] * self.colour)))
        return pd.DataFrame(rows, columns=[f"embedding {k + 1}" for k in range(rows.shape[1])], dtype=float)

    def _check_bytes(self, n_planes: int) -> None:
        height, width = self.size
        if (n_bytes := 4 * n_planes * height * width) > MAX_STACK_BYTES:
            raise SiftvoteError(
                f"At {height} x {width} the images take {n_bytes / 2**30:.1f} GiB and the limit is "
                f"{MAX_STACK_BYTES // 2**30} GiB. Choose a smaller size."
            )


def _image_path(source: object) -> Path:
    if not isinstance(source, str | PathLike):
        raise SiftvoteError(
            "This model was fitted on images. Give their files or folders, or give arrays to its own predict."
        )
    if Path(source).suffix.lower() in (".csv", ".tsv", ".xlsx", ".arff"):
        raise SiftvoteError(f"This model was fitted on images, and {source} is a table. Give images.")
    return Path(source)


def _box_columns(faces: list[Face]) -> dict[str, np.ndarray]:
    """Each face's square before it is tilted about its centre, in the upright photograph's pixels."""
    centres, arrows = np.array(faces).T
    widths = np.abs(arrows)
    columns = {
        "face_left": centres.real - widths / 2,
        "face_top": centres.imag - widths / 2,
        "face_width": widths,
        "face_height": widths,
        "face_tilt": np.angle(arrows, deg=True),
    }
    return {name: values.round().astype(int) for name, values in columns.items()}


def images_under(root: Path, in_classes: bool) -> tuple[list[Path], list[str]]:
    """The images, or those in the class folders, and notes on what else there is."""
    if not root.is_dir():
        raise SiftvoteError(f"{root} is not a folder. Give a folder with one subfolder of images per class.")
    found, others = list_folder(root)
    names = [name for name in found if len(name.parts) > in_classes]
    if not names:
        raise SiftvoteError(
            f"{root} has no {KINDS} image in a subfolder. Make one subfolder per class, or give `labels`."
        )
    folders = {path.name for path in root.iterdir() if path.is_dir() and not is_stray(path.name)}
    left_out: dict[str, list[Path] | list[str]] = {
        f"Files that are not {KINDS} were passed over": others,
        "Images outside the class folders were passed over": sorted({*found} - {*names}),
        "Folders without images were passed over": sorted(folders - {name.parts[0] for name in names}),
    }
    return names, [f"{what}: {listing(which)}." for what, which in left_out.items() if which]


def _files_under(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """The files that are named and the images under the folders; and those folders' other files."""
    files: list[Path] = []
    passed_over: list[Path] = []
    for path in paths:
        if path.is_dir():
            found, others = list_folder(path)
            if not found:
                raise SiftvoteError(f"{path} holds no {KINDS} image. Give image files or folders of them.")
            files += [path / name for name in found]
            passed_over += [path / name for name in others]
        elif path.exists():
            files.append(path)
        else:
            raise SiftvoteError(f"There is no file or folder {path}. Check the path.")
    if not files:
        raise SiftvoteError("No image was given. Give image files or folders of them.")
    return files, passed_over
