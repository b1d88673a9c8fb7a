"""What the starter knows about rules: what ordinary posts are like, and how to weigh a post's likeness to a rule."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np
import torch

from memesift.inputs.text import normalise
from memesift.models.cache import Features
from memesift.models.fusion.pairing import Pairing
from memesift.models.similarity import unit
from memesift.models.weights import State, section

Part = Literal["picture", "text"]

ORDINARY = (
    *("a funny meme", "a photo", "people", "work", "food and drink", "politics", "a place", "technology", "hobbies"),
    *("lol", "good morning everyone", "me when the alarm goes off on monday", "i think you are right about that"),
    *("the council will publish its report in the spring.", "weiß jemand, wann der laden schließt?", "大家早上好"),
)
"""The background of a model whose starter has no weights for rules."""

_UNTUNED_MIXES: dict[Part, list[float]] = {"picture": [36, -4.7], "text": [22, 11, -8]}
_AXES = 256
_NOISE = 3.0  # in mean variances. An axis with less variance than this is hardly shrunk


class Background(NamedTuple):
    """Ordinary texts in one encoder's space. What varies most in them, such as tone, says little of a topic."""

    centre: Features
    axes: Features
    """The principal axes, each scaled so that `whiten` shrinks it by the right amount: (axes, width)."""

    @classmethod
    def of(cls, vectors: Features) -> Self:
        centre = vectors.mean(axis=0)
        _, spreads, axes = np.linalg.svd(vectors - centre, full_matrices=False)
        noise = _NOISE * (spreads**2).sum() / len(centre) + 1e-9
        shrinkage = 1 - (1 + spreads**2 / noise) ** -0.5
        return cls(centre, (axes * np.sqrt(shrinkage)[:, None])[:_AXES])

    def whiten(self, vectors: Features) -> Features:
        return vectors - (vectors @ self.axes.T) @ self.axes


@dataclass(frozen=True)
class RuleWeights:
    """A filter is a linear model: a weight for each dimension of a part's vector from `embed`, and then a bias."""

    backgrounds: dict[str, Background]
    """For the `text` tower, and for the `hate` encoder if the model has one."""
    mixes: dict[Part, Features]
    """For each part, the weight of its likeness to a clause in each encoder that reads it, and then a bias."""
    tuned: dict[str, Features] = field(default_factory=dict)
    """A filter for the text under each rule that the starter was tuned for, by `rule_digest`."""

    @classmethod
    def untuned(cls, ordinary: Sequence[Pairing]) -> Self:
        return cls(backgrounds_of(ordinary), {part: np.array(mix, np.float32) for part, mix in _UNTUNED_MIXES.items()})

    @property
    def centres(self) -> dict[str, Features]:
        return {name: background.centre for name, background in self.backgrounds.items()}

    def filters(self, clauses: Sequence[Pairing]) -> dict[Part, Features]:
        """Returns a filter for each clause, for a picture and for a text: (clauses, width + 1)."""
        whitened = {
            name: background.whiten(unit(text_vectors(clauses, name)) - background.centre)
            for name, background in self.backgrounds.items()
        }
        directions: dict[Part, list[Features]] = {
            "picture": [unit(self.backgrounds["text"].whiten(whitened["text"]))],
            "text": [self.backgrounds[name].whiten(unit(each)) for name, each in whitened.items()],
        }
        return {
            part: np.column_stack([*map(np.multiply, mix, directions[part]), np.full(len(clauses), mix[-1])])
            for part, mix in self.mixes.items()
        }

    def state(self) -> State:
        halves = {f"axes.{name}": each.axes.astype(np.float16) for name, each in self.backgrounds.items()}
        sections: dict[str, Mapping[str, Features] | dict[Part, Features]] = {
            "centres": self.centres,
            "mixes": self.mixes,
            "tuned": self.tuned,
        }
        whole = {f"{kind}.{name}": each for kind, named in sections.items() for name, each in named.items()}
        return {name: torch.tensor(each) for name, each in (halves | whole).items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        centres, axes, mixes, tuned = (arrays(state, kind) for kind in ("centres", "axes", "mixes", "tuned"))
        backgrounds = {name: Background(centres[name], axes[name]) for name in sorted(centres, reverse=True)}
        return cls(backgrounds, {"picture": mixes["picture"], "text": mixes["text"]}, tuned)


def rule_digest(rule: str) -> str:
    """Names a rule by its words, whatever their case and line breaks."""
    return hashlib.sha256(normalise(rule).encode()).hexdigest()[:16]


def arrays(state: State, kind: str) -> dict[str, Features]:
    return {name: tensor.float().numpy().copy() for name, tensor in section(state, kind).items()}


def text_vectors(pairings: Sequence[Pairing], name: str) -> Features:
    """Returns the vectors of the `text` tower or of the `hate` encoder, for pairings that all have a text."""
    vectors = np.array([getattr(each, name) for each in pairings])
    return vectors[:, 1:] if name == "hate" else vectors


def backgrounds_of(ordinary: Sequence[Pairing]) -> dict[str, Background]:
    names = ["text"] if ordinary[0].hate is None else ["text", "hate"]
    return {name: Background.of(unit(text_vectors(ordinary, name))) for name in names}


def embed(pairings: Sequence[Pairing], centres: Mapping[str, Features]) -> dict[Part, tuple[list[int], Features]]:
    """Returns, for each part, the rows that have it and their vectors. A text's has a unit vector per encoder."""
    found: dict[Part, tuple[list[int], Features]] = {}
    if rows := [row for row, each in enumerate(pairings) if each.picture is not None]:
        found["picture"] = rows, unit(np.array([pairings[row].picture for row in rows]))
    if rows := [row for row, each in enumerate(pairings) if each.text is not None]:
        texts = [pairings[row] for row in rows]
        centred = [unit(unit(text_vectors(texts, name)) - centres[name]) for name in sorted(centres, reverse=True)]
        found["text"] = rows, np.concatenate(centred, axis=1)
    return found
