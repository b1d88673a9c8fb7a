"""Splits a text that is too long for a network into overlapping windows."""

import hashlib
import math
import re
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from memesift.inputs.preprocessing import preprocess
from memesift.schema import limits
from memesift.schema.errors import TooLargeError
from memesift.schema.meme import Meme

_SLACK = 3  # tokens: cut out of its text, a window may be tokenized a little differently at its ends
_TEXTS_REMEMBERED = 1024


class WindowTokenizer:
    """A tokenizer that threads can share, for a network that reads at most `max_tokens`."""

    def __init__(self, tokenizer: Any, max_tokens: int, preprocessing: int) -> None:
        self._tokenizer = tokenizer
        self._max_tokens = max_tokens
        self._preprocessing = preprocessing
        self._lock = threading.Lock()  # a call's padding is set on the tokenizer itself
        self.windows = lru_cache(_TEXTS_REMEMBERED)(self._windows)

    def encode(self, windows: Sequence[str], padding: str = "do_not_pad") -> Any:
        """Returns the network's arguments as tensors."""
        options = {"padding": padding, "max_length": self._max_tokens, "truncation": True}
        return self._tokenize(list(windows), return_tensors="pt", **options)

    def check(self, text: str) -> None:
        """Raises a TooLargeError for a text with too many tokens. A token is at least a byte, so most need no count."""
        if len(text.encode()) > limits.TEXT_TOKENS:
            self.windows(text)

    def _windows(self, text: str) -> list[str]:
        """Cleans the text and splits it. Windows overlap by a quarter or more, so that a phrase is whole in one."""
        text = preprocess(text, self._preprocessing)
        spans = self._token_spans(text)
        if len(spans) > limits.TEXT_TOKENS:
            raise TooLargeError(f"The text is longer than {limits.TEXT_TOKENS:,} of the model's tokens.")
        room = self._max_tokens - self._tokenizer.num_special_tokens_to_add()
        if len(spans) <= room:
            return [text] if text else []
        size = room - _SLACK
        starts = np.linspace(0, len(spans) - size, math.ceil((len(spans) - size) / (size * 3 // 4)) + 1)
        return [text[spans[start][0] : spans[start + size - 1][1]].strip() for start in starts.round().astype(int)]

    def _token_spans(self, text: str) -> Sequence[tuple[int, int]]:
        """Returns where each token is in the text. If the tokenizer cannot say, a token gets its word's span."""
        if self._tokenizer.is_fast:
            return list(self._tokenize(text, add_special_tokens=False, return_offsets_mapping=True)["offset_mapping"])
        words = re.finditer(r"\S{1,16}", text)
        return [word.span() for word in words for _ in self._tokenize(word[0], add_special_tokens=False)["input_ids"]]

    def _tokenize(self, text: str | list[str], **options: object) -> Any:
        with self._lock:  # special tokens are split, as "[SEP]" in a meme is only text
            return self._tokenizer(text, split_special_tokens=True, **options)


def window_digest(meme: Meme, window: str) -> str:
    """Returns a window's name in a cache key. It begins with the text's digest, so that it is erased with the text."""
    if window == meme.text:
        return meme.text_digest
    return f"{meme.text_digest}-{hashlib.sha256(window.encode()).hexdigest()[:16]}"
