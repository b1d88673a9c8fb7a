"""The tables of policies, of their revisions, and of the examples of each policy's latest revision."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from memesift.schema.errors import UnknownPolicyError
from memesift.schema.meme import Example
from memesift.schema.policy import Policy, PolicyDefinition, in_order
from memesift.store.audit_log import note
from memesift.store.database import execute_among
from memesift.store.memes import MEME_COLUMNS
from memesift.store.tables import memes, policies, policy_examples, policy_revisions

_REVISIONS = select(policy_revisions, *policies.c["name", "enabled", "disabled_at"]).join(policies)
_LATEST = _REVISIONS.where(policy_revisions.c.revision == policies.c.revision)


def all_policies(connection: Connection) -> dict[str, Policy]:
    """Returns the latest revision of every policy, enabled or not, by name."""
    found = {row.name: Policy.model_validate(row, from_attributes=True) for row in connection.execute(_LATEST)}
    return {name: found[name] for name in in_order(found)}


def get_policy(connection: Connection, name: str) -> Policy:
    if name not in (known := all_policies(connection)):
        raise UnknownPolicyError(name, known)
    return known[name]


def revisions_of(connection: Connection, name: str) -> list[Policy]:
    """Returns a policy's revisions, oldest first."""
    rows = connection.execute(_REVISIONS.where(policies.c.name == name).order_by(policy_revisions.c.revision))
    return [Policy.model_validate(row, from_attributes=True) for row in rows]


def add_revision(connection: Connection, definition: PolicyDefinition, who: str) -> int:
    """Stores a policy's next revision and returns its number. A new policy is stored as disabled."""
    its = policies.c.name == definition.name
    if last := connection.scalar(select(policies.c.revision).where(its)):
        connection.execute(update(policies).where(its).values(revision=last + 1))
    else:
        connection.execute(insert(policies).values(name=definition.name, revision=1, enabled=False))
    about = {"policy": definition.name, "revision": (last or 0) + 1, "who": who, "created_at": datetime.now(UTC)}
    connection.execute(insert(policy_revisions).values(definition.model_dump(exclude={"name"}) | about))
    return int(last or 0) + 1


def set_enabled(connection: Connection, name: str, enabled: bool) -> None:
    changes = {"enabled": True} if enabled else {"enabled": False, "disabled_at": datetime.now(UTC)}
    connection.execute(update(policies).where(policies.c.name == name).values(changes))


def log_change(connection: Connection, action: str, name: str) -> None:
    note(connection, f"policy.{action}", policy=name, revision=get_policy(connection, name).revision)


def example_rows(connection: Connection, name: str) -> Sequence[Row[Any]]:
    """Returns a policy's examples in their order, each with `violates`, its meme's key and `MEME_COLUMNS`."""
    query = select(*policy_examples.c["meme", "violates"], *MEME_COLUMNS).join_from(policy_examples, memes)
    return connection.execute(query.where(policy_examples.c.policy == name).order_by(policy_examples.c.position)).all()


def replace_examples(connection: Connection, name: str, examples: Sequence[Example]) -> None:
    """The examples' memes must already be stored."""
    connection.execute(delete(policy_examples).where(policy_examples.c.policy == name))
    if rows := [{"position": at, "meme": each.meme.key, "violates": each.violates} for at, each in enumerate(examples)]:
        connection.execute(insert(policy_examples).values(policy=name), rows)


def delete_examples(connection: Connection, meme_keys: Iterable[str]) -> None:
    """Removes these memes from the examples of every policy."""
    execute_among(connection, delete(policy_examples), policy_examples.c.meme, meme_keys)
