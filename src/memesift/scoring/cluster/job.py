"""Everything that a Dask worker needs to load a home's policies, as it cannot reach the home."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from memesift.home import Home
from memesift.inputs.pictures import read_again
from memesift.registry.model_store import verified_archive
from memesift.registry.starter import current_starter
from memesift.schema.meme import Example
from memesift.schema.version import Version
from memesift.scoring.sources import EnabledPolicies
from memesift.store.files import PictureFiles

# These are the settings that scoring reads. The others hold secrets, and are not sent to the cluster.
_SETTINGS = {
    *("device", "precision", "early_exit", "allow_moved_scores", "read_text"),
    *("base_rate", "review_threshold", "block_threshold", "reviews_per_day", "memes_per_day", "review_no_text"),
}


@dataclass(frozen=True)
class Job:
    hate: Version
    enabled: EnabledPolicies
    starter: Version | None
    """The current starter, if a policy's rule needs it and it is not turned off."""
    archives: dict[str, bytes]
    """By version."""
    settings: dict[str, Any]
    features: Path | None

    @classmethod
    def of(cls, home: Home, hate: Version, enabled: EnabledPolicies, features: Path | None) -> Self:
        sources = enabled.sources.values()
        has_a_rule = any(not (each.version.card.is_measured or each.policy.model) for each in sources)
        starter = current_starter(home) if has_a_rule else None
        versions = [
            hate,
            *filter(None, [starter]),
            *(each.version for each in sources if each.version.card.is_measured),
        ]
        portable = {
            name: source._replace(examples=[_with_its_file(home.pictures, each) for each in source.examples])
            for name, source in enabled.sources.items()
        }
        return cls(
            hate,
            enabled._replace(sources=portable),
            starter,
            {each.version: verified_archive(home, each).read_bytes() for each in versions},
            home.settings.model_dump(include=_SETTINGS),
            features and features.absolute(),
        )


def _with_its_file(pictures: PictureFiles, example: Example) -> Example:
    """Returns the example with its picture's file in memory."""
    if not (picture := example.meme.picture):
        return example
    in_memory = read_again(picture, partial(bytes, pictures.get(picture.digest)))
    return replace(example, meme=replace(example.meme, picture=in_memory))
