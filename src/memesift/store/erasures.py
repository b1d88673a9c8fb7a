"""The `erasures` table, which holds the plan of each erasure that has begun and not ended."""

import hashlib
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from memesift.schema.erasure import ErasureRequest
from memesift.store.tables import erasures

StoredPlan = Mapping[str, Any]


def begin(connection: Connection, request: ErasureRequest, plan: StoredPlan) -> None:
    connection.execute(insert(erasures).values(request=_hash(request), plan=plan))


def plan_of(connection: Connection, request: ErasureRequest) -> StoredPlan | None:
    plan: StoredPlan | None = connection.scalar(select(erasures.c.plan).where(_is(request)))
    return plan


def replace_plan(connection: Connection, request: ErasureRequest, plan: StoredPlan) -> None:
    connection.execute(update(erasures).where(_is(request)).values(plan=plan))


def end(connection: Connection, request: ErasureRequest) -> None:
    connection.execute(delete(erasures).where(_is(request)))


def _is(request: ErasureRequest) -> ColumnElement[bool]:
    return erasures.c.request == _hash(request)


def _hash(request: ErasureRequest) -> str:
    """A request is stored only as its hash, because it names posts and senders."""
    return hashlib.sha256(request.model_dump_json().encode()).hexdigest()
