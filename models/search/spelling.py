"""Titles and queries in one spelling, so that they match however people type them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..index.words import split_words

# Libraries file "The Matrix" as "Matrix, The". Only the first group is safe to strip from a title's front:
# "Die Hard" is not German.
_ARTICLES = frozenset("the a an le la les l el los las il".split())  # noqa: SIM905
_FILED_ARTICLES = _ARTICLES | frozenset("der die das den det ein eine de het en un une una lo i o os".split())  # noqa: SIM905
STOP_WORDS = frozenset("the a an and of on in at to with for from by is".split())  # noqa: SIM905

_NUMERALS = {
    word: str(number)
    for words in (
        "ii iii iv v vi vii viii ix x",
        "two three four five six seven eight nine ten eleven twelve",
    )
    for number, word in enumerate(words.split(), 2)
}
_WITHOUT_ACCENT = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_APOSTROPHE = re.compile("['’`´]")
_YEAR = re.compile(r"\s*[(\[]((?:18|19|20)\d\d)(?:\s*[-–]\s*\d*)?[)\]]\s*$")
_BRACKETED = re.compile(r"\s*\((?:a\.k\.a\.\s*)?([^()]*)\)")


def spelled(text: str, apostrophe: str = "") -> list[str]:
    """The words of a text, without case, accents or punctuation."""
    text = _APOSTROPHE.sub(apostrophe, text).replace("&", " and ")
    return split_words(text if text.isascii() else text.casefold().translate(_WITHOUT_ACCENT))


def title_words(title: str) -> set[str]:
    """Also what else is typed for them: "amour" for "L'Amour", "spiderman", and "2" for "II"."""
    words = spelled(title, " ")
    digits = [_NUMERALS[word] for word in words if word in _NUMERALS]
    return {*words, *spelled(title), *digits, *map("".join, pairwise(words))}


def whole_titles(title: str) -> Iterator[list[str]]:
    """The words of each way to name it in full: with or without its article and year, or by another name."""
    year = _YEAR.search(title)
    title = title[: year.start()] if year else title
    for name in dict.fromkeys([_BRACKETED.sub("", title), *_BRACKETED.findall(title), title]):
        rest, _, last = name.rpartition(",")
        if rest and "".join(spelled(last)) in _FILED_ARTICLES:
            forms = [spelled(last) + spelled(rest), spelled(rest), spelled(name)]
        else:
            forms = [spelled(name), without_article(spelled(name, " "))]
        for words in filter(None, forms):
            yield words
            if year:
                yield [*words, year[1]]


def without_article(words: list[str]) -> list[str]:
    return words[1:] if len(words) > 1 and words[0] in _ARTICLES else words


def run_together(words: list[str]) -> str:
    """One term for a whole title, which a missing or stray space does not change."""
    return "".join(words)


def in_any_order(words: list[str]) -> str:
    """One term for a whole title, which the order of its words does not change."""
    return "".join(sorted(_NUMERALS.get(word, word) for word in words if word not in STOP_WORDS))
