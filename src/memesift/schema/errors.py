"""Every error that the service raises, each with an HTTP status and a stable code. The client defines the first few."""

from collections.abc import Iterable

from pydantic import ValidationError

from memesift_client.errors import BadInputError as BadInputError
from memesift_client.errors import BadPictureError as BadPictureError
from memesift_client.errors import MemesiftError as MemesiftError
from memesift_client.errors import Problem as Problem


class MalformedRequestError(MemesiftError):
    status, code = 400, "malformed_request"


class UnauthenticatedError(MemesiftError):
    status, code = 401, "unauthenticated"


class RequestTimeoutError(MemesiftError):
    status, code = 408, "too_slow"


class MissingPictureError(BadInputError):
    code = "missing_picture"


class EmptyMemeError(BadInputError):
    code = "empty_meme"


class UnknownPolicyError(BadInputError):
    code = "unknown_policy"

    def __init__(self, name: str, known: Iterable[str]) -> None:
        super().__init__(f"There is no policy {name[:60]!r}. This home has: {', '.join(known)}.")


class PolicyDisabledError(BadInputError):
    code = "policy_disabled"

    def __init__(self, name: str) -> None:
        super().__init__(f"The policy {name} is not enabled. Name another, or run: memesift policies enable {name}")


class UnscorableError(BadInputError):
    """The meme makes a worker fail. It is not a 503, because a retry would bring down another worker."""

    code = "unscorable"


class ForbiddenError(MemesiftError):
    status, code = 403, "forbidden"


class NotFoundError(MemesiftError):
    status, code = 404, "not_found"


class SameModeratorError(MemesiftError):
    status, code = 409, "same_moderator"


class TaskTakenError(MemesiftError):
    status, code = 409, "taken"


class PolicyChangedError(MemesiftError):
    """A policy's latest revision is not the one that the caller meant to replace."""

    status, code = 409, "policy_changed"


class NotEarnedError(MemesiftError):
    """The judge has not shown that it agrees with people well enough to settle reviews."""

    status, code = 409, "not_earned"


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
    """A worker died, hung or failed on a batch. One of the batch's memes may be the cause."""


class NoModelError(NotReadyError):
    code = "no_model"

    def __init__(self) -> None:
        super().__init__(
            "No model is published, and the starter is turned off. "
            "Train one with: memesift train --train TRAIN_FILE --val VAL_FILE --publish"
        )


class ModelError(MemesiftError):
    """Weights or an archive cannot be used."""

    code = "bad_model"


class StarterOffError(ModelError):
    """A written rule needs the starter, and the settings have turned it off."""

    status, code = 422, BadInputError.code


class HomeError(MemesiftError):
    """The home's state does not allow what was asked."""

    code = "bad_home"


class StoreUnavailableError(HomeError):
    """The database or blob store is busy, full, damaged or gone. Callers see the message, so it must hold no path."""

    status, code = 503, "store_unavailable"


def faults(error: ValidationError) -> list[tuple[str, str]]:
    """Returns the path of each invalid field, with what is wrong with it. It never quotes the input."""
    return [(".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")) for each in error.errors()]


def explain(error: ValidationError) -> str:
    """Returns one line that names each invalid field."""
    return "; ".join(f"{field}: {message}" if field else message for field, message in faults(error))
