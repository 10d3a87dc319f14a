"""Images beside their sample sheet. They are joined as a table would be, so every role of a table works."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from siftvote.io.dataset import Dataset

#: A column that goes through the join with the features, and tells which image each row is.
KEY = "image key"


def beside_sheet(
    images: Dataset, features: pd.DataFrame | np.ndarray, join: Callable[[pd.DataFrame], Dataset]
) -> tuple[Dataset, np.ndarray]:
    """What `join` reads from the images' names and a table of `features`, and the images that it kept.

    Images that are no table themselves take the features' place afterwards.
    """
    # In the files' order, the key would look like a leak of the class.
    keys = np.random.default_rng(0).permutation(len(images))
    frame = pd.DataFrame({"image": images.ids, KEY: keys + 0.5})
    data = join(frame.join(features) if isinstance(features, pd.DataFrame) else frame)
    for part in filter(None, (data.controls, data.unlabelled, data)):
        rows = np.argsort(keys)[part.X.pop(KEY).to_numpy(int)]
        part.X = part.X if np.ndim(images.X) == 2 else images.X[rows]
        part.extra_columns = {name: values[rows] for name, values in images.extra_columns.items()}
    data.notes, data.warnings = images.notes + data.notes, images.warnings + data.warnings
    data.checksum = images.checksum
    return data, rows
