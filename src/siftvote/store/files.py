"""Model files: a zip of JSON and plain arrays."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from io import BytesIO, TextIOBase
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO, cast

import numpy as np
from numba.core.errors import NumbaError
from sklearn.base import BaseEstimator

from siftvote import __version__
from siftvote.core.atomic import replacing
from siftvote.core.errors import SiftvoteError
from siftvote.core.plain import Flattener, Rebuilder

FORMAT = "siftvote-model"
FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 8 * 2**30
_MANIFEST = "model.json"
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError,
    RuntimeError, ArithmeticError, SyntaxError, TokenError, NumbaError,
)  # fmt: skip


def save(model: BaseEstimator, path: str | PathLike[str]) -> None:
    """Write a model to one file, whole or not at all.

    Parameters
    ----------
    model : estimator
        A recipe, or any of siftvote's estimators.
    path : path
        The file, by custom named `model.siftvote`.

    Examples
    --------
    >>> import tempfile
    >>> import siftvote as sv
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(sv.KNN(1).fit([[0], [1]], ["a", "b"]), f"{folder}/model.siftvote")
    ...     load(f"{folder}/model.siftvote").predict([[0.9]]).tolist()
    ['b']
    """
    flattener = Flattener()
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "siftvote": __version__,
        "model": flattener.flatten(model),
    }
    text = json.dumps(manifest, allow_nan=False)
    _check_size(len(text) + sum(array.nbytes for array in flattener.arrays), path)
    with replacing(Path(path)) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text, zipfile.ZIP_DEFLATED, compresslevel=1)
        for number, array in enumerate(flattener.arrays):
            with archive.open(f"arrays/{number}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, allow_pickle=False)


def load(path: str | PathLike[str] | BinaryIO) -> BaseEstimator:
    """Read a saved model, with its way of reading new data. No code from the file is run.

    Parameters
    ----------
    path : path or file
        The model file, or one that is open for reading bytes.

    Returns
    -------
    estimator

    Examples
    --------
    >>> import tempfile
    >>> import siftvote as sv
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(sv.KNN(3), f"{folder}/model.siftvote")
    ...     load(f"{folder}/model.siftvote")
    KNN(n_neighbors=3)
    """
    is_path = isinstance(path, str | PathLike)
    name = str(path if is_path else getattr(path, "name", "The file"))
    if isinstance(path, TextIOBase):
        raise SiftvoteError(f"{name} is open as text. Open it with 'rb'.")
    with (
        Path(name).open("rb") if is_path else nullcontext(cast(BinaryIO, path)) as file,
        reporting_damage(name, OSError, MemoryError),
        zipfile.ZipFile(file if file.seekable() else BytesIO(file.read())) as archive,
    ):
        return _read(archive, name)


@contextmanager
def reporting_damage(path: str | PathLike[str], *also: type[Exception]) -> Iterator[None]:
    """Turn the errors that a broken model gives, on loading or on use, into one that names the file."""
    try:
        yield
    except SiftvoteError:
        raise
    except _DAMAGE + also as error:
        raise SiftvoteError(
            f"{path} is damaged or is not a siftvote model. Copy it again, or fit the model again."
        ) from error


def _read(archive: zipfile.ZipFile, path: str | PathLike[str]) -> BaseEstimator:
    _check_size(sum(entry.file_size for entry in archive.infolist()), path)
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format"] != FORMAT:
        raise ValueError("another program's file")
    if manifest["format_version"] > FORMAT_VERSION:
        raise SiftvoteError(
            f"{path} has format {manifest['format_version']}, which is newer than the format "
            f"{FORMAT_VERSION} of this siftvote. Upgrade siftvote to open it."
        )

    def read_array(number: int) -> np.ndarray:
        with archive.open(f"arrays/{number:d}.npy") as entry:
            array = np.lib.format.read_array(entry, allow_pickle=False)
            if entry.read(1):  # The checksum is only compared once the end is reached.
                raise ValueError("bytes after the array")
            return array

    model = Rebuilder(read_array).rebuild(manifest["model"])
    if not isinstance(model, BaseEstimator):
        raise ValueError("no estimator")
    if manifest["format_version"] == FORMAT_VERSION:
        return model
    from siftvote.store.migration import from_format_1, from_format_2

    return (
        from_format_1(model, manifest["about"]) if manifest["format_version"] == 1 else from_format_2(model)
    )


def _check_size(n_bytes: int, path: str | PathLike[str]) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise SiftvoteError(
            f"The model in {path} takes {n_bytes / 2**30:.1f} GiB and the limit is "
            f"{MAX_UNPACKED_BYTES // 2**30} GiB. Fit fewer members, rows or columns."
        )
