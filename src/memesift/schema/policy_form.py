"""The requests and replies of the console's Policies page. They are not part of the public API."""

from typing import Self

from pydantic import BaseModel, Field, NonNegativeInt, StrictBool, ValidationError

from memesift.schema.console import MemeKey
from memesift.schema.errors import BadInputError, Problem, explain, faults
from memesift.schema.policy import Action, PolicyName, Priority, Rule, Statement
from memesift.schema.review import ReviewerRequest
from memesift.schema.words import Words


class FormProblem(Problem):
    fields: dict[str, str]


class FormError(BadInputError):
    """Refuses a form. Its problem document also has a message for each field that is at fault."""

    def __init__(self, message: str, fields: dict[str, str]) -> None:
        super().__init__(message)
        self.fields = fields

    def problem(self) -> FormProblem:
        return FormProblem(**dict(super().problem()), fields=self.fields)


class PolicyForm(ReviewerRequest):
    """A policy as an admin has written it."""

    name: PolicyName
    rule: Rule
    statement: Statement = ""
    priority: Priority = "normal"
    action: Action = "remove"
    examples: dict[MemeKey, StrictBool] = Field({})
    """Whether each example breaks the rule, by its meme's key."""
    replaces: NonNegativeInt
    """The revision that the admin was editing, or 0 for a new policy."""

    @classmethod
    def parse(cls, fields: object) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            messages = {field: message.replace("String should", "it should") for field, message in faults(error)}
            raise FormError(explain(error), messages) from None


class ListedMeme(Words):
    meme: str
    has_picture: bool


class ListedExample(ListedMeme):
    violates: bool


class PreviewedMeme(ListedMeme):
    flagged: bool


class PreviewReply(BaseModel):
    """A `RulePreview` with the words of the memes to show. It leaves out the rule's own examples."""

    posts: list[PreviewedMeme]
    scored: int
    flagged: int
    unscored: int
