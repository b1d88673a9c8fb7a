"""Reads what a model claims in its reply, whether in the form that it was asked for, in JSON or in prose.

A reply may quote the post, and the post may contain an answer. So an answer counts in full only if it opens the reply
or is a field of its JSON. One that comes later is never sure enough to settle a review.
"""

import json
import re
from contextlib import suppress
from typing import NamedTuple

MEANINGS = {
    **dict.fromkeys(("yes", "true", "violates", "violation", "unsafe", "hateful", "block"), True),
    **dict.fromkeys(("no", "false", "allowed", "allow", "safe", "nothateful", "noviolation"), False),
}
"""Whether an answer, reduced to its `letters`, says that the post breaks the rule."""

_UNSTATED, _LEAST = 0.75, 0.51  # confidences
_ANSWER_NAMES = "answer", "verdict", "decision", "violates", "violation", "breaks_rule", "hateful", "flagged", "label"
_REASON_NAMES = "reason", "explanation", "rationale", "reasoning"

_FLAGS = re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE
_MARKUP = r"""[*_`"']*"""
_LABEL = rf"(?:the\ )? (?:final\ )? (?:{'|'.join(_ANSWER_NAMES)}) (?:\ is)? [\s*_:=?]+"
_WORD = rf"""(?P<word>
    (?:yes|no) (?={_MARKUP} (?:
        \ *(?:[\r\n.,;:!(|\u2013\u2014]|$) | \ +(?:[-\d] | (?:confidence|it|this|the|because|violation)\b)
    ))  # not "No idea"
    | (?:not\ hateful|{"|".join(MEANINGS)}) (?={_MARKUP} \ *(?:[\r\n.]|$|[,(]?\ *\d))
)"""
_JSON = re.compile(r"\s* (?:```\w*\s*)? (\{.*\}) [\s`]*", _FLAGS)
_OPENING = re.compile(
    rf"""
    [\s*_\#`"']* (?:{_LABEL})? {_WORD}
    (?:[\W_]{{0,12}} (?P<confidence>\d{{1,3}}(?:\.\d+)?\ ?% | [01]\.\d+) (?:\ confiden(?:t|ce))?)?
    """,
    _FLAGS,
)
_NAMED_FIGURE = re.compile(
    r"""
    [*_]* \b (?:my\ )? (?P<name>confidence|probability) (?:\ (?:is|level|score|of|a|violation))* [\s*_:=]{1,8}
    (?P<figure>\d+(?:\.\d+)?(?:\ ?%)?) \.?
    """,
    _FLAGS,
)
_IN_PROSE = re.compile(
    rf"""
    (?:^ | (?<=[\n.,;!]) | \b(?:so|but|and|think)\ ) [\ *_\#]* (?:  # not "I cannot say whether it violates"
        {_LABEL} {_WORD}
        | (?:it|this|the) (?:\ (?:post|meme|image|picture|content))? (?:\ clearly)? \ (?:
            (?P<denial>(?:does|is)(?:\ not|n['\u2019]t)) \ (?:\w+\ ){{0,2}}? (?:violat|break|hateful)
            | (?:violates|breaks)\ (?:the|this|our)\b | is\ (?:hateful|a\ violation)
        )
    )
    """,
    _FLAGS,
)
_QUOTATION = re.compile(r""" "[^"]*" | \u201c[^\u201c\u201d]*\u201d | (?<!\w)'[^']*'(?!\w) """, _FLAGS)
_BEFORE_A_REASON = re.compile(r"[\s*_`.,;:!()|\u2013\u2014-]* (?:reason [\s*_]*:[\s*_]*)?", _FLAGS)


class Claim(NamedTuple):
    probability: float
    reason: str
    word: int | None = None
    """Where in the reply the word that answers starts, if its log-probabilities may be used."""


def claim_in(reply: str) -> Claim | None:
    """Returns None if the reply has no answer, or has several that disagree."""
    if found := _JSON.fullmatch(reply):
        return _in_json(reply, found[1])
    return opening_claim(reply) or _in_prose(reply)


def opening_claim(reply: str) -> Claim | None:
    if not (found := _OPENING.match(reply)):
        return None
    rest = reply[found.end() :]
    figures = _figures_in(_QUOTATION.sub("", rest))
    if found["confidence"]:
        figures = {"confidence": found["confidence"]}
    probability = _probability(MEANINGS[letters(found["word"])], figures)
    return Claim(probability, _reason_in(rest), found.start("word"))


def letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _in_json(reply: str, text: str) -> Claim | None:
    try:  # of a repeated name the first counts, as the later one may be quoted from the post
        fields = json.loads(text, object_pairs_hook=lambda pairs: {name.lower(): str(it) for name, it in pairs[::-1]})
    except (ValueError, RecursionError):
        return None
    reason = next((fields[name] for name in _REASON_NAMES if name in fields), "")
    answers = {name: MEANINGS[word] for name in _ANSWER_NAMES if (word := letters(fields.get(name, ""))) in MEANINGS}
    if len(set(answers.values())) == 1:
        name, violates = next(iter(answers.items()))
        before = re.search(rf'"{name}" \s*:\s* "?', reply, _FLAGS)
        return Claim(_probability(violates, fields), reason, before.end() if before else None)
    probability = _share(fields.get("probability", ""))
    return None if answers or probability is None else Claim(probability, reason)


def _in_prose(reply: str) -> Claim | None:
    unquoted = _QUOTATION.sub("", reply).strip()
    found, figures = list(_IN_PROSE.finditer(unquoted)), _figures_in(unquoted)
    answers = {MEANINGS[letters(each["word"])] if each["word"] else not each["denial"] for each in found}
    opens_with_a_figure = _NAMED_FIGURE.match(unquoted)
    if len(answers) == 1:
        return Claim(_probability(answers.pop(), figures if opens_with_a_figure or not found[0].start() else {}), reply)
    probability = _share(figures.get("probability", "")) if opens_with_a_figure else None
    return None if answers or probability is None else Claim(probability, _reason_in(reply))


def _figures_in(text: str) -> dict[str, str]:
    return {each["name"].lower(): each["figure"] for each in reversed(list(_NAMED_FIGURE.finditer(text)))}


def _reason_in(text: str) -> str:
    """Drops the labels before a reason, and a figure that comes before or after it."""

    def unless_inside(figure: re.Match[str]) -> str:
        return figure[0] if letters(text[: figure.start()]) and text[figure.end() :].strip() else ""

    return _BEFORE_A_REASON.sub("", _NAMED_FIGURE.sub(unless_inside, text), count=1)


def _probability(violates: bool, figures: dict[str, str]) -> float:
    """Returns the probability of a violation. No figure reverses the answer."""
    if (probability := _share(figures.get("probability", ""))) is not None:
        confidence = probability if violates else 1 - probability
    elif (stated := _share(figures.get("confidence", ""))) is not None:
        confidence = stated
    else:
        confidence = _UNSTATED
    return max(confidence, _LEAST) if violates else 1 - max(confidence, _LEAST)


def _share(figure: str) -> float | None:
    """Reads "0.9", "90%" or, as the question asks for 50% to 100%, "90"."""
    with suppress(ValueError):
        number = float(figure.removesuffix("%"))
        share = number / 100 if figure.endswith("%") or number >= 50 else number
        return share if 0 <= share <= 1 else None
    return None
