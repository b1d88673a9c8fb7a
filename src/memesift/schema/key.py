"""An API key, as it is listed. Its secret is shown once, and kept only as a hash."""

from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel

Role = Literal["classify", "review", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that those before it may."""


class Key(BaseModel):
    id: str
    name: str
    """Whose it is. Labels are given in this name, which a key shares with the one that replaces it."""
    role: Role
    per_minute: int
    created_at: datetime
    revoked_at: datetime | None = None

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)
