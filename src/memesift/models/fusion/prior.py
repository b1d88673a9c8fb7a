"""What the starter knows: a text encoder tuned on hate speech, two readings of a picture, and how much each counts."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors.torch import save
from scipy.special import logsumexp
from torch import Tensor
from transformers import AutoTokenizer

from memesift.inputs.hub import local_copy
from memesift.models.cache import Features
from memesift.models.engine import Engine
from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.fusion.pairing import PARTS, Pairing, Parts, unit
from memesift.models.fusion.pretrained import identify, load_frozen, load_part
from memesift.models.fusion.vocabulary import leave_vocabulary_on_disk
from memesift.models.weights import State, read_state, section
from memesift.schema.errors import ModelError
from memesift.schema.recipes.parts import Pretrained

FOLDER = "prior"
_SETTINGS, _ADAPTERS, _DIRECTIONS = "prior.json", "adapters.safetensors", "directions.safetensors"
_SCALES = "scales.safetensors"
_LONG_WORDS = 32
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_OUT_OF_CONTEXT = 0.5  # off a sentence's logit, as its neighbours may disown it
_FLOOR_FALLS = 5  # times as fast as the text's logit, once that is under 0


class Mix(BaseModel):
    """The weight of each kind of evidence in a logit."""

    prompts: float
    probe: float
    text: float
    bias: float

    def logits(self, evidence: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(np.nan_to_num(evidence) @ [self.prompts, self.probe, self.text] + self.bias)


class PriorSettings(BaseModel):
    format: Literal[1] = 1
    text_encoder: Pretrained
    towers: str
    """The identity of those in whose space the directions lie. To other towers they mean nothing."""
    sharpness: float
    mixes: dict[Parts, Mix]


class Prior:
    def __init__(self, settings: PriorSettings, adapters: State, directions: State, scales: State, towers: str) -> None:
        """`directions` has the `hateful` and the `harmless` prompts, and the `probe`. `towers` is the model's."""
        self.settings = settings
        self.directions = directions
        self._adapters = adapters
        self._sees_pictures = towers == settings.towers
        self.scales = {name: each for name, each in scales.items() if self._sees_pictures or name.startswith("hate.")}
        """For int8: of the inputs of the `picture` tower, the `text` tower and the `hate` encoder."""

    @cached_property
    def identity(self) -> str:
        """It needs the encoder's files, which reading the rest does not."""
        weights = (self._adapters[name].numpy().tobytes() for name in sorted(self._adapters))
        return identify(self.settings.text_encoder, *weights)

    @classmethod
    def load(cls, folder: Path, towers: str) -> "Prior":
        try:
            settings = PriorSettings.model_validate_json((folder / _SETTINGS).read_bytes())
        except (OSError, ValidationError) as error:
            raise ModelError(f"The starter's files cannot be read: {error}") from None
        scales = read_state(folder / _SCALES) if (folder / _SCALES).exists() else {}
        return cls(settings, read_state(folder / _ADAPTERS), read_state(folder / _DIRECTIONS), scales, towers)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / _SETTINGS).write_text(self.settings.model_dump_json(indent=2) + "\n", encoding="utf-8")
        for name, state in ((_ADAPTERS, self._adapters), (_DIRECTIONS, self.directions), (_SCALES, self.scales)):
            (folder / name).write_bytes(save(state))

    def text_encoder(self) -> HateEncoder:
        base = self.settings.text_encoder
        encoder = HateEncoder(load_frozen(base), load_part(AutoTokenizer, base))
        encoder.merge(self._adapters)
        return encoder

    def built(self, engine: Engine) -> HateEncoder:
        encoder = self.text_encoder()
        if engine.device.type == "cpu":
            leave_vocabulary_on_disk(encoder.network, local_copy(self.settings.text_encoder))
        engine.build(encoder.network, section(self.scales, "hate.network"))
        return encoder.to(engine.device)

    def evidence(self, pairings: Sequence[Pairing]) -> NDArray[np.float64]:
        """(pairings, 3), in a mix's order, with NaN for what a pairing lacks.

        That of the prompts is how much better the hateful ones fit the picture than the harmless.
        """
        found = np.full((len(pairings), 3), np.nan)
        found[:, 2] = [np.nan if each.hate is None else each.hate[0] for each in pairings]
        pictures = {row: each.picture for row, each in enumerate(pairings) if each.picture is not None}
        if pictures and self._sees_pictures:
            embeddings = unit(np.stack([*pictures.values()]))
            cosines = {name: embeddings @ direction.numpy().T for name, direction in self.directions.items()}
            hateful, harmless = (
                logsumexp(self.settings.sharpness * cosines[k], axis=1) for k in ("hateful", "harmless")
            )
            found[[*pictures], :2] = np.column_stack([hateful - harmless, cosines["probe"]])
        return found

    def logits(self, pairings: Sequence[Pairing]) -> NDArray[np.float64]:
        return mixed(self.evidence(pairings), self.settings.mixes)


def read(encoder: Callable[[Sequence[str]], Tensor], windows: Sequence[str]) -> list[Features]:
    """Harmless filler dilutes an attack, so a long window is also read sentence by sentence."""
    found = encoder(windows).cpu().numpy()
    for row, window in enumerate(windows):
        if len(window.split()) > _LONG_WORDS and len(sentences := _SENTENCE_END.split(window)) > 1:
            found[row, 0] = max(found[row, 0], float(encoder(sentences)[:, 0].max()) - _OUT_OF_CONTEXT)
    return list(found)


def mixed(evidence: NDArray[np.float64], mixes: dict[Parts, Mix]) -> NDArray[np.float64]:
    """No picture excuses a text that is hateful by itself. Of other texts, the mix knows better."""
    picture, text, both = (mixes[parts].logits(evidence) for parts in PARTS)
    floor = np.minimum(text, _FLOOR_FALLS * text)
    has_picture, _, has_text = ~np.isnan(evidence).T
    return np.select([has_picture & has_text, has_picture, has_text], [np.maximum(both, floor), picture, text], 0.0)
