"""All that a process other than the first does. Of the home, it reads pictures and writes features."""

from collections.abc import Sequence
from contextlib import closing

from memesift.home import Home
from memesift.models.kinds import Model
from memesift.schema.errors import BadInputError, HomeError, ModelError
from memesift.schema.meme import Example
from memesift.schema.settings import Settings
from memesift.training.distributed.context import DistributedContext
from memesift.training.distributed.job_spec import JobSpec, next_order
from memesift.training.fit import take_part
from memesift.training.train import untrained_model


def follow(team: DistributedContext, settings: Settings) -> None:
    while order := next_order(team):
        with closing(Home(settings)) as home:  # only now, when the leader has made or migrated it
            examples = order.examples(home.pictures)
            _check_shared(home, examples)
            take_part(_model(home, order), examples, team)


def _check_shared(home: Home, examples: Sequence[Example]) -> None:
    pictured = next((example.meme for example in examples if example.meme.picture), None)
    if pictured and not home.memes.is_whole(pictured):
        raise HomeError(
            "Its home lacks the pictures that the first process stored. "
            "Give every machine the same MEMESIFT_DATABASE_URL and MEMESIFT_STORAGE_URL."
        )


def _model(home: Home, order: JobSpec) -> Model:
    """It must give the very features that the leader will look for."""
    model = untrained_model(home, order.recipe).at(order.precision)
    if (device := model.engine.device.type) != order.device:
        raise BadInputError(f"Its device is {device}, and the first process's {order.device}. Set MEMESIFT_DEVICE=cpu.")
    if model.engine.emulates:
        raise BadInputError(f"Its device lacks the first process's {order.precision}. Set MEMESIFT_PRECISION=fp32.")
    if model.encoder.identity != order.encoder:
        raise ModelError(
            "Its encoder is not the first process's. Give every machine the same release, weights and starter."
        )
    return model
