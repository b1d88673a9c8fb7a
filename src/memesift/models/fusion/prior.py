"""The starter's part of a fusion model: a text encoder tuned on hate speech, prompts, and the weight of each."""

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

from memesift.inputs.hub import local_copy
from memesift.models.cache import Features
from memesift.models.engine import Engine
from memesift.models.fusion.hate_encoder import HateEncoder
from memesift.models.fusion.pairing import PARTS, Pairing, Parts
from memesift.models.fusion.vocabulary import leave_vocabulary_on_disk
from memesift.models.pretrained import identify, load_frozen, load_tokenizer
from memesift.models.similarity import unit
from memesift.models.weights import State, read_state, section
from memesift.schema.errors import ModelError
from memesift.schema.recipes.parts import Pretrained

FOLDER = "prior"
_SETTINGS, _ADAPTERS, _DIRECTIONS = "prior.json", "adapters.safetensors", "directions.safetensors"
_SCALES, RULES = "scales.safetensors", "rules.safetensors"
_LONG_WORDS = 32
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_OUT_OF_CONTEXT = 0.5  # taken off a single sentence's logit, as the sentences around it may change its meaning
_FLOOR_SLOPE = 5  # a meme's logit is at least its text's logit, multiplied by this if that is negative


TextStep = Literal["name_emoji", "respell"]


class Mix(BaseModel):
    """The weight of each kind of evidence in a logit."""

    prompts: float = 0
    """How much better the hateful prompts fit the picture than the harmless ones."""
    probe: float = 0
    """A linear probe on the picture's vector, if the prior has one."""
    text: float = 0
    """The text encoder's logit."""
    text_prompts: float = 0
    """As `prompts`, but for the text tower's vector."""
    bias: float

    def logits(self, evidence: NDArray[np.float64]) -> NDArray[np.float64]:
        weights = [self.prompts, self.probe, self.text, self.text_prompts]
        return np.asarray(np.nan_to_num(evidence) @ weights + self.bias)


class PriorSettings(BaseModel):
    format: Literal[1, 2] = 2
    text_encoder: Pretrained
    text_steps: list[TextStep] = []
    """The preprocessing that only the text encoder needs."""
    languages: list[str] | None = None
    """The languages that the text encoder covers. None if that is not known."""
    towers: str
    """The identity of the towers that embedded the prompts. With other towers, the prompts are not used."""
    sharpness: float
    mixes: dict[Parts, Mix]


