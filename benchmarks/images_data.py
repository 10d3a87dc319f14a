"""The sets of images that the benchmarks share, and their measure of memory."""

import multiprocessing
import resource
import sys
import tarfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from common import SHARED
from PIL import Image
from sklearn.datasets import load_sample_images

from siftvote.core.resampling import Resampler


def unpacked(name, work):
    with tarfile.open(SHARED / "data" / "images" / f"{name}.tar.gz") as archive:
        archive.extractall(work, filter="data")
    return Path(work, name)


def folds(y, groups=None, n_repeats=3):
    resampler = Resampler(np.unique(y, return_inverse=True)[1], groups)
    return [split for seed in range(n_repeats) for split in resampler.splits(5, np.random.default_rng(seed))]


def scenes(source, target, size, scales, seed):
    """Each photograph, rescaled, tilted by up to 10 degrees and put anywhere on a busy scene."""
    rng = np.random.default_rng(seed)
    grounds = [Image.fromarray(one).resize(size, Image.BICUBIC) for one in load_sample_images().images]
    for path in sorted(source.glob("*/*.png")):
        photo = Image.open(path).convert("RGBA")
        scale = np.exp(rng.uniform(*np.log(scales)))
        photo = photo.resize((round(scale * photo.width), round(scale * photo.height)), Image.BICUBIC)
        photo = photo.rotate(rng.uniform(-10, 10), Image.BICUBIC, expand=True)
        scene = grounds[rng.integers(len(grounds))].copy()
        scene.paste(photo, tuple(rng.integers(np.subtract(size, photo.size) + 1).tolist()), photo)
        (target / path.parent.name).mkdir(parents=True, exist_ok=True)
        scene.save(target / path.parent.name / f"{path.stem}.jpg", quality=90)
    return target


def tinted(first, second, n_images=120):
    """Textured images in two tints, each image a little lighter or darker, as bytes."""
    rng, y = np.random.default_rng(0), np.arange(n_images) % 2
    texture = rng.normal(0, 20, (n_images, 48, 48, 1)) + rng.uniform(-8, 8, (n_images, 1, 1, 1))
    pixels = np.array([first, second])[y][:, None, None] + texture + rng.normal(0, 4, (n_images, 48, 48, 3))
    return pixels.clip(0, 255).astype(np.uint8), y


def _peak_after(function, *arguments):
    function(*arguments)
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def peak_megabytes(function, *arguments):
    """The most memory that a fresh process holds while it calls the function."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
        return fresh.submit(_peak_after, function, *arguments).result()
