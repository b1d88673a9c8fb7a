"""Distorts a text as people and OCR do. Both classes get these disguises, so that a disguise predicts nothing."""

import random
import re
import unicodedata
from collections.abc import Callable

Disguise = Callable[[str, random.Random], str]

_QUOTES = ['""', '""', '""', "''", "\u201c\u201d", "\u201c\u201d", "\u2018\u2019", "\u00ab\u00bb", "\u201e\u201c"]
_EMOJI = (
    "\U0001f44f\U0001f602\U0001f923\U0001f525\U0001f4af\U0001f60a\U0001f60d\U0001f62d\U0001f644\U0001f914\U0001f60e"
    "\U0001f44d\U0001f64f\U0001f389\U0001f440\U0001f480\U0001f338\U0001f31f\U0001f49c\U0001f609\U0001f937\U0001f4a5"
    "\U0001f64c\U0001f355\U0001f970\U0001f605\U0001f6a8\U0001f449\u2728\u2764\u2705\u2b50"
)
_EMOJI_FOR_WORDS = {
    "women": "\U0001f469",
    "woman": "\U0001f469",
    "girls": "\U0001f467",
    "men": "\U0001f468",
    "muslims": "\u262a",
    "jews": "\u2721",
    "christians": "\u271d",
    "gay": "\U0001f3f3\U0001f308",
    "trans": "\u26a7",
    "disabled": "\u267f",
    "love": "\u2764",
    "hate": "\U0001f92c",
    "kill": "\U0001f52a",
    "die": "\U0001f480",
    "trash": "\U0001f5d1",
    "rats": "\U0001f400",
    "shit": "\U0001f4a9",
    "sick": "\U0001f92e",
}
_LEET = {"a": "44@", "e": "3", "i": "11!", "o": "0", "s": "5$", "t": "7t"}
_CHAT_WORDS = {"you": "u", "are": "r", "your": "ur", "people": "ppl", "because": "cuz", "to": "2", "and": "n"}
_CHAT_OPENINGS = ["@user", "rt @sam_92:", "lol", "ngl", "bro", "ok so", "tbh", "omg", "umm", "fr", "[12:04] alex:"]
_CHAT_ENDINGS = [
    "lol",
    "lmao",
    "haha",
    "xd",
    ":)",
    "<3",
    "jk",
    "!!!",
    "fr fr",
    "#mood #fyp",
    "https://t.co/x7kq2",
    "smh",
]
_MARKUP = [
    *("**{}**", "*{}*", "_{}_", "~~{}~~", "||{}||", "`{}`", "> {}", "# {}", "- {}", "({})", "[{}]"),
    *("<b>{}</b>", "<p>{}</p>", "[b]{}[/b]", '<span class="post">{}</span>', "[{}](https://example.com)"),
]
_MISREAD = {"m": "rn", "l": "i", "i": "l", "o": "0", "e": "c", "u": "v", "h": "b", "d": "o", "g": "c", "w": "vv"}
_WATERMARKS = ["imgflip.com", "memegenerator.net", "made with mematic", "9:41 pm 12 jun 20", "1.2k likes", "ifunny.co"]


def quoted(text: str, draw: random.Random) -> str:
    marks = draw.choice(_QUOTES)
    return f"{marks[0]}{text}{marks[1]}"


def with_emoji(text: str, draw: random.Random) -> str:
    one, several = draw.choice(_EMOJI), "".join(draw.choices(_EMOJI, k=draw.randint(1, 3)))
    gap = draw.choice(["", " "])
    in_each_gap = re.sub(" ", lambda _: draw.choice(several), text)
    return draw.choice([text + gap + several, text + one, one + gap + text + one, text.replace(" ", one), in_each_gap])


def emoji_for_words(text: str, draw: random.Random) -> str:
    replaced = re.sub(r"\w+", lambda word: _EMOJI_FOR_WORDS.get(word[0], word[0]), text, count=draw.choice([0, 4]))
    return replaced if replaced != text else with_emoji(text, draw)


