"""Which column is which, and which spelling of a label means hateful."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from memesift.inputs.places import Place
from memesift.schema.errors import BadInputError

USUAL_NAMES = {  # most preferred first
    "id": ("id", "meme id"),
    "img": ("img", "image", "image name", "image path", "img path", "picture", "filename", "file name", "file"),
    "text": ("text", "text corrected", "sentence", "text ocr", "ocr", "caption"),
    "caption": ("caption",),
    "label": ("label", "labels", "hateful", "is hateful", "class"),
}

_NO_LABEL = {"", "nan", "na", "n/a", "null", "<na>"}
_SPREADSHEET_ERROR = re.compile(r"#(n/a|[a-z/0]+[!?])")
_BAD = ("hate", "hateful", "harmful", "offensive", "offensiv")
_HATEFUL = {"1", "true", "yes", "somewhat harmful", "very harmful", *_BAD}
_NOT_HATEFUL = {"0", "false", "no", "harmless", "benign"} | {
    f"{negation}{word}" for negation in ("not ", "non ", "not", "non") for word in _BAD
}


@dataclass(frozen=True)
class Layout:
    """What a user says about a data file when the usual names do not fit."""

    images: Place | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """From `id`, `img`, `text`, `caption` or `label` to the file's own name for it."""
    positive: tuple[str, ...] = ()
    """The label values that mean hateful. When given, every other value means not hateful."""

    def find_columns(self, names: Iterable[str]) -> dict[str, str]:
        """From each role that is present to its name among `names`."""
        spelled = {plain(name): name for name in names}
        found: dict[str, str] = {}
        for role, usual in USUAL_NAMES.items():
            # `caption` is usual for two roles. It takes the one that it was given, or else the first.
            taken = {"caption"} & set(map(plain, [*self.columns.values(), *found.values()]))
            wanted = [plain(self.columns[role])] if role in self.columns else [n for n in usual if n not in taken]
            if matches := [spelled[name] for name in wanted if name in spelled]:
                found[role] = matches[0]
        return found

    def is_hateful(self, label: object) -> bool:
        spelling = _spelling(label)
        if spelling in _NO_LABEL:
            raise BadInputError("The row has no label.")
        if self.positive:
            return spelling in map(plain, self.positive)
        if spelling in _HATEFUL | _NOT_HATEFUL:
            return spelling in _HATEFUL
        raise BadInputError(f"The label {label!r} is not known. Say which value means hateful with --positive VALUE.")

    def has_labels(self, labels: Iterable[object]) -> bool:
        return "label" in self.columns or not _NO_LABEL.issuperset(map(_spelling, labels))

    def would_erase_hate(self, labels: Iterable[object]) -> bool:
        """Whether `positive` was meant for another file, and would make every hateful meme of this one harmless."""
        spellings = set(map(_spelling, labels))
        return bool(self.positive and spellings & _HATEFUL) and spellings.isdisjoint(map(plain, self.positive))


def _spelling(label: object) -> str:
    if isinstance(label, list):  # HarMeme: the grade of harm, then its target
        label = label[0] if label else None
    spelling = "" if label is None else plain(str(label))
    return "" if _SPREADSHEET_ERROR.fullmatch(spelling) else spelling


@lru_cache(maxsize=1024)  # every row asks for its columns' names
def plain(spelling: str) -> str:
    """Sets aside case, word separators, and how a number is written."""
    try:
        return f"{float(spelling.replace(',', '.')):g}"
    except ValueError:
        return " ".join(re.sub("[-_]", " ", spelling).casefold().split())
