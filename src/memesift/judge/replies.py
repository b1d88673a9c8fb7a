"""Reads an answer from a chat completion. Only its first word decides, so a post that it quotes decides nothing."""

import math
import re
from collections.abc import Sequence

from pydantic import BaseModel, Field, ValidationError

from memesift.judge.protocol import JudgeNonsenseError
from memesift.schema.judgement import Answer

_REASON_CHARACTERS = 300
_UNSTATED, _LEAST = 0.75, 0.51  # confidences
_END_OF_THOUGHT = "</think>"  # a server with no reasoning parser leaves the thoughts in the content
_ANSWER = re.compile(
    r"""
    [\s*_#`"']* (?:answer [\s*_:]+)?
    (?P<word>yes|no) (?=[*_`"']* (?:\ *(?:[\r\n.,;:!(|\u2013\u2014]|$) | \ +(?:[-\d]|confidence)))  # not "No idea"
    (?:
        [\W_]{0,12} (?:(?:my\ )?confidence (?:\ is)? [\W_]{1,8})?
        (?:(?P<percent>100|\d{1,2}(?:\.\d+)?)\ ?% | (?P<share>0\.\d+|1\.0+)) (?:\ confiden(?:t|ce))?
    )?
    [\s*_`.,;:!)|\u2013\u2014-]* (?:reason [\s*_]*:[\s*_]*)? (?P<reason>.*)
    """,
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


class _Alternative(BaseModel):
    token: str
    logprob: float = Field(le=0.001)  # rounding can take it just over 0


class _Token(_Alternative):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(BaseModel):
    content: list[_Token]


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | object = Field(None, union_mode="left_to_right")  # any other form is ignored


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


def answer_in(body: bytes) -> Answer:
    try:
        choice = _Completion.model_validate_json(body).choices[0]
    except ValidationError:
        raise JudgeNonsenseError("The judge's reply is not a chat completion. Check judge_url.") from None
    *thoughts, said = (choice.message.content or "").split(_END_OF_THOUGHT)
    if not (found := _ANSWER.match(said)) or any(map(_ANSWER.match, thoughts)):
        if choice.finish_reason == "length":
            raise JudgeNonsenseError("The judge ran out of tokens before it answered. Use a model that reasons less.")
        raise JudgeNonsenseError("The judge's reply does not start with yes or no.")
    tokens = choice.logprobs.content if isinstance(choice.logprobs, _Logprobs) else []
    token = _answering_token(tokens, _letters(found["word"]), _letters(said[found.start("word") :]))
    measured = _probability_of_yes(token) if token else None
    return Answer(
        probability=_stated_probability(found) if measured is None else measured,
        reason=_one_line(found["reason"]),
        from_logprobs=measured is not None,
    )


def _stated_probability(found: re.Match[str]) -> float:
    stated = float(found["percent"]) / 100 if found["percent"] else float(found["share"] or _UNSTATED)
    confidence = max(stated, _LEAST)
    return confidence if found["word"].lower() == "yes" else 1 - confidence


def _answering_token(tokens: Sequence[_Token], word: str, answer: str) -> _Token | None:
    """Finds the token with which the answer starts. Some servers list the tokens of the model's thoughts first."""
    pieces = [_letters(each.token) for each in tokens]
    start = max("".join(pieces).rfind(answer), 0)
    for token, piece in zip(tokens, pieces, strict=True):
        if piece and start <= 0:
            return token if piece == word else None
        start -= len(piece)
    return None


def _probability_of_yes(token: _Token) -> float | None:
    """Weighs all spellings of yes against those of no. An unlisted word gets the most that it could have."""
    chances = {each.token: math.exp(each.logprob) for each in (token, *(token.top_logprobs or ()))}
    unlisted = max(min(*chances.values(), 1 - sum(chances.values())), 0)
    yes, no = (
        sum(chance for text, chance in chances.items() if _letters(text) == word) or unlisted for word in ("yes", "no")
    )
    return yes / (yes + no) if yes + no else None


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _one_line(text: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in text[: 2 * _REASON_CHARACTERS])
    return " ".join(printable.split())[:_REASON_CHARACTERS]
