"""Chooses the device that a model runs on, and says which precisions are fast on it."""

import logging
import os
from functools import cache

import joblib  # type: ignore[import-untyped]
import torch

from memesift.schema.card import Precision
from memesift.schema.errors import BadInputError

log = logging.getLogger(__name__)


def pick_device(setting: str) -> torch.device:
    """Returns the device for this setting, and limits PyTorch's threads to the cores that this process may use."""
    if setting != "cpu" and (fault := driver_fault()):
        if setting == "cuda":
            raise BadInputError(fault)
        log.warning("Running on the CPU. %s", fault)
    if setting == "cuda" and not torch.cuda.is_available():
        raise BadInputError("The device is set to cuda, but PyTorch sees no CUDA device. Set MEMESIFT_DEVICE=auto.")
    if (cores := joblib.cpu_count()) < torch.get_num_threads():  # PyTorch's default ignores a container's CPU limit
        torch.set_num_threads(cores)
    # On by default for convolutions, TF32 would give a GPU other features than a CPU, in a cache that they share.
    torch.backends.cudnn.allow_tf32 = False
    if setting == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    return _own_gpu(int(os.environ["LOCAL_RANK"])) if "LOCAL_RANK" in os.environ else torch.device("cuda")


def driver_fault() -> str | None:
    """Says why PyTorch cannot start CUDA on a machine that has a GPU. Returns None if it can, or there is no GPU."""
    if not torch.cuda.is_available() and torch.cuda.device_count():  # the count comes from NVML, which needs no CUDA
        try:
            torch.cuda.init()
        except RuntimeError as error:
            return (
                f"This machine has a GPU that PyTorch {torch.__version__} cannot use: {_first_line(error)}. "
                "Update the driver, install a PyTorch built for it, or set MEMESIFT_DEVICE=cpu."
            )
    return None


def compute_fault(device: torch.device) -> str | None:
    """Runs a tiny sum on the device. Returns the error's message if that fails, and else None."""
    try:
        torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        return _first_line(error)
    return None


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(". ")


def _own_gpu(local_rank: int) -> torch.device:
    """Selects the GPU with the number that a launcher gave this process on its machine."""
    if local_rank >= (count := torch.cuda.device_count()):
        raise BadInputError(
            f"This machine has more processes than GPUs, of which PyTorch sees {count}. "
            "Start one for each, or set MEMESIFT_DEVICE=cpu."
        )
    torch.cuda.set_device(device := torch.device("cuda", local_rank))
    return device


def native_precisions(device: torch.device) -> tuple[Precision, ...]:
    """Returns the precisions below fp32 in which the device is fast."""
    if device.type == "cuda":
        return ("fp16",)
    if not has_onednn_kernels():
        return ()
    has_bf16 = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return ("int8", "bf16") if has_bf16 else ("int8",)


@cache
def has_onednn_kernels() -> bool:
    """Returns whether this is an x86 CPU with AVX2 or better. oneDNN's kernels for other CPUs are not used."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
