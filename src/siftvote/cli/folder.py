"""A run's output folder: checked before the work, and filled only once every file is whole."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from siftvote.core.errors import SiftvoteError
from siftvote.core.text import listing

JOURNAL = ".siftvote-journal"
LEAST_FREE_BYTES = 20 * 2**20
# Everything that any command writes. Nothing else in a folder is ever touched.
OUTPUTS = frozenset({
    "model.siftvote", "report.html", "summary.json", "held_out_predictions.csv", "confusion_matrix.csv",
    "per_class.csv", "roc_curves.csv", "precision_recall_curves.csv", "hardest_samples.csv", "importance.csv",
    "members.csv", "member_predictions.csv", "null_scores.csv", "unlabelled_predictions.csv",
    "selected_features.csv", "feature_stability.csv", "panel_accuracy.csv", "suspect_samples.csv", "tree.txt",
    "tree_rules.txt", "tree.sql", "tree_nodes.csv", "tree_gains.csv", "plan.json", "leaderboard.csv",
    "comparison.csv", "paired_tests.csv", "figures",
})  # fmt: skip


def _outputs_in(folder: Path) -> list[Path]:
    return [folder / name for name in sorted(OUTPUTS) if (folder / name).exists()]


def refuse_to_replace(folder: Path, overwrite: bool, inputs: list[Path]) -> None:
    if folder.exists() and not folder.is_dir():
        raise SiftvoteError(f"{folder} is a file. Give --out a folder.")
    earlier = _outputs_in(folder)
    if earlier and not overwrite:
        names = listing((path.name for path in earlier), 3)
        raise SiftvoteError(f"{folder} already holds {names}. Choose another --out, or add --overwrite.")
    if clash := [path for path in inputs for old in earlier if path.resolve().is_relative_to(old.resolve())]:
        raise SiftvoteError(f"This run would replace its own input, {clash[0]}. Choose another --out.")


@contextmanager
def reserved(folder: Path) -> Iterator[None]:
    """Find out now, and not after hours, that the folder cannot be written."""
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        try:
            TemporaryFile(dir=folder).close()
        except OSError as error:
            raise SiftvoteError(
                f"{folder} cannot be written ({error.strerror}). Choose another --out."
            ) from error
        if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
            raise SiftvoteError(
                f"The disk of {folder} has {free / 2**20:.0f} MiB free. Make room, or choose another --out."
            )
        yield
    finally:
        if is_new:
            with suppress(OSError):
                folder.rmdir()


def _written_earlier(folder: Path) -> list[str]:
    try:
        return [
            name for name in json.loads((folder / "summary.json").read_bytes())["files"] if _is_output(name)
        ]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _is_output(name: str) -> bool:
    return name in OUTPUTS or bool(re.fullmatch(r"figures/\w+\.(svg|png)", name))


def files_in(draft: Path) -> list[str]:
    return sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a draft folder, whose files move in only if the block ends well.

    The earlier run's tables and plots then go, so that two runs never mix. A model is only ever replaced.
    """
    with TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
        yield Path(draft)
        names = files_in(Path(draft))
        for stale in set(_written_earlier(folder)) - {*names, "model.siftvote"}:
            (folder / stale).unlink(missing_ok=True)
        for name in sorted(names, key=lambda name: name == "summary.json"):
            (folder / name).parent.mkdir(exist_ok=True)
            Path(draft, name).replace(folder / name)
