"""Text as hashed terms, in any script."""

import unicodedata
from itertools import chain, islice, zip_longest
from zlib import crc32

import regex

from ..schema.videos import Video
from .tfidf import BUCKETS, name_term

_CHARACTERS_READ, _WORDS_KEPT, MAX_PEOPLE = 400, 24, 8
# Scripts that put no spaces between words are read as overlapping pairs of characters.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_RUN = regex.compile(rf"({_UNSPACED}+)|([[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+)", regex.V1)
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{M}+")
_ASCII_WORDS = str.maketrans({c: chr(c).lower() if chr(c).isalnum() else " " for c in range(128)})


def split_words(text: str) -> list[str]:
    """In lower case, without accents or punctuation."""
    if text.isascii():
        return text.translate(_ASCII_WORDS).split()
    text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))
    return [piece for run in _RUN.findall(text) for piece in _pieces(*run)]


def words(text: str | None) -> list[int]:
    if not text:
        return []
    found = map(str.encode, split_words(text[:_CHARACTERS_READ]))
    # "Cats 1" has nothing to do with "Space 1", nor "Airplane! (1980)" with "The Shining (1980)".
    found = [word for word in found if len(word) > 1 and not _is_chance_number(word)]
    # In every language the longer words are the rarer, and say more.
    kept = sorted(dict.fromkeys(found), key=len, reverse=True)[:_WORDS_KEPT]
    return [crc32(word) % BUCKETS & ~1 for word in kept]


def people(video: Video) -> list[int]:
    """The first of each role, then the second of each, and so on. A person is the same in any role."""
    if not video.people:
        return []
    names = filter(None, chain.from_iterable(zip_longest(*video.people.values())))
    return [*dict.fromkeys(name_term(f"person {name.casefold()}") for name in islice(names, MAX_PEOPLE))]


def _is_chance_number(word: bytes) -> bool:
    return word.isdigit() and (len(word) < 3 or (len(word) == 4 and word[:2] in (b"19", b"20")))


def _pieces(unspaced: str, word: str) -> list[str]:
    return [word] if word else [unspaced[at : at + 2] for at in range(max(len(unspaced) - 1, 1))]
