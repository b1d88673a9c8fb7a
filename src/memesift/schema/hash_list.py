"""A list of the PDQ hashes of known pictures, as platforms share them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

ListAction = Literal["block", "review"]


class ListRule(BaseModel):
    """What happens to a post whose picture is in a list."""

    name: str
    policy: str
    action: ListAction
    distance: int
    """The most bits in which a picture's hash may differ from one in the list."""


class StoredList(ListRule):
    size: int
    """The number of hashes."""
    imported_at: datetime
