"""The errors that both the client and the service raise. Each has an HTTP status and a stable code."""

from http import HTTPStatus

from pydantic import BaseModel, Field


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs to branch on.")
    detail: str = Field(description="The cause, for people to read.")

    @classmethod
    def of(cls, status: int, code: str, detail: str) -> "Problem":
        return cls(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


class MemesiftError(Exception):
    status = 500
    code = "internal"

    def problem(self) -> Problem:
        return Problem.of(self.status, self.code, str(self))


class BadInputError(MemesiftError):
    status, code = 422, "bad_input"


class BadPictureError(BadInputError):
    code = "bad_picture"
