"""The quarantine of a picture that may be illegal, which hides it from everyone but admins."""

from datetime import datetime

from pydantic import BaseModel, Field

from memesift.schema.label import MemeSelector, Note


class QuarantineRequest(MemeSelector):
    reason: Note | None = None


class Quarantine(BaseModel):
    quarantine_id: int
    picture: str = Field(description="The SHA-256 of its pixels.")
    who: str
    reason: str | None
    created_at: datetime
    released_at: datetime | None
    released_by: str | None
    follows: int | None = Field(None, description="For an altered copy, the quarantine whose picture it matched.")
    held: bool = Field(False, description="That match is uncertain, so an admin must confirm or release it.")
