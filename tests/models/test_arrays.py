import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from nextreel.models.numerics.arrays import best, descending, first_eligible, more_than, values_of

SCORES = st.lists(st.floats(width=32, allow_nan=False, allow_subnormal=False) | st.sampled_from([0.0, 1.0]))


@settings(derandomize=True, deadline=None)
@given(SCORES, st.integers(1, 12))
def test_the_best_rows_are_those_that_a_sort_puts_first(scores, n):
    scores = np.array(scores, np.float32) + 0  # which makes -0 a plain 0
    assert sorted(best(np.arange(len(scores)), scores, n)) == sorted(descending(scores)[:n])


def test_a_mask_is_counted_across_its_blocks():
    mask = np.arange(5000) % 999 == 0
    assert [more_than(mask, n) for n in (0, 5, 6)] == [True, True, False]


def test_rows_are_found_among_others():
    rows, eligible = np.array([4, 1, 3, 2, -1, 0]), np.array([True, False, True, True, True])
    assert [first_eligible(rows, eligible, n).tolist() for n in (0, 2, 9)] == [[], [4, 3], [4, 3, 2]]
    assert values_of(np.array([3, 9, 4]), rows[:4], np.array([0.5, 1, 2, 3])).tolist() == [2, 0, 0.5]
