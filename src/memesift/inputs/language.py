"""Names the language of a text."""

from functools import cache
from typing import NamedTuple

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_FOLDED = {"no": "nb", "nn": "nb", "bs": "hr", "yue": "zh", "wuu": "zh", "ary": "ar", "arz": "ar", "pcm": "en"}


class Language(NamedTuple):
    code: str | None
    certain: bool


def identify_language(text: str) -> Language:
    if not any(map(str.isalpha, text)):
        return Language(None, False)
    code, probability = _identifier().classify(text)
    if probability < 0.2 or code == "zxx":
        return Language("en" if text.isascii() else None, False)
    return Language(_FOLDED.get(code, code), probability > 0.9 and len(text) > 25)


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
