"""Scores memes for hate, and gets better from its own traffic."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "AsyncClient",
    "Client",
    "History",
    "Item",
    "Label",
    "LabelReceipt",
    "LocalScorer",
    "MemesiftError",
    "Preview",
    "Refusal",
    "ReviewReceipt",
    "Verdict",
]

if TYPE_CHECKING:
    from memesift.client import AsyncClient, Client
    from memesift.client.items import Item
    from memesift.schema.errors import MemesiftError
    from memesift.schema.label import History, Label, LabelReceipt
    from memesift.schema.preview import Preview
    from memesift.schema.review import ReviewReceipt
    from memesift.schema.verdict import Refusal, Verdict
    from memesift.scoring.local import LocalScorer
else:
    # Every command imports this package, so a name is imported only when it is asked for.
    _MODULES = {
        "AsyncClient": "client",
        "Client": "client",
        "History": "schema.label",
        "Item": "client.items",
        "Label": "schema.label",
        "LabelReceipt": "schema.label",
        "Preview": "schema.preview",
        "LocalScorer": "scoring.local",
        "MemesiftError": "schema.errors",
        "Refusal": "schema.verdict",
        "ReviewReceipt": "schema.review",
        "Verdict": "schema.verdict",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
