"""Names the language of a text, with py3langid's model, corrected for texts as short and noisy as those of memes."""

import threading
import unicodedata
from collections import defaultdict
from typing import NamedTuple

import regex
from cachetools import cached
from py3langid.langid import MODEL_FILE, LanguageIdentifier

_MAX_CHARACTERS = 1000
_POSSIBLE, _PLAUSIBLE, _CERTAIN, _BEYOND_DOUBT = 0.2, 0.5, 0.8, 0.99  # These are probabilities.
_MIN_LATIN_WORDS, _MIN_BYTES = 4, 18  # A shorter text is never certain.

# The model's varieties of one language, and its three-letter codes for languages that have two-letter ones.
_CODES = {
    **{"ary": "ar", "arz": "ar", "bs": "hr", "fuv": "ff", "grc": "el", "gug": "gn", "hbo": "he", "kik": "ki"},
    **{"ltg": "lv", "nn": "nb", "no": "nb", "pcm": "en", "sdh": "ku", "uzs": "uz", "wuu": "zh", "yue": "zh"},
}
_NOT_A_LANGUAGE = "zxx"
_LATIN_LANGUAGE = "la"  # In posts it is names and stock phrases.
# The model confuses the languages of each group, so certainty is about the group.
_SIBLINGS = [{"zu", "xh"}, {"id", "ms"}, {"hr", "sr"}, {"st", "nso"}]
# The model takes all languages to be about equally likely. These weights favour those that are common in posts.
_PRIOR = {
    "en": 20.0,
    **dict.fromkeys(["ar", "de", "es", "fr", "id", "it", "ja", "nl", "pl", "pt", "ru", "tr", "zh"], 5.0),
}

# The model knows Hindi only in Devanagari. These are its commonest words in Latin letters.
_HINDI_WORD = regex.compile(
    r"""h(?:ai|ain|ei|oon|un|u|o|oga|ogi|onge|ota|oti|ote|ona|ua|ui)|nah?in?|nhi|ky?a|k[eio]|kyun?|kyon?|kyu?n?ki
    |aur|bhi|mein|se|yeh?|woh?|vo|tum|tumh(?:e|ara|are|ari)|(?:[hu]a?m|sab|in|un|is|us|aap|ap)(?:k[aeio]|se|ne)
    |(?:ter|mer|apn|hamar|humar|kais|ais|jais|kitn|itn|wal|saar|gay|ach?ch|bad)[aei]|[mt]ujh(?:e|ko|se)|hum|aap|sab
    |(?:kar|rah|reh|sak|ja|jaa|de|bol|lag|dekh|chal|samajh)(?:[nt][aei]|o|[ey]?eg[ai]|enge|ke)|kar|rah[aei]|kiya
    |diya|liye|tha|thi|kuchh?|koi|kab|kabhi|abhi|kaun|kahan?|yahan?|wahan?|bah[uo]t|bohot|bhai|yaar|logon?|chahiy?e
    |lekin|agar|phir|sirf|toh|jab|aaj|hamesha|bilkul|matlab|saath|ek|pata|nikalo|desh""",
    regex.VERBOSE,
)
_MIN_HINDI_SHARE = 0.2

_LINK_OR_HANDLE = regex.compile(r"(?<!\S)(?:https?://|www\.|@)\S+")
_WORD = regex.compile(r"[\p{L}\p{M}\d]+(?:['\u2019][\p{L}\p{M}]+)*")
_NO_EVIDENCE = regex.compile(r"\p{Latin}|[\d\p{M}]+")  # a single Latin letter, or a number
_LATIN = regex.compile(r"\p{Latin}")
_LETTER = regex.compile(r"\p{L}")
_STRETCHED = regex.compile(r"(.)\1{2,}")
_REPEATED_VOWEL = regex.compile(r"([aeiou])\1+")
_MARK = regex.compile(r"\p{M}")
_LEET = str.maketrans("013457", "oieast")


class Language(NamedTuple):
    code: str | None  # ISO 639-1 where the language has such a code, and None where nothing points to a language
    certain: bool


def identify_language(text: str) -> Language:
    """Identifies a normalised text's language. Latin letters with no clear language count as uncertain English."""
    text = _STRETCHED.sub(r"\1", _LINK_OR_HANDLE.sub("", text[:_MAX_CHARACTERS]))
    letters = len(_LETTER.findall(text))
    if not letters:
        return Language(None, False)
    words = [word for word in _WORD.findall(text) if not _NO_EVIDENCE.fullmatch(word)]
    # Hashtags and names are in Latin letters in any language, so another script needs only a third of the letters.
    if 3 * len(_LATIN.findall(text)) > 2 * letters:
        return _identify_latin(words)
    text = " ".join(word for word in words if not regex.fullmatch(r"[\p{Latin}\d]+", word))
    code, probability = _classify(text)
    if code in ("en", _NOT_A_LANGUAGE) or probability < _POSSIBLE:
        return Language(None, False)
    return Language(code, probability >= _CERTAIN and len(text.encode()) >= _MIN_BYTES)


def _identify_latin(words: list[str]) -> Language:
    text = " ".join(words)
    code, probability = _classify(text)
    long_enough = len(set(words)) >= _MIN_LATIN_WORDS and len(text) >= _MIN_BYTES
    hindi = [word for word in words if _HINDI_WORD.fullmatch(word)]
    surely_another = code != "en" and probability >= (_CERTAIN if code in _PRIOR else _BEYOND_DOUBT)
    if len(set(hindi)) >= 2 and len(hindi) >= _MIN_HINDI_SHARE * len(words) and not surely_another:
        return Language("hi", long_enough and len(set(hindi)) >= 3)
    plain_code, plain_probability = _classify(_undisguised(text))
    disguised = code != "en" and plain_code == "en" and (code not in _PRIOR or plain_probability > probability)
    # A word or two, or a guess at a rare language, needs more evidence.
    needed = _CERTAIN if len(set(words)) < 3 and text.isascii() else 0.0 if code in _PRIOR else _PLAUSIBLE
    if disguised or code in (_NOT_A_LANGUAGE, _LATIN_LANGUAGE) or probability < needed:
        return Language("en", False)
    return Language(code, long_enough and probability >= _CERTAIN)


def _undisguised(text: str) -> str:
    """Undoes leet, accents and doubled vowels, which make English look like Oromo, Somali or a creole."""
    return _REPEATED_VOWEL.sub(r"\1", _MARK.sub("", unicodedata.normalize("NFD", text)).translate(_LEET))


def _classify(text: str) -> tuple[str, float]:
    """Returns the likeliest language and its probability."""
    weights: defaultdict[str, float] = defaultdict(float)
    for label, probability in _model().rank(text):
        weights[_CODES.get(label, label)] += probability * _PRIOR.get(label, 1.0)
    code = max(weights, key=weights.__getitem__)
    group = next((siblings for siblings in _SIBLINGS if code in siblings), {code})
    return code, sum(weights[each] for each in group) / sum(weights.values())


@cached({}, condition=threading.Condition())  # threads wait for one load
def _model() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