class Prior:
    def __init__(self, settings: PriorSettings, adapters: State, directions: State, scales: State, towers: str) -> None:
        """`directions` has the `hateful` and `harmless` prompts, and any `probe`. `towers` is the model's identity."""
        self.settings = settings
        self.directions = directions
        self._adapters = adapters
        self.has_same_towers = towers == settings.towers
        self.scales = {name: each for name, each in scales.items() if self.has_same_towers or name.startswith("hate.")}
        """The input scales for int8 of the `picture` tower, the `text` tower and the `hate` encoder."""
        self.rules: State = {}
        """The state of its `RuleWeights`, if it has any for these towers."""

    @cached_property
    def identity(self) -> str:
        """A hash of the text encoder, its adapters and its text steps. It is lazy, as it needs the encoder's files."""
        weights = (self._adapters[name].numpy().tobytes() for name in sorted(self._adapters))
        return identify(self.settings.text_encoder, *weights, *(step.encode() for step in self.settings.text_steps))

    @classmethod
    def load(cls, folder: Path, towers: str) -> "Prior":
        try:
            settings = PriorSettings.model_validate_json((folder / _SETTINGS).read_bytes())
        except (OSError, ValidationError) as error:
            raise ModelError(f"The starter's files cannot be read: {error}") from None
        scales = read_state(folder / _SCALES) if (folder / _SCALES).exists() else {}
        prior = cls(settings, read_state(folder / _ADAPTERS), read_state(folder / _DIRECTIONS), scales, towers)
        if prior.has_same_towers and (folder / RULES).exists():
            prior.rules = read_state(folder / RULES)
        return prior

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / _SETTINGS).write_text(self.settings.model_dump_json(indent=2) + "\n", encoding="utf-8")
        for name, state in ((_ADAPTERS, self._adapters), (_DIRECTIONS, self.directions), (_SCALES, self.scales)):
            (folder / name).write_bytes(save(state))
        if self.rules:
            (folder / RULES).write_bytes(save(self.rules))

    def scores_as(self, other: "Prior") -> bool:
        """Returns whether the two turn the same features into the same logits."""
        mine, theirs = self.directions, other.directions
        same_directions = mine.keys() == theirs.keys() and all(mine[name].equal(theirs[name]) for name in mine)
        return self.settings == other.settings and same_directions

    def text_encoder(self) -> HateEncoder:
        base = self.settings.text_encoder
        encoder = HateEncoder(load_frozen(base), load_tokenizer(base), "name_emoji" in self.settings.text_steps)
        encoder.merge(self._adapters)
        return encoder

    def built(self, engine: Engine) -> HateEncoder:
        encoder = self.text_encoder()
        if engine.device.type == "cpu":
            leave_vocabulary_on_disk(encoder.network, local_copy(self.settings.text_encoder))
        engine.build(encoder.network, section(self.scales, "hate.network"))
        return encoder.to(engine.device)

    def read(self, encoder: HateEncoder, windows: Sequence[str]) -> list[Features]:
        """Returns the text encoder's output for each window, or for its respelling if that scores higher."""
        found = _read(encoder, windows)
        for row, window in enumerate(windows if "respell" in self.settings.text_steps else ()):
            if (respelt := encoder.respell(window)) != window:
                found[row] = max(found[row], *_read(encoder, [respelt]), key=lambda output: output[0])
        return found

    def evidence(self, pairings: Sequence[Pairing]) -> NDArray[np.float64]:
        """Returns (pairings, 4), in the order of the fields of `Mix`, with NaN for what a pairing lacks."""
        found = np.full((len(pairings), 4), np.nan)
        found[:, 2] = [np.nan if each.hate is None else each.hate[0] for each in pairings]
        pictures = {row: each.picture for row, each in enumerate(pairings) if each.picture is not None}
        texts = {row: each.text for row, each in enumerate(pairings) if each.text is not None}
        if pictures and self.has_same_towers:
            found[[*pictures], 0] = self._prompt_fit(vectors := unit(np.stack([*pictures.values()])))
            if "probe" in self.directions:
                found[[*pictures], 1] = vectors @ self.directions["probe"].numpy()[0]
        if texts and self.has_same_towers:
            found[[*texts], 3] = self._prompt_fit(unit(np.stack([*texts.values()])))
        return found

    def _prompt_fit(self, vectors: Features) -> Features:
        """Returns how much better the hateful prompts fit each unit vector than the harmless ones, in log-odds."""
        hateful, harmless = (
            logsumexp(self.settings.sharpness * (vectors @ self.directions[kind].numpy().T), axis=1)
            for kind in ("hateful", "harmless")
        )
        return np.asarray(hateful - harmless)

    def logits(self, pairings: Sequence[Pairing]) -> NDArray[np.float64]:
        return mixed(self.evidence(pairings), self.settings.mixes)


def _read(encoder: Callable[[Sequence[str]], Tensor], windows: Sequence[str]) -> list[Features]:
    """Encodes the windows. A long one is also scored sentence by sentence, as harmless filler dilutes an attack."""
    found = encoder(windows).cpu().numpy()
    for row, window in enumerate(windows):
        if len(window.split()) > _LONG_WORDS and len(sentences := _SENTENCE_END.split(window)) > 1:
            found[row, 0] = max(found[row, 0], float(encoder(sentences)[:, 0].max()) - _OUT_OF_CONTEXT)
    return list(found)


def mixed(evidence: NDArray[np.float64], mixes: dict[Parts, Mix]) -> NDArray[np.float64]:
    """Returns each pairing's logit. A picture never lowers the logit of a text that is hateful by itself."""
    picture, text, both = (mixes[parts].logits(evidence) for parts in PARTS)
    floor = np.minimum(text, _FLOOR_SLOPE * text)
    has_picture, _, has_text, _ = ~np.isnan(evidence).T
    return np.select([has_picture & has_text, has_picture, has_text], [np.maximum(both, floor), picture, text], 0.0)
