"""Saves a run's latest state, from which it can resume, and its best weights so far."""

import shutil
from pathlib import Path

from accelerate import Accelerator
from pydantic import TypeAdapter
from safetensors.torch import load_file, save_file
from torch import nn

from memesift.schema.card import Checkpoint
from memesift.store.blobs import atomic_write

_HISTORY = TypeAdapter(list[Checkpoint])


class Checkpoints:
    """`history.json` is replaced last and names the valid files, so a kill at any point leaves a consistent state."""

    def __init__(self, folder: Path, accelerator: Accelerator, network: nn.Module) -> None:
        self._folder = folder
        self._accelerator = accelerator
        self._network = network
        self._history_file = folder / "history.json"
        self.history = _HISTORY.validate_json(self._history_file.read_bytes()) if self._history_file.exists() else []

    @property
    def best(self) -> Checkpoint:
        """Returns the checkpoint with the best AUROC. A tie goes to the latest, which is the most confident."""
        return max(self.history, key=lambda each: (each.holdout_auroc, each.update))

    def resume(self) -> int:
        """Restores the last checkpoint, if there is one. Returns how many updates are done."""
        if not self.history:
            return 0
        self._accelerator.load_state(str(self._state(self.history[-1])), load_kwargs={"weights_only": True})
        return self.history[-1].update

    def save(self, checkpoint: Checkpoint) -> None:
        self.history.append(checkpoint)
        self._accelerator.save_state(str(self._state(checkpoint)))
        if self.best is checkpoint:
            save_file(self._network.state_dict(), self._weights(checkpoint))
        with atomic_write(self._history_file) as temporary:
            temporary.write_bytes(_HISTORY.dump_json(self.history))
        for earlier in self.history[:-1]:
            shutil.rmtree(self._state(earlier), ignore_errors=True)
            if earlier is not self.best:
                self._weights(earlier).unlink(missing_ok=True)

    def restore_best(self) -> None:
        self._network.load_state_dict(load_file(self._weights(self.best)))

    def _state(self, checkpoint: Checkpoint) -> Path:
        return self._folder / f"state-{checkpoint.update}"

    def _weights(self, checkpoint: Checkpoint) -> Path:
        return self._folder / f"best-{checkpoint.update}.safetensors"
