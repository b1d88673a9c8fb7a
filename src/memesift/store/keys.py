"""API keys, and the console's sessions. Only the hash of a secret is stored."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Engine, delete, insert, select, update

from memesift.schema import limits
from memesift.schema.errors import BadInputError, NotFoundError
from memesift.schema.key import Key, Role
from memesift.schema.label import ANONYMOUS
from memesift.store import audit_log
from memesift.store.database import writing
from memesift.store.tables import keys, sessions

SESSION_LIFE = timedelta(hours=12)
SESSIONS_A_KEY = 20

_PREFIX = "memesift_"  # so that a secret scanner can recognise a key


class Session(NamedTuple):
    key: Key
    expires_at: datetime


class Credentials(NamedTuple):
    """The valid keys and sessions, each under the digest of its secret."""

    keys: dict[str, Key]
    sessions: dict[str, Session]
    required: bool
    """Whether any key has been made, even if it has since been revoked."""


def digest(secret: str) -> str:
    """Returns the SHA-256 of a secret. A secret has 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Keys:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def create(self, name: str | None, role: Role, per_minute: int) -> tuple[Key, str]:
        """Returns a new key and its secret, which is not stored. A key with no name takes its id as its name."""
        key_id, secret = secrets.token_hex(6), _PREFIX + secrets.token_hex(32)
        name = key_id if name is None else _checked(name.strip())
        key = Key(id=key_id, name=name, role=role, per_minute=per_minute, created_at=datetime.now(UTC))
        with writing(self._engine) as connection:
            connection.execute(insert(keys).values(sha256=digest(secret), **key.model_dump()))
            audit_log.note(connection, "key.created", id=key.id, name=name, role=role, per_minute=per_minute)
        return key, secret

    def all(self) -> list[Key]:
        """Returns all keys, revoked or not, oldest first."""
        with self._engine.connect() as connection:
            return [Key(**row._mapping) for row in connection.execute(select(keys).order_by(keys.c.created_at))]

    def revoke(self, id_or_name: str) -> Key:
        """Revokes a key and ends its sessions. Its row stays, so revoking the last key does not open the service."""
        key = self._named(id_or_name)
        if key.revoked_at:
            return key
        now = datetime.now(UTC)
        with writing(self._engine) as connection:
            connection.execute(update(keys).where(keys.c.id == key.id).values(revoked_at=now))
            connection.execute(delete(sessions).where(sessions.c.key == key.id))
            audit_log.note(connection, "key.revoked", id=key.id, name=key.name)
        return key.model_copy(update={"revoked_at": now})

    def credentials(self) -> Credentials:
        with self._engine.connect() as connection:
            made = {row.sha256: Key(**row._mapping) for row in connection.execute(select(keys))}
            signed_in = connection.execute(select(sessions)).all()
        working = {sha256: key for sha256, key in made.items() if not key.revoked_at}
        by_id = {key.id: key for key in working.values()}
        of_working = {row.sha256: Session(by_id[row.key], row.expires_at) for row in signed_in if row.key in by_id}
        return Credentials(working, of_working, required=bool(made))

    def sign_in(self, key: Key) -> str:
        """Returns the new session's secret."""
        secret, now = secrets.token_hex(32), datetime.now(UTC)
        with writing(self._engine) as connection:
            connection.execute(delete(sessions).where(sessions.c.expires_at < now))
            session = {"sha256": digest(secret), "key": key.id, "expires_at": now + SESSION_LIFE}
            connection.execute(insert(sessions).values(session))
            theirs = select(sessions.c.sha256).where(sessions.c.key == key.id).order_by(sessions.c.expires_at.desc())
            connection.execute(delete(sessions).where(sessions.c.sha256.in_(theirs.offset(SESSIONS_A_KEY))))
        return secret

    def sign_out(self, secret: str) -> None:
        with writing(self._engine) as connection:
            connection.execute(delete(sessions).where(sessions.c.sha256 == digest(secret)))

    def _named(self, id_or_name: str) -> Key:
        made = self.all()
        found = [key for key in made if key.id == id_or_name] or [key for key in made if key.name == id_or_name]
        if not found:  # the message leaves out the name, as a secret may have been typed by mistake
            raise NotFoundError("No key has that id or name. See them with: memesift keys list")
        working = [key for key in found if not key.revoked_at]
        if len(working) > 1:
            ids = ", ".join(key.id for key in working)
            raise BadInputError(f"{len(working)} keys have that name. Give the id of one: {ids}")
        return (working or found)[-1]


def _checked(name: str) -> str:
    if not (0 < len(name) <= limits.REF_CHARACTERS and name.isprintable()):
        raise BadInputError(f"A key's name must be 1 to {limits.REF_CHARACTERS} printable characters.")
    if name == ANONYMOUS:  # that name may decide an appeal against its own label
        raise BadInputError(f"{ANONYMOUS!r} stands for nobody. Name the key after who will use it.")
    return name
