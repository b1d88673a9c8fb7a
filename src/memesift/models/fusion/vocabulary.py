"""Reads token embeddings from disk on demand. They are half of SigLIP 2's weights, and a text needs a few dozen."""

import json
import os
import weakref
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

_HEADER_SIZE_BYTES = 8


class FileEmbedding(nn.Module):
    """It reads rows and does not map the file, as mapping pulls in neighbouring rows and the process keeps growing."""

    def __init__(self, path: Path, start: int, width: int) -> None:
        super().__init__()
        self._file = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)
        self._start, self._size = start, width * torch.float32.itemsize

    def forward(self, tokens: Tensor) -> Tensor:
        distinct, places = np.unique(tokens.numpy(), return_inverse=True)
        rows = [os.pread(self._file, self._size, self._start + token * self._size) for token in distinct.tolist()]
        return torch.from_numpy(np.stack([np.frombuffer(row, "<f4") for row in rows])[places.reshape(tokens.shape)])


def leave_vocabulary_on_disk(network: nn.Module, folder: Path) -> None:
    """Replaces the network's token embedding with a `FileEmbedding`, if the folder has it as fp32 safetensors."""
    embeddings = {name: each for name, each in network.named_modules() if type(each) is nn.Embedding}
    name = next((name for name in embeddings if name.endswith(("token_embedding", "word_embeddings"))), None)
    for path in folder.glob("model*.safetensors") if name else ():
        with path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(_HEADER_SIZE_BYTES), "little")))
            for key, tensor in header.items():
                if name and key.endswith(f"{name}.weight") and tensor["dtype"] == "F32":
                    start = file.tell() + tensor["data_offsets"][0]
                    network.set_submodule(name, FileEmbedding(path, start, tensor["shape"][1]))
