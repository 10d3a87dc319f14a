"""One way in for every kind of data."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from siftvote.core.errors import SiftvoteError
from siftvote.core.options import options_among
from siftvote.images.reading.folder import SHEET_OPTIONS, read_images
from siftvote.io.dataset import Dataset
from siftvote.io.folders import list_folder
from siftvote.io.formats import spectra
from siftvote.io.layers import Layers, read_layers
from siftvote.io.names import Source
from siftvote.io.request import given_options
from siftvote.io.tables import TABLE_OPTIONS, read_table

_FOR_IMAGES = {*options_among("Images"), *SHEET_OPTIONS}
READING_OPTIONS = sorted({*TABLE_OPTIONS, *_FOR_IMAGES})


def _holds_images(path: Path) -> bool:
    """Whether a path is a folder, and not one of spectra. Each image may have a text file beside it."""
    if not path.is_dir():
        return False
    images, others = list_folder(path)
    n_spectra = sum(map(spectra.may_be_spectra, others))
    return bool(images or not others) and (n_spectra < 2 or 2 * len(images) >= n_spectra)


def read(source: Source | Layers, **options: Any) -> Dataset:
    """Read a file, a folder of spectra or of images, or a data frame.

    Parameters
    ----------
    source : a path, or a pandas, Polars or other data frame. Several, as a dict or a list, are layers.
    **options : the command line's flags, with underscores. For a table they are those of `read_table`.
        A folder of images takes `image_size`, `grey`, and the keywords of `read_images`.
        None and False leave an option unset.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"class": list("abab"), "plate": [1, 1, 2, 2], "x": [0.3, 1.2, 0.1, 0.9]})
    >>> data = read(frame, target="class")
    >>> data.X.columns.tolist(), data.roles.batch.tolist()
    (['x'], ['1', '1', '2', '2'])
    """
    given = given_options(options, READING_OPTIONS)
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, Mapping | list | tuple):
        return read_layers(source, read, given)
    if isinstance(source, str | PathLike) and _holds_images(Path(source)):
        for name in sorted(given.keys() - _FOR_IMAGES):
            raise SiftvoteError(f"The {name} option is for tables, and {source} is a folder of images.")
        return read_images(
            source, given.pop("image_size", None), colour=not given.pop("grey", False), **given
        )
    for name in sorted(given.keys() - TABLE_OPTIONS):
        raise SiftvoteError(f"The {name} option is for a folder of images, and these data are a table.")
    return read_table(source, **given)
