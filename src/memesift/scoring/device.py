"""Whether the device that the settings pick can compute."""

import torch

from memesift.models.devices import pick_device
from memesift.schema.errors import ModelError


def describe_device(setting: str) -> str:
    device = pick_device(setting)
    if device.type == "cpu":
        return f"PyTorch {torch.__version__} on the CPU."
    try:
        torch.ones(2, device=device).sum().item()  # a GPU may be seen, yet be full or too new for this build
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise ModelError(
            f"The GPU cannot compute: {cause}. Free it, install a PyTorch built for it, or set MEMESIFT_DEVICE=cpu."
        ) from None
    return f"PyTorch {torch.__version__} on {torch.cuda.get_device_name(device)}."
