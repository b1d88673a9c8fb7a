"""Where a model runs."""

import torch

from memesift.schema.errors import BadInputError


def pick_device(setting: str) -> torch.device:
    if setting == "cuda" and not torch.cuda.is_available():
        raise BadInputError("The device is set to cuda, but PyTorch sees no CUDA device. Set MEMESIFT_DEVICE=auto.")
    # On by default for convolutions, TF32 would give a GPU other features than a CPU, in a cache that they share.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda" if setting != "cpu" and torch.cuda.is_available() else "cpu")
