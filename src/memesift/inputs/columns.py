"""Maps a data file's columns to their roles, and its labels to violating or allowed."""

import ast
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from memesift.inputs.places import Place
from memesift.schema.errors import BadInputError
from memesift.schema.policy import HATE

USUAL_NAMES = {  # most preferred first
    "id": ("id", "meme id"),
    "img": ("img", "image", "image name", "image path", "img path", "picture", "filename", "file name", "file"),
    "text": ("text", "text corrected", "sentence", "text ocr", "ocr", "caption"),
    "caption": ("caption",),
    "label": ("label", "labels", "class", "violates", "violating"),
}
RESPONSES = ".responses"
"""The suffix of a column that holds people's answers to one question of a labelling tool."""

_NO_LABEL = {"", "nan", "na", "n/a", "null", "<na>"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|[a-z/0]+[!?])")
_HATE_WORDS = ("hate", "hateful", "harmful", "offensive", "offensiv")
_YES, _NO = {"1", "true", "yes"}, {"0", "false", "no"}
_VIOLATION_WORDS = ("violates", "violating", "violation")
_GRADES_OF_HARM = {"not harmful", "somewhat harmful", "very harmful"}


class _Vocabulary(NamedTuple):
    """The ways in which files name one policy's label column and its two classes."""

    columns: tuple[str, ...]
    words: tuple[str, ...]
    """Each of these alone means a violation."""
    violating: set[str]
    allowed: set[str]

    @property
    def known(self) -> set[str]:
        return self.violating | self.allowed


@lru_cache
def _vocabulary(policy: str) -> _Vocabulary:
    """The words for hate count for no other policy, so that a file about hate cannot label one by mistake."""
    own, allowed = plain(policy), {*_NO, "harmless", "benign", "allowed"}
    if policy == HATE:
        columns = ("label", "labels", "hateful", "is hateful", *USUAL_NAMES["label"], own)
        words, grades = [*_HATE_WORDS, *_VIOLATION_WORDS], {"somewhat harmful", "very harmful"}
    else:
        names_a_role = any(own in names for names in USUAL_NAMES.values())
        columns = USUAL_NAMES["label"] if names_a_role else (own, *USUAL_NAMES["label"])
        words, grades = [*_VIOLATION_WORDS, *{own} - allowed], set()
    allowed |= {f"{negation}{word}" for negation in ("not ", "non ", "not", "non") for word in words}
    return _Vocabulary(columns, tuple(words), {*_YES, *grades, *words}, allowed)


