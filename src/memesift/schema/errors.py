"""Failures that a caller can act on. Each knows its HTTP status and has a stable code."""

from http import HTTPStatus

from pydantic import BaseModel, Field, ValidationError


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


class MalformedRequestError(MemesiftError):
    status, code = 400, "malformed_request"


class UnauthenticatedError(MemesiftError):
    status, code = 401, "unauthenticated"


class TooSlowError(MemesiftError):
    status, code = 408, "too_slow"


class BadInputError(MemesiftError):
    status, code = 422, "bad_input"


class BadPictureError(BadInputError):
    code = "bad_picture"


class MissingPictureError(BadInputError):
    code = "missing_picture"


class EmptyMemeError(BadInputError):
    code = "empty_meme"


class UnscorableError(BadInputError):
    """Not a 503, since a caller who tried again would bring down another worker."""

    code = "unscorable"


class ForbiddenError(MemesiftError):
    status, code = 403, "forbidden"


class NotFoundError(MemesiftError):
    status, code = 404, "not_found"


class SameModeratorError(MemesiftError):
    status, code = 409, "same_moderator"


class TakenError(MemesiftError):
    status, code = 409, "taken"


class QuarantinedError(MemesiftError):
    status, code = 409, "quarantined"

    def __init__(self) -> None:
        super().__init__("This picture is in quarantine. Only an admin can reach it, with: memesift quarantine")


class TooLargeError(MemesiftError):
    status, code = 413, "too_large"


class RateLimitedError(MemesiftError):
    status, code = 429, "rate_limited"

    def __init__(self, per_minute: int, seconds: int) -> None:
        super().__init__(f"This key is over its limit of {per_minute:,} a minute. Try again in {seconds} s.")
        self.seconds = seconds


class OverloadedError(MemesiftError):
    status, code = 429, "overloaded"


class NotReadyError(MemesiftError):
    status, code = 503, "not_ready"


class WorkerFailedError(NotReadyError):
    """It died, hung or broke down on a batch, for which one of the batch's memes may be to blame."""


class NoModelError(NotReadyError):
    code = "no_model"

    def __init__(self) -> None:
        super().__init__(
            "No model is published, and the starter is turned off. "
            "Train one with: memesift train --train TRAIN_FILE --val VAL_FILE --publish"
        )


class ModelError(MemesiftError):
    """Weights or an archive that cannot be used."""

    code = "bad_model"


class HomeError(MemesiftError):
    """The home's state does not allow what was asked."""

    code = "bad_home"


class StoreUnavailableError(HomeError):
    """Busy, full, damaged or gone. Callers see the message, so it holds no path."""

    status, code = 503, "store_unavailable"


def explain(error: ValidationError) -> str:
    """One line that names each field at fault, and never repeats the input."""
    faults = ((".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")) for each in error.errors())
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults)
