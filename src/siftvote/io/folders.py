"""The files under a folder."""

from pathlib import Path

ENDINGS = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".pgm", ".ppm", ".pbm", ".pnm", ".gif", ".bmp"}


def is_stray(name: str) -> bool:
    return name.startswith(".") or name in {"__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini"}


def list_folder(root: Path) -> tuple[list[Path], list[Path]]:
    """The images and the other visible files under `root`, relative to it, in one order on any system."""
    # Unlike rglob, this follows links to folders and raises where a folder may not be read.
    files: list[Path] = []
    pending, seen = [root], set()
    while pending:
        folder = pending.pop(0)
        if (real := folder.resolve()) not in seen:
            seen.add(real)
            for path in sorted(folder.iterdir()):
                if not is_stray(path.name):
                    (pending if path.is_dir() else files).append(path)
    names = sorted((path.relative_to(root) for path in files), key=lambda name: name.parts)
    return (
        [name for name in names if name.suffix.lower() in ENDINGS],
        [name for name in names if name.suffix.lower() not in ENDINGS],
    )
