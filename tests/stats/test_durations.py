from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memesift.stats.durations import bin_of, quantile


@given(st.lists(st.floats(10, 10**8), min_size=1), st.sampled_from([0.5, 0.9]))
def test_a_quantile_of_the_bins_is_within_a_tenth_of_the_true_one(seconds, share):
    estimate = quantile(Counter(map(bin_of, seconds)), share)
    assert estimate == pytest.approx(np.quantile(seconds, share, method="inverted_cdf"), rel=0.1)


def test_no_durations_have_no_quantile_and_a_negative_one_counts_as_a_second():
    assert (quantile({}, 0.5), quantile({7: 0}, 0.5), quantile({bin_of(-3): 1}, 0.5)) == (None, None, 1)
