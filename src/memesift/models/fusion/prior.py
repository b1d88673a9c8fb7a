"""What the starter knows: a text encoder tuned on hate speech, prompts for the picture, and how much each counts."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from scipy.special import logsumexp
from transformers import AutoTokenizer

from memesift.models.cache import Features
from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.fusion.pairing import Pairing, Parts
from memesift.models.fusion.pretrained import identify, load_frozen, load_part
from memesift.models.weights import read_state
from memesift.schema.errors import ModelError
from memesift.schema.recipes.parts import Pretrained

FOLDER = "prior"
SETTINGS, ADAPTERS, PROMPTS = "prior.json", "adapters.safetensors", "prompts.safetensors"


class Mix(BaseModel):
    """logit = picture * (the picture's evidence) + text * (the text's) + bias"""

    picture: float = 0.0
    text: float = 0.0
    bias: float = 0.0


class PriorSettings(BaseModel):
    format: Literal[1] = 1
    text_encoder: Pretrained
    towers: str
    """The identity of those that embedded the prompts. To other towers the prompts mean nothing."""
    sharpness: float
    mixes: dict[Parts, Mix]


class Prior:
    def __init__(self, folder: Path, towers: str, device: torch.device) -> None:
        """Reads all of `folder` now, as it may be temporary. `towers` is the identity of the model's."""
        try:
            self.settings = PriorSettings.model_validate_json((folder / SETTINGS).read_bytes())
            self._files = {name: (folder / name).read_bytes() for name in (ADAPTERS, PROMPTS)}
        except (OSError, ValidationError) as error:
            raise ModelError(f"The starter's files cannot be read: {error}") from None
        self._adapters = read_state(folder / ADAPTERS)
        self._prompts = read_state(folder / PROMPTS) if towers == self.settings.towers else None
        self._device = device
        self.identity = identify(self.settings.text_encoder, self._files[ADAPTERS])

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / SETTINGS).write_text(self.settings.model_dump_json(indent=2) + "\n", encoding="utf-8")
        for name, content in self._files.items():
            (folder / name).write_bytes(content)

    @cached_property
    def _encoder(self) -> HateEncoder:
        base = self.settings.text_encoder
        encoder = HateEncoder(load_frozen(base), load_part(AutoTokenizer, base))
        encoder.merge(self._adapters)
        return encoder.to(self._device)

    @torch.no_grad()
    def read(self, windows: Sequence[str]) -> Features:
        return np.asarray(self._encoder(windows).cpu())

    def evidence(self, pairing: Pairing) -> tuple[float | None, float | None]:
        """Of the picture and of the text. The first is how much better the hateful prompts fit than the harmless."""
        text = None if pairing.hate is None else float(pairing.hate[0])
        if pairing.picture is None or self._prompts is None:
            return None, text
        embedding = self.settings.sharpness * pairing.picture[0] / np.linalg.norm(pairing.picture[0])
        hateful, harmless = (logsumexp(self._prompts[kind].numpy() @ embedding) for kind in ("hateful", "harmless"))
        return float(hateful - harmless), text

    def logits(self, pairings: Sequence[Pairing]) -> NDArray[np.float64]:
        return np.array([self._mixed(*self.evidence(pairing)) for pairing in pairings])

    def _mixed(self, picture: float | None, text: float | None) -> float:
        if picture is None and text is None:
            return 0.0
        mix = self.settings.mixes["text" if picture is None else "picture" if text is None else "both"]
        return mix.picture * (picture or 0) + mix.text * (text or 0) + mix.bias
