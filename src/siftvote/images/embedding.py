"""Images as rows of a table: by their texture, or by a pretrained network."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from siftvote.core.errors import SiftvoteError
from siftvote.core.notices import setting
from siftvote.core.storable import storable
from siftvote.images.texture import texture_of

TEXTURE = "texture"
# Nothing else is downloaded or opened: no code, and no pickled weights.
_SETTINGS, _WEIGHTS = ("config.json", "preprocessor_config.json"), "model*.safetensors"
# Settings by which transformers would fetch code or further weights.
_FETCHING = ("auto_map", "implementation", "quantization", "backbone")

Embed = Callable[[np.ndarray], np.ndarray]


@storable
@dataclass(frozen=True)
class Embedding:
    """What turns an image into a row.

    Attributes
    ----------
    name : "texture", a model's name on the Hugging Face hub, or the folder that holds it.
    revision : the hub's commit.
    checksum : the SHA-256 of the network's settings and weights.
    side : the height and width of the images that the network takes.
    """

    name: str
    revision: str | None = None
    checksum: str = ""
    side: int = 0

    @classmethod
    def fetch(cls, name: str | Path, revision: str | None = None) -> Self:
        """The embedding that the user names. Only this ever downloads."""
        if name == TEXTURE:
            return cls(TEXTURE)
        folder = _folder(str(name), revision, may_download=True)
        checksum, preparing = _checksum(folder), _settings(folder / _SETTINGS[1])
        size = preparing.get("crop_size") or preparing.get("size") or 224
        side = min(size.values()) if isinstance(size, dict) else size
        if Path(name).is_dir():
            return cls(str(folder.resolve()), None, checksum, side)
        return cls(str(name), folder.name, checksum, side)

    def found_at(self, name: str | Path) -> Self:
        """The same network, in the place that the user names."""
        there = self.fetch(name, self.revision if name == self.name else None)
        return replace(self, name=there.name, revision=there.revision)

    def load(self) -> Embed:
        """The function from one image to its row."""
        if not self.checksum and self.name == TEXTURE:
            return lambda image: texture_of(image[None])[0]
        folder = _folder(self.name, self.revision, may_download=False)
        if _checksum(folder) != self.checksum:
            raise SiftvoteError(
                f"The network in {self.name} is not the one that this model was fitted with. Give that one's "
                "folder as `embedding`, or fit again."
            )
        return _network(folder, self.checksum)


def _require(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise SiftvoteError(
            "A pretrained `embedding` needs more packages: pip install 'siftvote[embedding]'."
        )


def _folder(name: str, revision: str | None, may_download: bool) -> Path:
    if revision is None and Path(name).is_dir():
        return Path(name)
    if Path(name).is_absolute() or name.startswith(".") or name.count("/") != 1:
        raise SiftvoteError(
            f"There is no folder {name}. Give `embedding` a network's folder, its name on the hub such as "
            f"facebook/dinov2-small, or {TEXTURE}."
        )
    _require("huggingface_hub", "torch", "transformers")
    from huggingface_hub import snapshot_download

    wanted = {"revision": revision, "allow_patterns": [*_SETTINGS, _WEIGHTS]}
    try:
        return Path(snapshot_download(name, local_files_only=not may_download, **wanted))
    except (OSError, ValueError) as error:
        if may_download:
            raise SiftvoteError(
                f"{name} is no folder, and the hub did not give it. Check the name and the connection."
            ) from error
        raise SiftvoteError(
            f"This model needs the network {name}, which is not on this machine. Add "
            f"{setting(embedding=name)} to download it, or give its folder."
        ) from error


def _checksum(folder: Path) -> str:
    weights, total = sorted(folder.glob(_WEIGHTS)), hashlib.sha256()
    if not weights or not all((folder / name).is_file() for name in _SETTINGS):
        raise SiftvoteError(
            f"{folder} needs {', '.join(_SETTINGS)} and model.safetensors. Other kinds of weights can run "
            "code, and are not loaded. Choose a network of images that was saved by transformers."
        )
    for path in [*(folder / name for name in _SETTINGS), *weights]:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _settings(path: Path) -> dict[str, Any]:
    def harmless(given: dict[str, Any]) -> dict[str, Any]:
        if any("backbone" in key and value for key, value in given.items()):
            raise ValueError("it is built on another network")
        return {key: value for key, value in given.items() if not any(word in key for word in _FETCHING)}

    try:
        return dict(json.loads(path.read_bytes(), object_hook=harmless))
    except (ValueError, TypeError) as error:
        raise SiftvoteError(f"{path} cannot be used ({error}). Choose another `embedding`.") from error


@lru_cache(1)
def _network(folder: Path, checksum: str) -> Embed:
    """One of transformers' own classes, which is handed its weights and is never shown the folder."""
    settings, preparing = (_settings(folder / name) for name in _SETTINGS)
    _require("torch", "transformers")
    import torch
    import transformers
    from safetensors.torch import load_file

    mean, spread = (np.float32(preparing.get(name, 0.5)) for name in ("image_mean", "image_std"))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    refusal = (
        f"transformers has no network of images that fits {folder}, and a model's own code is never run. "
        "Choose another `embedding`."
    )
    try:
        config = transformers.AutoConfig.for_model(**settings)
        weights = {key: one for path in folder.glob(_WEIGHTS) for key, one in load_file(path).items()}
        model, loading = transformers.MODEL_MAPPING[type(config)].from_pretrained(
            None, config=config, state_dict=weights, dtype=torch.float32, output_loading_info=True
        )
    except Exception as error:  # Each library and architecture has errors of its own.
        raise SiftvoteError(refusal) from error
    model = getattr(model, "vision_model", model)
    # Missing weights would be random. The pooler's are not used.
    if model.main_input_name != "pixel_values" or any("pooler" not in key for key in loading["missing_keys"]):
        raise SiftvoteError(refusal)

    @torch.inference_mode()
    def embed(image: np.ndarray) -> np.ndarray:
        pixels = (np.broadcast_to(np.atleast_3d(image), (*image.shape[:2], 3)) - mean) / spread
        states = model(torch.from_numpy(pixels).permute(2, 0, 1)[None]).last_hidden_state[0].numpy()
        # A convolutional network gives maps, and a transformer tokens, of which the first sums up the rest.
        return states.mean(axis=(1, 2)) if states.ndim == 3 else np.r_[states[0], states[1:].mean(axis=0)]

    return embed
