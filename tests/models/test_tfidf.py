"""The TF-IDF index's postings, as they take changes in."""

import random

from nextreel.models.index.tfidf import BUCKETS, TfIdfIndex

TERMS = (0, 1, 7, 500, BUCKETS - 1)


def test_postings_follow_any_run_of_changes():
    chance, index, held = random.Random(0), TfIdfIndex(4, 0.5), {}
    index.grow(200)
    for _ in range(150):
        for row in chance.sample(range(200), chance.choice([1, 5, 40])):
            held[row] = chance.sample(TERMS, chance.randrange(4))
            index.put(row, held[row][:1], held[row][1:])
        for term in TERMS:
            assert sorted(index.holders(term)) == sorted(row for row in held if term in held[row])
