"""Tracks the caller of the current request, and checks what that caller may do."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from memesift.schema.errors import ForbiddenError, MemesiftError
from memesift.schema.key import Key, Role
from memesift.schema.label import ANONYMOUS
from memesift.serving.auth.rate_limits import RateLimits
from memesift.store import audit_log
from memesift_client.replies import Label


@dataclass(frozen=True)
class Caller:
    key: Key
    rate_limits: RateLimits
    session: str | None = None
    """The secret of the console's session, if the request used that instead of the key."""


_current: ContextVar[Caller | None] = ContextVar("caller", default=None)


def current() -> Caller | None:
    """Returns the caller of this request, or None if it needs no key."""
    return _current.get()


def set_current(caller: Caller | None) -> None:
    """Sets the caller for the rest of this task, and for the tasks and threads that it starts."""
    _current.set(caller)
    audit_log.actor.set(f"{caller.key.name} (key {caller.key.id})" if caller else ANONYMOUS)


def require(role: Role, action: str) -> None:
    if (caller := current()) and not caller.key.may(role):
        raise ForbiddenError(f"{action} needs the role {role}, and this key has the role {caller.key.role}.")


async def count_request() -> None:
    """Counts one request against the caller's rate limit. Raises RateLimitedError if it is over."""
    if caller := current():
        await caller.rate_limits.admit(caller.key)


@contextmanager
def charge_batch(items: object) -> Iterator[None]:
    """Charges the rate limit for a batch's items after the first, and refunds them if the batch is refused.

    The first item was charged as the request itself.
    """
    caller, extra_items = current(), max(len(items) - 1, 0) if isinstance(items, list) else 0
    if caller:
        caller.rate_limits.charge(caller.key, extra_items)
    try:
        yield
    except MemesiftError:
        if caller:
            caller.rate_limits.charge(caller.key, -extra_items)
        raise


def caller_name() -> str | None:
    return caller.key.name if (caller := current()) else None


def with_caller_name(fields: object) -> object:
    """Returns the fields with `who` set to the key's name, if the caller has a key."""
    if (caller := current()) and isinstance(fields, dict):
        return fields | {"who": caller.key.name}
    return fields


def authorize_label(fields: object) -> object:
    """Returns a label's fields in the caller's name. Only an admin may set the source `appeal` or `admin`.

    A label on a post under appeal gets the source `appeal` automatically, so a moderator never needs to set it.
    """
    if isinstance(fields, dict) and (source := fields.get("source")) in ("appeal", "admin"):
        require("admin", f"A label with the source {source}")
    return with_caller_name(fields)


def check_may_undo(label: Label) -> None:
    """Stops a moderator from undoing another person's label that outranks a moderator's."""
    if (caller := current()) and label.who != caller.key.name and label.source not in ("moderator", "import"):
        require("admin", f"Undoing another's label with the source {label.source}")
