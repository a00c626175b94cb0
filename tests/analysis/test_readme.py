"""The check that the README's results have not drifted must be able to fail."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

tool = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "readme_results.py"))
PRINTED = "It wins in 8 of the 12, by 15% to 72%, with a ratio of 0.42."


@pytest.mark.parametrize(
    ("old", "new", "drifts"),
    [
        ("0.42", "0.43", False),
        ("72%", "71%", False),
        ("0.42", "0.44", True),
        ("8 of", "9 of", True),
        ("wins", "loses", True),
        ("0.42.", "0.42. Or 0.5.", True),
    ],
)
def test_only_a_last_digit_may_move(old, new, drifts):
    assert bool(tool["text_drift"](PRINTED, PRINTED.replace(old, new))) == drifts


def test_the_figure_is_held_to_its_numbers():
    drawn = pd.DataFrame({"scenario": ["a"], "method": "b", "ratio": 0.5, "low": 0.4, "high": 0.6})
    assert not tool["figure_drift"](drawn, drawn.assign(ratio=0.501))
    assert tool["figure_drift"](drawn, drawn.assign(ratio=0.52))
    assert tool["figure_drift"](drawn, drawn.assign(method="c"))
