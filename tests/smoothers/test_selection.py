"""How far towards interpolation GCV may go."""

import numpy as np
import pytest

from smoothbench.selection import choose


def chosen_df(rows, gcv_by_df):
    df, gcv = np.array(list(gcv_by_df.items()), float).T
    order = np.random.default_rng(0).permutation(len(df))
    best, searched = choose(rows, (gcv * (rows - df) ** 2)[order], df[order])
    return df[order][best], df[order][searched].max()


@pytest.mark.parametrize(
    ("gcv_by_df", "best", "last"),
    [
        ({2: 9, 10: 1, 40: 1.3, 80: 1.2, 95: 0.1, 99: 0.01}, 10, 80),  # a false minimum
        ({2: 9, 10: 1, 40: 1.3, 70: 0.9, 85: 1.5}, 10, 85),  # lower, but within its own noise
        ({2: 1, 10: 1.1, 40: 1.3, 70: 0.4, 85: 0.3, 92: 0.35}, 85, 92),  # a fast wave
        ({2: 9, 40: 5, 65: 3, 80: 2, 90: 1, 94: 0.9, 97: 0.8, 100: 0}, 100, 100),  # no noise
        ({2: 9, 20: 5, 33: 3, 100: 0}, 33, 100),  # 0 / 0 is no evidence
    ],
)
def test_gcv_goes_only_as_far_as_the_evidence(gcv_by_df, best, last):
    assert chosen_df(100, gcv_by_df) == (best, last)