@dataclass(frozen=True)
class Layout:
    """The user's options for a data file whose columns, labels or pictures are not found by default."""

    images: Place | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Maps the role `id`, `img`, `text`, `caption` or `label` to the file's own name for that column."""
    positive: tuple[str, ...] = ()
    """The label values that mean a violation. When given, every other value means allowed."""
    policy: str = HATE
    """The policy that the labels are read for."""

    def find_columns(self, names: Iterable[str]) -> dict[str, str]:
        """Maps each role that is present to its column among `names`."""
        spelled = {plain(name): name for name in names}
        found: dict[str, str] = {}
        for role, usual in (USUAL_NAMES | {"label": self._vocabulary.columns}).items():
            # `caption` is usual for two roles. It takes the one that it was given, or else the first.
            taken = {"caption"} & set(map(plain, [*self.columns.values(), *found.values()]))
            wanted = [plain(self.columns[role])] if role in self.columns else [n for n in usual if n not in taken]
            if matches := [spelled[name] for name in wanted if name in spelled]:
                found[role] = matches[0]
        return found

    def violates(self, label: object) -> bool:
        """Returns whether a label means a violation. A list holds several people's votes, and the majority decides."""
        if self._may_be_tags(label):
            raise BadInputError(
                f"No two entries of {label!r} agree, so they may be one person's tags and not votes. "
                "If they are tags, put them in a list of their own, as in [[tag, tag]]. Or give the row one label."
            )
        votes = [self._is_for_a_violation(choices) for choices in _votes(label)]
        if not votes:
            raise BadInputError("The row has no label.")
        if 2 * (ayes := sum(votes)) == len(votes):
            raise BadInputError(f"The votes are tied, {ayes} to {ayes}. Add a vote, or give the row one label.")
        return 2 * ayes > len(votes)

    def is_label_column(self, name: str) -> bool:
        return plain(name) in self._vocabulary.columns

    def asks_about_the_policy(self, question: str, answers: Iterable[object]) -> bool:
        """Returns whether the answers are its labels. A yes or a no counts only if the question's name says so."""
        if self.positive:
            return self.knows_any(answers)
        name, known = f" {plain(question)} ", self._vocabulary.known
        is_negated = any(f" {word} " in name for word in ("no", "non", "not"))
        is_mentioned = any(f" {word} " in name for word in self._vocabulary.words)
        is_named_so = self.is_label_column(question) or (is_mentioned and not is_negated)
        return not _spellings(answers).isdisjoint(known if is_named_so else known - _YES - _NO)

    def has_labels(self, labels: Iterable[object]) -> bool:
        return "label" in self.columns or any(map(is_given, labels))

    def knows_any(self, labels: Iterable[object]) -> bool:
        return not _spellings(labels).isdisjoint(map(plain, self.positive) if self.positive else self._vocabulary.known)

    def classes_named(self, names: Iterable[str]) -> set[bool]:
        """Returns the classes for which these sibling folders are named. True violates, and numbers do not count."""
        spellings, positive = set(map(plain, names)), set(map(plain, self.positive))
        if spellings & positive:
            return {each in positive for each in spellings}
        return {each in self._vocabulary.violating for each in spellings & (self._vocabulary.known - {"0", "1"})}

    def would_erase_violations(self, labels: Iterable[object]) -> bool:
        """Returns whether `positive` fits another file, and would make every violating meme of this one allowed."""
        if not self.positive:
            return False
        spellings = _spellings(labels)
        return bool(spellings & self._vocabulary.violating) and spellings.isdisjoint(map(plain, self.positive))

    @property
    def _vocabulary(self) -> _Vocabulary:
        return _vocabulary(self.policy)

    def _may_be_tags(self, label: object) -> bool:
        """Returns whether a list looks like one person's tags and not votes, as `["hateful", "race"]` does."""
        votes, spellings, known = _votes(label), _spellings([label]), self._vocabulary.known
        violating = set(map(plain, self.positive)) or self._vocabulary.violating
        is_a_tie = len(votes) == 2 and not violating & known  # such as `["remove", "keep"]`
        is_mixed = len(spellings & violating) == 1 and bool(spellings - violating - known)
        return len(votes) == len(spellings) == sum(map(len, votes)) and is_mixed and not is_a_tie

    def _is_for_a_violation(self, choices: list[str]) -> bool:
        """Returns whether one person found a violation. They may have ticked several boxes, such as its target too."""
        spellings, vocabulary = set(map(plain, choices)), self._vocabulary
        if self.positive:
            return not spellings.isdisjoint(map(plain, self.positive))
        if spellings.isdisjoint(vocabulary.known):
            raise BadInputError(
                f"The label {choices[0]!r} is not known. Say which value violates {self.policy} with --positive VALUE."
            )
        if spellings & vocabulary.violating and spellings & vocabulary.allowed:
            raise BadInputError(f"The vote {choices!r} is both violating and allowed.")
        return bool(spellings & vocabulary.violating)


def is_given(label: object) -> bool:
    return bool(_votes(label))


def _votes(label: object) -> list[list[str]]:
    """Returns each person's choices, and leaves out those who made none."""
    if isinstance(label, str) and label.startswith("["):  # a list, as pandas writes it in a table
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            label = ast.literal_eval(label.replace("null", "None").replace("true", "True").replace("false", "False"))
    votes = list(filter(None, map(_choices, label if isinstance(label, list) else [label])))
    match votes:
        case [[grade], [target]] if plain(grade) in _GRADES_OF_HARM and plain(target) not in _vocabulary(HATE).known:
            return [[grade]]  # HarMeme
    return votes


def _choices(vote: object) -> list[str]:
    if isinstance(vote, dict):
        vote = vote.get("label", vote.get("value", vote))
    given = (str(each) for each in (vote if isinstance(vote, list) else [vote]) if each is not None)
    return [each for each in given if plain(each) not in _NO_LABEL and not _SPREADSHEET_ERROR.fullmatch(plain(each))]


def _spellings(labels: Iterable[object]) -> set[str]:
    return {plain(choice) for label in labels for choices in _votes(label) for choice in choices}


@lru_cache(maxsize=1024)  # every row asks for its columns' names
def plain(spelling: str) -> str:
    """Normalises case, word separators, and how a number is written."""
    try:
        return f"{float(spelling.replace(',', '.')):g}"
    except ValueError:
        return " ".join(re.sub("[-_]", " ", spelling).casefold().split())
