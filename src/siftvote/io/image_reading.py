"""How a folder of images was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from siftvote.core.errors import SiftvoteError
from siftvote.core.storable import storable
from siftvote.io.reading import FilePath, Reading, Source

if TYPE_CHECKING:
    from siftvote.io.dataset import Dataset
    from siftvote.io.names import Names

IMAGE_SIZE = (48, 48)


@storable
@dataclass(eq=False, kw_only=True)
class ImageReading(Reading):
    """How a folder of images was read.

    Attributes
    ----------
    size : the height and width at which images are read.
    """

    size: tuple[int, int]

    def read_new(
        self, sources: Source | Sequence[Source], *, labelled: bool = False, **file_options: Any
    ) -> "Dataset":
        from siftvote.io.images import read_new_images

        paths = sources if isinstance(sources, list | tuple) else [sources]
        for path in paths:
            is_path = isinstance(path, str | PathLike)
            if not is_path or Path(path).suffix.lower() in (".csv", ".tsv", ".xlsx", ".arff"):
                what = path if is_path else "this"
                raise SiftvoteError(f"This model was fitted on images, and {what} is a table. Give images.")
        if labelled:
            return read_image_folder(paths[0], image_size=self.size)
        data = read_new_images(paths, {"size": self.size})
        data.reading = self
        return data


def read_image_folder(
    folder: FilePath,
    *,
    image_size: str | int | tuple[int, int] = IMAGE_SIZE,
    groups: str | None = None,
    no_groups: bool = False,
    crop: str | None = None,
    grey: bool = True,
    classes: "Names" = None,
    exclude_classes: "Names" = (),
) -> "Dataset":
    """What `read` does with a folder of images. The keywords are all the options that such a folder takes."""
    import numpy as np

    from siftvote.io.images import check_size, read_images
    from siftvote.io.labels import unwanted_classes

    if crop not in {None, "none"}:
        raise SiftvoteError("Images cannot be cropped. Leave out the crop option.")
    if isinstance(image_size, str):
        sides = image_size.lower().split("x")
        if len(sides) > 2 or not all(side.strip().isdecimal() for side in sides):
            raise SiftvoteError(f"The image size is HEIGHTxWIDTH, such as 48x48, not {image_size!r}.")
        image_size = (int(sides[0]), int(sides[-1]))
    data = read_images(folder, image_size, groups)
    data.reading = ImageReading(target="class", size=check_size(image_size))
    unwanted = unwanted_classes(list(data.class_counts), classes, exclude_classes)
    return data.take(np.flatnonzero(~np.isin(data.y, unwanted))) if unwanted else data
