"""Where a model runs."""

import torch

from memesift.schema.errors import BadInputError


def pick_device(setting: str) -> torch.device:
    if setting == "cuda" and not torch.cuda.is_available():
        raise BadInputError("The device is set to cuda, but PyTorch sees no CUDA device. Set MEMESIFT_DEVICE=auto.")
    return torch.device("cuda" if setting != "cpu" and torch.cuda.is_available() else "cpu")
