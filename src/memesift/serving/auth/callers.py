"""Who is making the request in hand, and what they may say in it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from memesift.schema.errors import ForbiddenError, MemesiftError
from memesift.schema.key import Key, Role
from memesift.schema.label import ANONYMOUS, Label
from memesift.serving.auth.rate_limits import Rate
from memesift.store import audit_log


@dataclass(frozen=True)
class Caller:
    key: Key
    rate: Rate
    session: str | None = None
    """The secret of the console's session, if that stood for the key."""


_current: ContextVar[Caller | None] = ContextVar("caller", default=None)


def current() -> Caller | None:
    """None where no key is needed."""
    return _current.get()


def act_as(caller: Caller | None) -> None:
    """For the rest of this task, and the tasks and threads that it starts."""
    _current.set(caller)
    audit_log.actor.set(f"{caller.key.name} (key {caller.key.id})" if caller else ANONYMOUS)


def require(role: Role, what: str) -> None:
    if (caller := current()) and not caller.key.may(role):
        raise ForbiddenError(f"{what} needs the role {role}, and this key has the role {caller.key.role}.")


def count_request() -> None:
    if caller := current():
        caller.rate.admit(time.monotonic())


@contextmanager
def paying_for(items: object) -> Iterator[None]:
    """The request has paid for a batch's first item. The others are paid for at once, and repaid if it is refused."""
    caller, more = current(), max(len(items) - 1, 0) if isinstance(items, list) else 0
    if caller:
        caller.rate.charge(more)
    try:
        yield
    except MemesiftError:
        if caller:
            caller.rate.charge(-more)
        raise


def signed(fields: object) -> object:
    """With a key, `who` is the key's name, whatever was sent."""
    if (caller := current()) and isinstance(fields, dict):
        return fields | {"who": caller.key.name}
    return fields


def signed_label(fields: object) -> object:
    """A label that is given on a post under appeal becomes an appeal's by itself, so no moderator need claim it."""
    if isinstance(fields, dict) and (source := fields.get("source")) in ("appeal", "admin"):
        require("admin", f"A label with the source {source}")
    return signed(fields)


def check_may_undo(label: Label) -> None:
    """Or else a moderator could be rid of a label that outranks theirs."""
    if (caller := current()) and label.who != caller.key.name and label.source not in ("moderator", "import"):
        require("admin", f"Undoing another's label with the source {label.source}")
