from memesift.models.protocol import Model

__all__ = ["Model"]
