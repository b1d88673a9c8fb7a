"""Reads an answer from a chat completion, with its probability from the log-probabilities if they are there."""

import math
import re
from collections.abc import Sequence

from pydantic import BaseModel, Field, ValidationError

from memesift.judge.claims import MEANINGS, claim_in, letters, opening_claim
from memesift.judge.protocol import JudgeNonsenseError
from memesift.schema.judgement import Answer

_REASON_CHARACTERS = 300
_LONGEST_ANSWER = 4000  # characters that are read after any thoughts, which bounds the time that patterns take
# A server with no reasoning parser leaves the thoughts in the content.
_START_OF_THOUGHT = re.compile(r"<think(?:ing)?>|\[THINK\]")
_END_OF_THOUGHT = re.compile(r"</think(?:ing)?>|\[/THINK\]")


class _Alternative(BaseModel):
    token: str
    logprob: float = Field(le=0.001)  # rounding can take it just over 0


class _Token(_Alternative):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(BaseModel):
    content: list[_Token]


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None

    @property
    def text(self) -> str:
        return self.content if isinstance(self.content, str) else "".join(each.text for each in self.content or ())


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
    *thoughts, said = _END_OF_THOUGHT.split(choice.message.text)
    said, is_cut_off = _START_OF_THOUGHT.split(said)[0][:_LONGEST_ANSWER], choice.finish_reason == "length"
    claim = opening_claim(said) if is_cut_off else claim_in(said)
    # What looks like a thought may be the real answer, followed by a quotation from the post.
    earlier = opening_claim(thoughts[0][:_LONGEST_ANSWER]) if thoughts else None
    if claim is None or (earlier and (earlier.probability >= 0.5) != (claim.probability >= 0.5)):
        if is_cut_off:
            raise JudgeNonsenseError("The judge ran out of tokens before it answered. Use a model that reasons less.")
        raise JudgeNonsenseError("The judge's reply is not a clear yes or no.")
    tokens = choice.logprobs.content if isinstance(choice.logprobs, _Logprobs) else []
    token = None if claim.word is None else _answering_token(tokens, letters(said[claim.word :]))
    is_the_answer = token and MEANINGS.get(letters(token.token)) == (claim.probability >= 0.5)
    measured = _probability_of_yes(token) if token and is_the_answer else None
    return Answer(
        probability=claim.probability if measured is None else measured,
        reason=_one_line(claim.reason),
        from_logprobs=measured is not None,
    )


def _answering_token(tokens: Sequence[_Token], answer: str) -> _Token | None:
    """Finds the token with which the answer starts. Some servers list the tokens of the model's thoughts first."""
    pieces = [letters(each.token) for each in tokens]
    start = max("".join(pieces).rfind(answer), 0)
    for token, piece in zip(tokens, pieces, strict=True):
        if piece and start <= 0:
            return token
        start -= len(piece)
    return None


def _probability_of_yes(token: _Token) -> float | None:
    """Weighs all spellings of yes against those of no. An unlisted word gets the most that it could have."""
    chances = {each.token: math.exp(each.logprob) for each in (token, *(token.top_logprobs or ()))}
    unlisted = max(min(*chances.values(), 1 - sum(chances.values())), 0)
    yes, no = (
        sum(chance for text, chance in chances.items() if MEANINGS.get(letters(text)) is violates) or unlisted
        for violates in (True, False)
    )
    return yes / (yes + no) if yes + no else None


def _one_line(text: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in text[: 2 * _REASON_CHARACTERS])
    return " ".join(printable.split())[:_REASON_CHARACTERS]
