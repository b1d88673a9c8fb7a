"""An API key, as it is listed. Its secret is shown once, and kept only as a hash."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel

Role = Literal["classify", "review", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each role has all the permissions of the roles before it."""


class Key(BaseModel):
    id: str
    name: str
    """The key's owner. Labels are recorded under this name. A key that replaces another has the same name."""
    role: Role
    per_minute: int
    created_at: datetime
    revoked_at: datetime | None = None

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)
