"""One cheap query by which a process sees that its policies, their models or their thresholds may have changed."""

from sqlalchemy import Engine, func, select

from memesift.store.quarantines import ACTIVE, BY_A_PERSON
from memesift.store.tables import memes, policies, policy_examples, promotions, quarantines, threshold_choices

# A rule's model also changes when one of its examples is erased, put in quarantine or released. The row of an altered
# copy hides only its own pixels, so the many that a raid adds change nothing.
_OF_AN_EXAMPLE = quarantines.c.picture.in_(select(memes.c.picture).join_from(policy_examples, memes))
_MAY_HIDE_AN_EXAMPLE = ACTIVE, BY_A_PERSON | _OF_AN_EXAMPLE
_MARKER = select(
    *policies.c["name", "revision", "enabled"],
    select(func.max(promotions.c.id)).scalar_subquery(),
    select(func.count()).select_from(policy_examples).scalar_subquery(),
    *(select(each(quarantines.c.id)).where(*_MAY_HIDE_AN_EXAMPLE).scalar_subquery() for each in (func.max, func.count)),
    select(func.count(threshold_choices.c.id) + func.count(threshold_choices.c.undone_at)).scalar_subquery(),
).order_by(policies.c.name)


def change_marker(engine: Engine) -> object:
    """Returns a value that differs after any change to a policy, to its live version or to its chosen threshold."""
    with engine.connect() as connection:
        return connection.execute(_MARKER).all()
