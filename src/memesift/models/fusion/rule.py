"""Scores pairings against a written rule, with no training. model_store/starter/README.md describes the method."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from memesift.models.cache import Features
from memesift.models.fusion.clauses import clauses
from memesift.models.fusion.encoder import FusionEncoder
from memesift.models.fusion.pairing import Pairing
from memesift.models.fusion.rule_weights import Part, arrays, embed, rule_digest
from memesift.models.weights import read_state
from memesift.schema.errors import BadInputError
from memesift.schema.meme import Example

Floats = NDArray[np.float64]

# These four are in log-odds.
_LOWEST = -12.0  # the logit of a pairing with nothing in it
_PER_CLAUSE = 0.5  # taken off for each factor of e in the number of clauses, as each one adds its false alarms
_WORDS_FOR_A_PICTURE = 3.0  # taken off a text under a rule about pictures
_EXCUSED = 2.0  # taken off for each unit by which an exception applies, and fits better than what is forbidden

_AIM, _FARTHEST = 5.0, 10.0  # the logit that an example is pulled to, and the most that it is moved
_PENALTY = 0.15
_SHARPNESS = 2.0
_SHARES = {"picture": 1.0, "text": 0.5}
_UNRELATED = {"picture": 0.47, "text": 0.08}  # cosines that most pairs of memes reach, at which examples do nothing


@dataclass(frozen=True)
class Rule:
    """It holds all that it needs, so an archive scores alike under a later starter or another way of reading rules."""

    centres: dict[str, Features]
    forbidden: dict[Part, Features]
    """For each part, the filters of the clauses that forbid something. The best fit counts."""
    allowed: dict[Part, Features]
    """The filters of the exceptions. A part with no exceptions is left out."""
    examples: dict[Part, Features] = field(default_factory=dict)
    """The vectors of the examples that have each part: (examples, width)."""
    pulls: dict[Part, Features] = field(default_factory=dict)
    """The weight of each of those vectors. It is negative where it lowers the logits of similar posts."""

    @classmethod
    def of(cls, words: str, encoder: FusionEncoder) -> Self:
        weights, found = encoder.rule_weights, clauses(words)
        if not (subjects := encoder.phrases(found.forbidden)):
            raise BadInputError("A rule needs at least one word.")
        forbidden = weights.filters(subjects)
        allowed = weights.filters(encoder.phrases(found.allowed)) if found.allowed else {}
        for side in (forbidden, allowed):
            for part, filters in side.items():
                filters[:, -1] -= _PER_CLAUSE * np.log(len(subjects))
                filters[:, -1] -= _WORDS_FOR_A_PICTURE * (part == "text" and found.about_pictures)
        if (tuned := weights.tuned.get(rule_digest(words))) is not None:
            forbidden["text"] = tuned[None]
            allowed.pop("text", None)  # it has learnt them
        return cls(weights.centres, forbidden, allowed)

    def with_examples(self, examples: Sequence[Example], encoder: FusionEncoder) -> Self:
        """Returns the rule with each example pulling the logits of similar posts towards its own label."""
        if not examples:
            return self
        worded = [[each for its in encoder.pairings(example.meme.wordings) for each in its] for example in examples]
        return self.pulled_by([its[self.logits(its).argmax()] for its in worded], [each.violates for each in examples])

    def pulled_by(self, pairings: Sequence[Pairing], violates: Sequence[bool]) -> Self:
        """Fits the pulls by a kernel ridge regression on what the rule's words get wrong."""
        parts, count = embed(pairings, self.centres), len(pairings)
        kernel, logits = _PENALTY * np.eye(count), self.logits(pairings)
        for part, (rows, vectors) in parts.items():
            kernel[np.ix_(rows, rows)] += _kernel(part, self._cosines(part, vectors, vectors))
        gaps = np.where(violates, (_AIM - logits).clip(0, _FARTHEST), (-_AIM - logits).clip(-_FARTHEST, 0))
        pulls = np.linalg.solve(kernel, gaps).astype(np.float32)
        return replace(
            self,
            examples={part: vectors for part, (_, vectors) in parts.items()},
            pulls={part: pulls[rows] for part, (rows, _) in parts.items()},
        )

    def logits(self, pairings: Sequence[Pairing]) -> Floats:
        """Returns the logit of the part that fits the rule better, moved by the examples."""
        best, moved = np.full(len(pairings), _LOWEST), np.zeros(len(pairings))
        for part, (rows, vectors) in embed(pairings, self.centres).items():
            fit = _best_fit(vectors, self.forbidden[part])
            if part in self.allowed:
                fit -= _EXCUSED * np.maximum(_best_fit(vectors, self.allowed[part]) - fit.clip(0), 0)
            best[rows] = np.maximum(best[rows], fit)
            if part in self.examples:
                likeness = _kernel(part, self._cosines(part, vectors, self.examples[part]))
                moved[rows] += (likeness - _kernel(part, _UNRELATED[part])) @ self.pulls[part]
        return np.asarray(best + moved)

    def _cosines(self, part: Part, vectors: Features, examples: Features) -> Features:
        return np.asarray(vectors @ examples.T / (len(self.centres) if part == "text" else 1))

    def save(self, path: Path) -> None:
        save_file({f"{kind}.{name}": each for kind, named in vars(self).items() for name, each in named.items()}, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        state = read_state(path)
        sections: dict[str, Any] = {each.name: arrays(state, each.name) for each in fields(cls)}
        return cls(**sections)


def _kernel(part: Part, cosines: Features | float) -> Features:
    return np.asarray(_SHARES[part] * np.exp(_SHARPNESS * (cosines - 1)))


def _best_fit(vectors: Features, filters: Features) -> Features:
    return np.asarray((vectors @ filters[:, :-1].T + filters[:, -1]).max(axis=1))
