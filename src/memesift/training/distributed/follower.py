"""The loop of every process but the leader. It uses the home only to read pictures and write features."""

from collections.abc import Sequence
from contextlib import closing

from memesift.home import Home
from memesift.models.protocol import Model
from memesift.schema.errors import BadInputError, HomeError, ModelError
from memesift.schema.meme import Example
from memesift.schema.settings import Settings
from memesift.store.memes import Memes
from memesift.training.distributed.context import DistributedContext
from memesift.training.distributed.job_spec import JobSpec, receive_job
from memesift.training.fit import take_part
from memesift.training.train import untrained_model


def follow(distributed: DistributedContext, settings: Settings) -> None:
    while job := receive_job(distributed):
        with closing(Home(settings)) as home:  # only now, when the leader has made or migrated it
            examples = job.examples(home.pictures)
            _check_home_is_shared(home.memes, examples)
            take_part(_model(home, job), examples, distributed)


def _check_home_is_shared(store: Memes, examples: Sequence[Example]) -> None:
    pictured = next((example.meme for example in examples if example.meme.picture), None)
    if pictured and not store.has_picture_stored(pictured):
        raise HomeError(
            "Its home lacks the pictures that the first process stored. "
            "Give every machine the same MEMESIFT_DATABASE_URL and MEMESIFT_STORAGE_URL."
        )


def _model(home: Home, job: JobSpec) -> Model:
    """Builds the job's model, and checks that its features will be identical to the leader's."""
    model = untrained_model(home, job.recipe).at(job.precision)
    if (device := model.engine.device.type) != job.device:
        raise BadInputError(f"Its device is {device}, and the first process's {job.device}. Set MEMESIFT_DEVICE=cpu.")
    if model.engine.emulates:
        raise BadInputError(f"Its device lacks the first process's {job.precision}. Set MEMESIFT_PRECISION=fp32.")
    if model.encoder.identity != job.encoder:
        raise ModelError(
            "Its encoder is not the first process's. Give every machine the same release, weights and starter."
        )
    return model
