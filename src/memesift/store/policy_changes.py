"""One cheap query by which a running process sees that its policies, or their models, may have changed."""

from sqlalchemy import Engine, func, select

from memesift.store.tables import policies, policy_examples, promotions, quarantines

# A rule's model also changes when one of its examples is erased or put in quarantine.
_MARKER = select(
    *policies.c["name", "revision", "enabled"],
    select(func.max(promotions.c.id)).scalar_subquery(),
    select(func.count()).select_from(policy_examples).scalar_subquery(),
    select(func.max(quarantines.c.id)).scalar_subquery(),
).order_by(policies.c.name)


def change_marker(engine: Engine) -> object:
    """Returns a value that differs after a policy is added, revised, enabled, disabled, promoted or rolled back."""
    with engine.connect() as connection:
        return connection.execute(_MARKER).all()
