"""The recipe of a pretrained classifier."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from memesift.schema.recipes.parts import BaseRecipe, Pretrained

_AS_A_LIST = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_Label = Annotated[str, Field(coerce_numbers_to_str=True)]
_Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}$")]


class ClassifierRecipe(BaseRecipe):
    model: Literal["classifier"] = "classifier"
    classifier: Pretrained
    hateful_labels: Annotated[list[_Label], Field(min_length=1), _AS_A_LIST]
    """The labels that mean hateful, as `id2label` in the classifier's config.json spells them."""
    multi_label: bool | None = None
    """Whether several labels can be true at once. By default, `problem_type` in config.json says."""
    languages: Annotated[list[_Language], Field(min_length=1), _AS_A_LIST] | None = None
    """The ISO 639 codes of the languages that it can judge. By default, a meme's language is not checked."""
    max_tokens: int = Field(128, ge=16)
    """A text is read in windows of this length, or of the classifier's own limit if that is lower."""
