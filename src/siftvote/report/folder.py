"""A run's output folder: checked and locked before the work, and changed all at once or not at all."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Self
from uuid import uuid4

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing
from siftvote.report.views import all_views

MODEL, PAGE, SUMMARY, WORKBOOK = "model.siftvote", "report.html", "summary.json", "tables.xlsx"
JOURNAL, _LOCK = ".siftvote-journal", ".siftvote-lock"
LEAST_FREE_BYTES = 20 * 2**20


def output_names() -> set[str]:
    """Everything that any command writes. Nothing else in a folder is ever touched."""
    return {MODEL, PAGE, SUMMARY, WORKBOOK, "figures"}.union(*(view.files for view in all_views()))


class OutputFolder:
    """While it is entered, no other run can use the folder. Entering it again is harmless."""

    def __init__(self, path: str | PathLike[str], overwrite: bool, inputs: Iterable[Path] = ()) -> None:
        self.path, self.overwrite, self.inputs = Path(path), overwrite, list(inputs)
        self._entered: list[ExitStack] = []

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if not self._entered:
                stack.enter_context(self._reserved())
            self._refuse_to_replace()
            self._entered.append(stack.pop_all())
        return self

    def __exit__(self, *error: object) -> None:
        self._entered.pop().close()

    @contextmanager
    def _reserved(self) -> Iterator[None]:
        """Find out now, and not after hours, that the folder is in use or cannot be written."""
        from filelock import FileLock, Timeout

        folder, is_new = self.path, not self.path.exists()
        if not is_new and not folder.is_dir():
            raise SiftvoteError(f"{folder} is a file. Give `out` a folder.")
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise SiftvoteError(f"Another run is writing to {folder}. Choose another `out`.") from error
        except OSError as error:
            raise SiftvoteError(
                f"{folder} cannot be written ({error.strerror}). Choose another `out`."
            ) from error
        try:
            if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
                raise SiftvoteError(
                    f"The disk of {folder} has {free / 2**20:.0f} MiB free. Make room, or change `out`."
                )
            for left in folder.glob(f".draft-{'[0-9a-f]' * 8}"):  # A killed run's, since we hold the lock.
                shutil.rmtree(left, ignore_errors=True)
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release instead.
                (folder / _LOCK).unlink()
            lock.release()
            with suppress(OSError):
                if is_new:
                    folder.rmdir()

    def _refuse_to_replace(self) -> None:
        earlier = [self.path / name for name in sorted(output_names()) if (self.path / name).exists()]
        if earlier and not self.overwrite:
            names = listing((path.name for path in earlier), 3)
            raise SiftvoteError(
                f"{self.path} already holds {names}. Choose another `out`, or add `overwrite=True`."
            )
        for old in earlier:
            if old.is_dir() != (old.name == "figures"):
                raise SiftvoteError(f"{old} is in the way of the output. Move it, or choose another `out`.")
            for path in self.inputs:
                if path.resolve().is_relative_to(old.resolve()):
                    raise SiftvoteError(
                        f"This run would replace its own input, {path}. Choose another `out`."
                    )

    def _written_earlier(self) -> set[str]:
        known = output_names() - {"figures"}
        try:
            names = json.loads((self.path / SUMMARY).read_bytes())["files"]
            return {name for name in names if name in known or re.fullmatch(r"figures/\w+\.(svg|png)", name)}
        except (OSError, ValueError, LookupError, TypeError):
            return set()

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield a draft folder, whose files move in only if the block ends well.

        The earlier run's tables and plots then go, so that two runs never mix. A model is only ever replaced.
        """
        # Not from tempfile: on Windows, files made in its folders stay closed to other users.
        draft = self.path / f".draft-{uuid4().hex[:8]}"
        draft.mkdir()
        try:
            yield draft
            self._swap_in(draft)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _swap_in(self, draft: Path) -> None:
        """Set the old files aside, then move the new ones in. If one move fails, all are undone."""
        new = [path.relative_to(draft).as_posix() for path in sorted(draft.rglob("*")) if path.is_file()]
        old = [
            name for name in sorted({*new} | self._written_earlier() - {MODEL}) if (self.path / name).exists()
        ]
        aside = draft.with_name(draft.name.replace("draft", "earlier"))
        with ExitStack() as undo:
            undo.callback(_remove_empty, aside)
            for names, source, target in ((old, self.path, aside), (new, draft, self.path)):
                for name in names:
                    try:
                        (target / name).parent.mkdir(parents=True, exist_ok=True)
                        (source / name).replace(target / name)
                    except OSError as error:
                        raise SiftvoteError(
                            f"{self.path / name} cannot be replaced ({error.strerror}), so nothing was "
                            "changed. Close the program that has it open, and run this again."
                        ) from error
                    undo.callback((target / name).rename, source / name)
            undo.pop_all()
        shutil.rmtree(aside, ignore_errors=True)


def _remove_empty(folder: Path) -> None:
    for one in (folder / "figures", folder):
        with suppress(OSError):
            one.rmdir()
