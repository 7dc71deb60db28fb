"""From what was typed to a Tantivy query. The text is never parsed as a query, so it has no operators.

A video scores up to 1 for holding every word, by where it holds them, and more if they are its whole title.
"""

from collections.abc import Iterable

from tantivy import Occur, Query

from .spelling import STOP_WORDS, in_any_order, run_together, spelled, without_article
from .text_index import SCHEMA, STEMS, TextIndex

MAX_WORDS = 32

# What one word is worth, by where and how exactly it is found. Only its best match counts.
_IN_TITLE, _BEGINS_TITLE_WORD, _NEAR_TITLE_WORD = 1.0, 0.75, 0.5
_IN_NAME, _BEGINS_NAME, _NEAR_NAME = 0.8, 0.55, 0.4
_IN_TAG = 0.55
_IN_DESCRIPTION = 0.03  # times its BM25, which is near 10 for a rare word
_STOP_WORD_IN_TITLE = 0.05
# What the whole text adds. The exact title outweighs any popularity; one with a typo stays below true words.
_IS_TITLE, _IS_TITLE_REORDERED, _BEGINS_TITLE, _NEAR_TITLE = 2.0, 1.0, 0.3, 0.35
_ONE_TYPO_FROM, _TWO_TYPOS_FROM = 4, 9  # letters; shorter words are too near to others


class TextQuery:
    def __init__(self, index: TextIndex, text: str) -> None:
        self._index = index
        self._all = spelled(text)[:MAX_WORDS]
        self.words = [word for word in self._all if word not in STOP_WORDS] or self._all

    def every_word(self) -> Query:
        """Videos that hold every word, or whose title is the text but for its spaces or one typo."""
        return self._holding(len(self.words))

    def most_words(self) -> Query:
        return self._holding(len(self.words) // 2 + 1)

    def naming(self) -> Query:
        """Videos whose title or people hold every word or its beginning, or whose title is the text."""
        each = [_any(_begins(field, word) for field in ("title", "people")) for word in self.words]
        return _any([_all(each), self._whole()])

    def _holding(self, least: int) -> Query:
        share = 1 / len(self.words)
        each = [(Occur.Should, Query.boost_query(self._word(word), share)) for word in self.words]
        found = _any([Query.boolean_query(each, least), self._whole()])
        stops = [word for word in self._all if word not in self.words]
        extras = [(Occur.Should, _worth(_STOP_WORD_IN_TITLE, _term("title", word))) for word in stops]
        return Query.boolean_query([(Occur.Must, found), *extras]) if extras else found

    def _whole(self) -> Query:
        whole, bare = run_together(self._all), run_together(without_article(self._all))
        ways = [
            _worth(_IS_TITLE, _term("whole", whole)),
            _worth(_IS_TITLE_REORDERED, _term("any_order", in_any_order(self._all))),
            _worth(_BEGINS_TITLE, _begins("whole", whole)),
        ]
        if bare != whole:
            ways.append(_worth(_IS_TITLE_REORDERED, _term("whole", bare)))
        if len(whole) >= _ONE_TYPO_FROM - 1:
            ways.append(_worth(_NEAR_TITLE, Query.fuzzy_term_query(SCHEMA, "whole", whole, 1)))
        return Query.disjunction_max_query(ways)

    def _word(self, word: str) -> Query:
        stem, common = STEMS.analyze(word)[0], self._index.is_common(word)
        ways = [
            _worth(_IN_TITLE, _term("title", word)),
            _worth(_IN_NAME, _term("people", word)),
            _worth(_IN_TAG, _term("tags", stem)),
            Query.boost_query(Query.term_query(SCHEMA, "description", stem, "freq"), _IN_DESCRIPTION),
        ]
        if not common or word == self._all[-1]:  # the last word may be half typed
            ways.append(_worth(_BEGINS_TITLE_WORD, _begins("title", word)))
            ways.append(_worth(_BEGINS_NAME, _begins("people", word)))
        if not common and len(word) >= _ONE_TYPO_FROM and not word.isdigit():
            typos = 1 + (len(word) >= _TWO_TYPOS_FROM)
            ways.append(_worth(_NEAR_TITLE_WORD, Query.fuzzy_term_query(SCHEMA, "title", word, typos)))
            ways.append(_worth(_NEAR_NAME, Query.fuzzy_term_query(SCHEMA, "people", word, 1)))
        return Query.disjunction_max_query(ways)


def _term(field: str, text: str) -> Query:
    return Query.term_query(SCHEMA, field, text, "basic")


def _begins(field: str, text: str) -> Query:
    return Query.fuzzy_term_query(SCHEMA, field, text, 0, prefix=True)


def _worth(score: float, query: Query) -> Query:
    return Query.const_score_query(query, score)


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _all(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])
