"""Where a model runs."""

import os
from functools import cache

import torch

from memesift.schema.card import Precision
from memesift.schema.errors import BadInputError


def pick_device(setting: str) -> torch.device:
    if setting == "cuda" and not torch.cuda.is_available():
        raise BadInputError("The device is set to cuda, but PyTorch sees no CUDA device. Set MEMESIFT_DEVICE=auto.")
    # On by default for convolutions, TF32 would give a GPU other features than a CPU, in a cache that they share.
    torch.backends.cudnn.allow_tf32 = False
    if setting == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return _own_gpu(int(os.environ["LOCAL_RANK"])) if "LOCAL_RANK" in os.environ else torch.device("cuda")


def _own_gpu(local_rank: int) -> torch.device:
    """A launcher numbers the processes of each machine."""
    if local_rank >= (count := torch.cuda.device_count()):
        raise BadInputError(
            f"This machine has more processes than GPUs, of which PyTorch sees {count}. "
            "Start one for each, or set MEMESIFT_DEVICE=cpu."
        )
    torch.cuda.set_device(device := torch.device("cuda", local_rank))
    return device


def native_precisions(device: torch.device) -> tuple[Precision, ...]:
    """Those under fp32 in which the device is fast."""
    if device.type == "cuda":
        return ("fp16",)
    if not has_onednn_kernels():
        return ()
    has_bf16 = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return ("int8", "bf16") if has_bf16 else ("int8",)


@cache
def has_onednn_kernels() -> bool:
    """Only x86's are used."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
