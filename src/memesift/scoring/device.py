"""Checks that the device that the settings choose can compute, for `memesift doctor`."""

import torch

from memesift.models.devices import compute_fault, driver_fault, pick_device
from memesift.schema.errors import ModelError


def describe_device(setting: str) -> str:
    if setting != "cpu" and (fault := driver_fault()):
        raise ModelError(fault)
    device = pick_device(setting)
    if device.type == "cpu":
        return f"PyTorch {torch.__version__} on the CPU."
    if fault := compute_fault(device):  # a GPU may be seen, yet be full or too new for this build
        raise ModelError(
            f"The GPU cannot compute: {fault}. Free it, install a PyTorch built for it, or set MEMESIFT_DEVICE=cpu."
        )
    return f"PyTorch {torch.__version__} on {torch.cuda.get_device_name(device)}."
