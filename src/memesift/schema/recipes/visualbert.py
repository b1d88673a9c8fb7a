from memesift.models.visualbert.recipe import Schedule

__all__ = ["Schedule"]
