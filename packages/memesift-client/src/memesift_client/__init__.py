"""The Python client of a running memesift service."""

from memesift_client.clients import AsyncClient, Client
from memesift_client.errors import MemesiftError
from memesift_client.items import Item
from memesift_client.replies import (
    History,
    Label,
    LabelReceipt,
    Policy,
    PolicyVerdict,
    Preview,
    Refusal,
    ReviewReceipt,
    Statement,
    Verdict,
)

__version__ = "0.1.0"

__all__ = [
    "AsyncClient",
    "Client",
    "History",
    "Item",
    "Label",
    "LabelReceipt",
    "MemesiftError",
    "Policy",
    "PolicyVerdict",
    "Preview",
    "Refusal",
    "ReviewReceipt",
    "Statement",
    "Verdict",
]
