"""Finds, reads and checks checkpoint files. Nothing here runs code from a file, or leaves a tensor unloaded."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from safetensors.torch import load_file
from torch import Tensor, nn

from memesift.schema.errors import ModelError

State = dict[str, Tensor]


def find_file(source: str, names: Iterable[str], revision: str | None = None) -> Path:
    """Returns the first of `names` that exists in a folder, or in a model on the Hugging Face Hub."""
    names = list(names)
    if Path(source).is_absolute() and not Path(source).is_dir():
        raise ModelError(f"There is no folder {source}.")
    failure: Exception | None = None
    for name in names:
        try:
            path = (
                Path(source, name) if Path(source).is_dir() else Path(hf_hub_download(source, name, revision=revision))
            )
        except RemoteEntryNotFoundError:
            continue
        except Exception as error:  # offline, a later name may still be in the hub's cache
            failure = failure or error
            continue
        if path.is_file():
            return path
    if failure:
        raise download_error(source, failure) from failure
    raise ModelError(f"{source} has no {' or '.join(names)}.")


def download_error(source: str, cause: Exception) -> ModelError:
    reason = str(cause).strip().partition("\n")[0]
    return ModelError(
        f"Cannot get {source}: {reason} Check the name and the network, or download it elsewhere and name the copy "
        "in your recipe."
    )


def read_state(path: Path) -> State:
    if not path.is_file():
        raise ModelError(f"There is no checkpoint file {path}.")
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch and safetensors each raise several kinds
        raise ModelError(
            f"{path} is damaged, or holds more than tensors, and memesift runs no code from a checkpoint."
        ) from error
    state = content.get("model", content.get("state_dict", content)) if isinstance(content, dict) else None
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise ModelError(f"{path} does not hold a model's weights.")
    return state


def load_checked(
    module: nn.Module,
    state: Mapping[str, Tensor],
    source: object,
    *,
    fresh: Callable[[str], bool] = lambda _: False,
    unused: Callable[[str], bool] = lambda _: False,
) -> None:
    """Loads the weights, and raises a ModelError if a tensor on either side has no match.

    The exceptions are the module's tensors for which `fresh` is true, and the file's for which `unused` is.
    """
    try:
        result = module.load_state_dict(state, strict=False)
    except RuntimeError as error:
        raise ModelError(f"{source} does not fit the model: {str(error).splitlines()[1].strip()}") from error
    check_none(source, "lacks", [key for key in result.missing_keys if not fresh(key)])
    check_none(source, "has no place for", [key for key in result.unexpected_keys if not unused(key)])


def section(state: Mapping[str, Tensor], name: str) -> State:
    """Returns the tensors of one submodule, without the submodule's prefix."""
    return {key.removeprefix(f"{name}."): tensor for key, tensor in state.items() if key.startswith(f"{name}.")}


def check_none(source: object, fault: str, keys: Iterable[str]) -> None:
    if keys := sorted(keys):
        raise ModelError(f"{source} does not fit the model: it {fault} {len(keys)} tensors, such as {keys[0]}.")


def fingerprint(module: nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(module.state_dict().items()):
        digest.update(name.encode())
        digest.update(tensor.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()
