"""A text's words in any script, and the hashed features that stand for them."""

import re
import string
import unicodedata
from itertools import filterfalse
from zlib import crc32

import regex

FEATURES = 4096
READ_AT_EACH_END = 300  # characters of a question

Features = tuple[int, ...]

_SHARED = tuple(range(FEATURES))  # so that thousands of questions don't each hold their own integers
_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]"
_TOKEN = regex.compile(rf"({_UNSPACED}+)|([[\p{{L}}\p{{M}}]--{_UNSPACED}]+|\S)", regex.V1)
_LOWER = string.ascii_lowercase.encode()
_ONLY_LETTERS = bytes(code if code in _LOWER or code >= 128 else ord(" ") for code in range(256))
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_NO_SIGNS = bytes(code for code in range(256) if code in _LOWER or code >= 128 or chr(code).isspace())
_NUMBER = re.compile(r"\d+")
_CHARACTER = regex.compile(r"\X")
_STARTS_UNSPACED = regex.compile(_UNSPACED, regex.V1)


def plain(text: str) -> str:
    """In lower case, with one spelling of each character, and every number as 0."""
    return _NUMBER.sub("0", unicodedata.normalize("NFKC", text).lower())


def ends_of(text: str, size: int = READ_AT_EACH_END) -> str:
    return text if len(text) <= 2 * size + 1 else f"{text[:size]}\n{text[-size:]}"


def vocabulary(text: str) -> set[str]:
    """The words and signs of the `plain` text. A script without spaces gives each pair of neighbours.

    Only the runs that aren't ASCII meet a pattern, since that is four times as slow.
    """
    text = unicodedata.normalize("NFKC", text).lower()
    code = text.encode(errors="surrogatepass")
    runs = set(code.translate(_ONLY_LETTERS).decode(errors="surrogatepass").split())
    signs = code.translate(_ZEROS, _NO_SIGNS)
    others = [] if text.isascii() else list(filterfalse(str.isascii, runs))
    runs.difference_update(others)
    runs.update(signs.decode(), _words_in_any_script(_NUMBER.sub("0", " ".join(others))) if others else ())
    return runs


def _words_in_any_script(text: str) -> list[str]:
    words: list[str] = []
    for unspaced, word in _TOKEN.findall(text):
        characters = characters_of(unspaced) if unspaced else ()
        words += map(str.__add__, characters, characters[1:]) if len(characters) > 1 else [unspaced or word]
    return words


def characters_of(text: str) -> list[str]:
    """Each with its vowel and tone marks."""
    return _CHARACTER.findall(text)


def is_unspaced(word: str) -> bool:
    return bool(_STARTS_UNSPACED.match(word))


def feature_of(word: str) -> int:
    """Many words share each number, so it can't be read back."""
    return _SHARED[crc32(word.encode(errors="replace")) % FEATURES]


def features_of(question: str) -> Features:
    """`feature_of` each of its words, in order."""
    words = "\n".join(vocabulary(ends_of(question))).encode(errors="replace").split()
    return tuple(sorted({_SHARED[code % FEATURES] for code in map(crc32, words)}))
