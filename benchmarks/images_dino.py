"""The peer: DINOv2-small's embeddings of the images under a folder. It needs torch, transformers and pillow.

Usage: python images_dino.py FOLDER OUT.npz. It can run in an environment without siftvote.
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

SIDE = 224
MEAN, SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def embedding(model, path):
    image = Image.open(path)
    image.draft(None, (SIDE, SIDE))  # As siftvote does, decode a large JPEG at a fraction of its size.
    pixels = np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.BICUBIC), np.float32) / 255
    batch = torch.from_numpy((pixels - MEAN) / SPREAD).permute(2, 0, 1)[None]
    return model(pixel_values=batch).pooler_output[0].numpy()


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    dino = AutoModel.from_pretrained("facebook/dinov2-small")
    paths = sorted(path for path in Path(sys.argv[1]).rglob("*") if path.is_file())
    embedding(dino, paths[0])
    embeddings, seconds = [], []
    for path in paths:
        start = time.process_time()
        embeddings.append(embedding(dino, path))
        seconds.append(time.process_time() - start)
    names = [path.relative_to(sys.argv[1]).as_posix() for path in paths]
    np.savez(sys.argv[2], names=names, embeddings=embeddings, seconds=seconds)
