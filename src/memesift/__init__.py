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
    "Policy",
    "PolicyVerdict",
    "Preview",
    "Refusal",
    "ReviewReceipt",
    "Statement",
    "Verdict",
]

if TYPE_CHECKING:
    from memesift.scoring.local import LocalScorer
    from memesift_client import (
        AsyncClient,
        Client,
        History,
        Item,
        Label,
        LabelReceipt,
        MemesiftError,
        Policy,
        PolicyVerdict,
        Preview,
        Refusal,
        ReviewReceipt,
        Statement,
        Verdict,
    )
else:

    def __getattr__(name: str) -> object:
        """Imports a public name on first use, because every command imports this package and must start quickly."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("memesift.scoring.local" if name == "LocalScorer" else "memesift_client"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
