from memesift.store.outbox import Outbox, Unsent

__all__ = ["Outbox", "Unsent"]
