"""Splits a written rule into what it forbids and what it allows.

An encoder compares meanings and does not follow instructions: to it, "no pictures of cats" is as much about pictures
as about cats, and "but not dogs" is about dogs. So the framing is removed, and the exceptions are set apart. The
patterns cover the usual wordings in English, and the plainest in German, French and Spanish. Other words stay whole.
"""

import re
from typing import NamedTuple

from memesift.inputs.text import normalise

_MOST_CLAUSES = 24  # beyond this, lists are left whole, as each clause takes a pass through the encoders
_ITEM_WORDS = 3  # a list with a longer item is probably one phrase, such as "insults for their age, weight or looks"

_POSTS = (
    r"(?:posts?|memes?|pictures?|photos?|images?|content|messages?|comments?|jokes?|anything|everything|mentions?"
    r"|beiträge|bilder|fotos|publications|publicaciones|imágenes)"
)
_SHOW = (
    r"(?:(?:show|mention|depict|contain|feature|includ|discuss|involv)(?:e?s|e|ing)?"
    r"|(?:talks?|is|are) about|refers? to)"
)
_THAT = r"(?:that|which|in which|where|whose (?:picture|image|text|words)(?: or \w+)?)"
_ABOUT = r"(?:of|about|with|on|to do with|related to|von|mit|über|de|sur|avec|sobre|con)"
_FRAMING = re.compile(
    r"^(?:please )?(?:(?:no|keine?|pas de|nada de|ban|remove|flag|block|we (?:do not|don't) allow"
    r"|(?:(?:users|you|members|posts) )?(?:do not|don't|never|must not|may not)(?: post| share| upload)?) )?"
    rf"(?:(?:any|all) )?(?:(?:the |an? )?{_POSTS}(?:(?:,| or| and) {_POSTS})* (?:(?:{_THAT}|{_ABOUT}) |(?={_SHOW} )))?"
    rf"(?:{_SHOW}(?:(?:,| or| and) {_SHOW})* )?"
    r"| (?:(?:is|are) (?:not (?:allowed|permitted|ok|okay|fine|welcome)|banned|forbidden|prohibited)"
    r"|(?:isn't|aren't) allowed|will be removed|(?:ist|sind) (?:verboten|nicht erlaubt))\b(?: here)?$"
)
_PERMISSION = re.compile(
    r"^(?:allowed|exceptions?): |^(?:this|it) does not (?:include|cover|apply to) "
    r"| (?:(?:is|are) (?:still |always )?(?:allowed|permitted|fine|ok|okay|welcome)|(?:does|do) not count"
    r"|(?:ist|sind) erlaubt|(?:est|sont) autorisée?s?|(?:está|están) permitid[oa]s?)$"
)
_EXCEPTION = re.compile(
    r",? \(?(?:but not|except(?: for)?|excluding|unless|other than|apart from|aber (?:nicht|keine?)|ausser|mais pas"
    r"|sauf|pero no|excepto) |, not "
)
_SENTENCE_END = re.compile(
    r"(?:^|(?<=[.;] ))\d\d?[.)] |(?<!\b[a-z])(?<!\b[dm]r)[.!?](?: |$)|[;。•]| [-*] |,? (?:but|however),? (?!not )"
)
_ALTERNATIVE = re.compile(r", (?:or|and) |, (?=no )")
_ITEM_END = re.compile(r",? (?:or|and|oder|und|ou|et) |, ")
_PREPOSITION = re.compile(r" (?:for|about|to|against|at|on|with|in) ")  # "spoilers for films or series" is one subject
_PICTURES_OF = re.compile(r"(?:no |do not post )?(?:pictures?|photos?|images?) (?:of|showing|that shows?) (?!or )")
_REFERS_BACK = re.compile(r"\b(?:it|them|so|others?)\b")


class Clauses(NamedTuple):
    forbidden: list[str]
    allowed: list[str]
    about_pictures: bool = False
    """Whether it forbids only showing its subjects, and not writing of them."""


def clauses(rule: str) -> Clauses:
    """Returns the rule's subjects, normalised. At least one is forbidden, unless the rule is blank."""
    forbidden, allowed = [], []
    for sentence in (each.strip() for line in rule.splitlines() for each in _SENTENCE_END.split(normalise(line))):
        if _PERMISSION.search(sentence) and not sentence.startswith(("no ", "only ")):
            allowed.append(_PERMISSION.sub("", sentence))
        else:
            subject, *exceptions = _EXCEPTION.split(sentence)
            forbidden.append(subject)
            allowed += exceptions
    whole = [_subjects(forbidden) or [normalise(rule)], _subjects(allowed)]
    split = [list(dict.fromkeys(part for each in side for part in (each, *_parts(each)))) for side in whole]
    forbidding, allowing = split if sum(map(len, split)) <= _MOST_CLAUSES else whole
    return Clauses(forbidding, allowing, all(_PICTURES_OF.match(each) for each in forbidden if each))


def _subjects(phrases: list[str]) -> list[str]:
    bare = (_FRAMING.sub("", phrase.strip(" -*.,:()")) for phrase in phrases)
    return list(dict.fromkeys(each for each in bare if any(map(str.isalnum, _REFERS_BACK.sub("", each)))))


def _parts(subject: str) -> list[str]:
    """Returns the items of a list that make sense by themselves."""
    items = _ITEM_END.split(subject)
    if any(len(item.split()) > _ITEM_WORDS or _PREPOSITION.search(item) for item in items):
        items = _ALTERNATIVE.split(subject)
    return _subjects([item.removeprefix("that ") for item in items if not _REFERS_BACK.search(item)])