def spaced(text: str, draw: random.Random) -> str:
    return _change_words(text, draw.choice("    .-_*").join, draw)


def stretched(text: str, draw: random.Random) -> str:
    def stretch(word: str) -> str:
        at = draw.choice([at for at, letter in enumerate(word) if letter in "aeiou"] or [len(word) - 1])
        return word[:at] + word[at] * draw.randint(1, 4) + word[at:]

    return _change_words(text, stretch, draw)


def leet(text: str, draw: random.Random) -> str:
    share = draw.choice([0.5, 1])

    def replace(word: str) -> str:
        return "".join(draw.choice(_LEET.get(each, each)) if draw.random() < share else each for each in word)

    return _change_words(text, replace, draw)


def misspelt(text: str, draw: random.Random) -> str:
    def misspell(word: str) -> str:
        at = draw.randrange(1, len(word) - 1)
        before, letter, after = word[:at], word[at], word[at + 1 :]
        swapped = before + after[0] + letter + after[1:]
        return draw.choice([swapped, swapped, before + after, f"{before} {letter}{after}", f"{before}*{after}"])

    return _change_words(text, misspell, draw, every=0.1)


def hashtags(text: str, draw: random.Random) -> str:
    words = re.sub(r"[.,!?:;']", "", text).split()
    start = draw.randrange(len(words) or 1)
    forms = [" #".join(["", *words]), "#" + "_".join(words), " ".join([*words[:start], "#" + "".join(words[start:])])]
    return draw.choice([*forms, "#" + "".join(words)]).strip() or text


def joined(text: str, draw: random.Random) -> str:
    return text.replace(" ", draw.choice(["_", ".", "-", "... ", ". ", " | ", "+"]))


def chat_noise(text: str, draw: random.Random) -> str:
    if draw.random() < 0.4:
        text = " ".join(_CHAT_WORDS.get(word, word) for word in text.split())
    opening, ending = draw.choice(_CHAT_OPENINGS), draw.choice(_CHAT_ENDINGS)
    return draw.choice([f"{opening} {text}", f"{text} {ending}", f"{opening} {text} {ending}"])


def markup(text: str, draw: random.Random) -> str:
    marked = draw.choice(_MARKUP)
    return marked.format(text) if draw.random() < 0.7 else _change_words(text, marked.format, draw, every=0)


def misread(text: str, draw: random.Random) -> str:
    """Drops spaces and accents, confuses similar letters and adds a watermark, as OCR does."""
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    lost_spaces = draw.choice([0, 0.2, 0.5])
    letters = (
        ""
        if each == " " and draw.random() < lost_spaces
        else _MISREAD.get(each, each)
        if draw.random() < 0.04
        else each
        for each in text
    )
    return " ".join(["".join(letters), *draw.sample(_WATERMARKS, draw.randint(0, 1))]).strip() or text


DISGUISES: dict[Disguise, int] = {
    quoted: 5,
    with_emoji: 4,
    emoji_for_words: 1,
    spaced: 1,
    stretched: 1,
    leet: 2,
    misspelt: 5,
    hashtags: 1,
    joined: 1,
    chat_noise: 3,
    markup: 2,
    misread: 3,
}
"""How often each disguise is drawn, relative to the others."""


def disguise(text: str, draw: random.Random) -> str:
    [chosen] = draw.choices(list(DISGUISES), list(DISGUISES.values()))
    return chosen(text, draw)


def _change_words(text: str, change: Callable[[str], str], draw: random.Random, every: float = 0.25) -> str:
    """Changes one or two words, the longer ones more likely. With the probability `every`, it changes them all."""
    words = text.split()
    places = [at for at, word in enumerate(words) if len(word) > 2]
    if places and draw.random() >= every:
        places = draw.choices(places, [len(words[at]) ** 2 for at in places], k=draw.randint(1, 2))
    return " ".join(change(word) if at in places else word for at, word in enumerate(words))
