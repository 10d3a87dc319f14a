"""The peers: a pretrained network's features of the images under a folder. It needs torch and transformers.

Usage: python images_peers.py dino|resnet FOLDER OUT.npz. It can run in an environment without siftvote.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

SIDE = 224
MEAN, SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def dino():
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small")
    return lambda batch: model(pixel_values=batch).pooler_output


def resnet():
    """ResNet-18 from timm's weights. timm itself would need torchvision."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    def layer(x, convolution, norm, stride=1):
        kernel = weights[f"{convolution}.weight"]
        figures = (weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(
            functional.conv2d(x, kernel, None, stride, kernel.shape[2] // 2), *figures
        )

    def features(x):
        x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        for block in (f"layer{stage}.{k}" for stage in (1, 2, 3, 4) for k in (0, 1)):
            shrinks = f"{block}.downsample.0.weight" in weights
            inner = layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks).relu()
            past = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
            x = (layer(inner, f"{block}.conv2", f"{block}.bn2") + past).relu()
        return x.mean(dim=(2, 3))

    return features


def embedding(network, path):
    image = Image.open(path)
    image.draft(None, (SIDE, SIDE))  # As siftvote does, decode a large JPEG at a fraction of its size.
    pixels = np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.BICUBIC), np.float32) / 255
    return network(torch.from_numpy((pixels - MEAN) / SPREAD).permute(2, 0, 1)[None])[0].numpy()


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    name, folder, out = sys.argv[1:]
    network = {"dino": dino, "resnet": resnet}[name]()
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    embedding(network, paths[0])
    embeddings, seconds = [], []
    for path in paths:
        start = time.process_time()
        embeddings.append(embedding(network, path))
        seconds.append(time.process_time() - start)
    names = [path.relative_to(folder).as_posix() for path in paths]
    np.savez(out, names=names, embeddings=embeddings, seconds=seconds)
