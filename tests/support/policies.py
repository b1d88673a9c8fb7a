"""Policies for the tiny starter. Here, the house rule forbids good weather."""

from functools import partial

from memesift.operations.labels import import_labels
from memesift.schema.meme import Example
from memesift.schema.policy import PolicyDefinition
from tests.support import memes
from tests.support.traffic import with_picture_stored

SUNSHINE = "sunshine"


def add_policy(home, name=SUNSHINE, rule="sunny warm", examples=(), **more):
    """`examples` are the seeds of memes."""
    return home.policies.add(PolicyDefinition(name=name, rule=rule, **more), "ann", _stored(home, examples))


def label_all(home, seeds, policy=SUNSHINE):
    import_labels(home, _stored(home, seeds), "ann", "import", policy)


def _stored(home, seeds):
    put = partial(with_picture_stored, home)
    return [Example(put(memes.meme(seed), memes.picture(seed)), not memes.is_hateful(seed)) for seed in seeds]
