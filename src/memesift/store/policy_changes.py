"""One cheap query by which a process sees that its policies, their models or their thresholds may have changed."""

from sqlalchemy import Engine, func, select

from memesift.store.tables import policies, policy_examples, promotions, quarantines, threshold_choices

# A rule's model also changes when one of its examples is erased or put in quarantine.
_MARKER = select(
    *policies.c["name", "revision", "enabled"],
    select(func.max(promotions.c.id)).scalar_subquery(),
    select(func.count()).select_from(policy_examples).scalar_subquery(),
    select(func.max(quarantines.c.id)).scalar_subquery(),
    select(func.count(threshold_choices.c.id) + func.count(threshold_choices.c.undone_at)).scalar_subquery(),
).order_by(policies.c.name)


def change_marker(engine: Engine) -> object:
    """Returns a value that differs after any change to a policy, to its live version or to its chosen threshold."""
    with engine.connect() as connection:
        return connection.execute(_MARKER).all()
