"""What a judge is, and the ways in which it fails. No error quotes the server, which may echo a meme or the key."""

from typing import Protocol

from memesift.schema.errors import MemesiftError
from memesift.schema.judgement import Answer, Fault
from memesift.schema.meme import Meme
from memesift.schema.policy import Policy


class Judge(Protocol):
    @property
    def model(self) -> str:
        """The name under which its answers are stored."""

    def ask(self, policy: Policy, meme: Meme) -> Answer:
        """Says whether a meme breaks the policy's rule, or raises a `JudgeError`."""


class JudgeError(MemesiftError):
    fault: Fault

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The seconds for which the server has asked to be left alone."""


class JudgeDownError(JudgeError):
    """The server cannot be reached, has failed, or does not know the key or the model."""

    fault = "down"


class JudgeSlowError(JudgeError):
    fault = "slow"


class JudgeRateLimitedError(JudgeError):
    fault = "rate_limited"


class JudgeNonsenseError(JudgeError):
    """The reply is not an answer, or the server has rejected this meme."""

    fault = "nonsense"
