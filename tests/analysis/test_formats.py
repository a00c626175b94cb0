"""Digits, and text that must stay text."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smoothbench.reporting import Bold, Row, Table
from smoothbench.reporting.digits import (
    EMPTY,
    MINUS,
    TIMES,
    estimate,
    even_parts,
    interval,
    p_value,
    share,
)
from smoothbench.reporting.labels import in_a_sentence
from smoothbench.reporting.tables import grouped, to_csv, to_markdown
from smoothbench.reporting.text import html, latex, literal, markdown, with_math

quick = settings(derandomize=True, max_examples=100, deadline=None)


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [
        (3.14159, 0.052, "3.14 (0.05)"),
        (3.14159, 0.0123, "3.142 (0.012)"),
        (1234.5, 47.2, "1230 (50)"),
        (-0.004, 0.3, "0.0 (0.3)"),
        (-2.5, 0.4, f"{MINUS}2.5 (0.4)"),
        (6, 1e-16, "6 (0)"),
        (0, 0, "0 (0)"),
        (2.5e9, 4e7, f"2.50 (0.04) {TIMES} 10⁹"),
        (2.5e-9, 4e-11, f"2.50 (0.04) {TIMES} 10⁻⁹"),
        (0.123456, np.nan, "0.123"),
        (np.inf, np.nan, "∞"),
        (np.nan, np.nan, EMPTY),
    ],
)
def test_digits_follow_the_standard_error(value, se, text):
    assert estimate(value, se) == text


@quick
@given(st.floats(1e-3, 1e5), st.floats(1e-4, 1))
def test_rounding_moves_a_value_by_a_small_part_of_its_error(value, share):
    printed, se = map(float, re.findall(r"[\d.]+", estimate(value, share * value)))
    assert abs(printed - value) <= 0.17 * share * value
    assert se == pytest.approx(share * value, rel=0.17)


def test_intervals_and_p_values():
    assert interval(0.4123, 0.3312, 0.5133, 0.045) == "0.41 [0.33, 0.51]"
    assert interval(1.0003, 1.00001, 1.0006, 0.00015) == "1.000"
    assert interval(0.7608, 0.7571, 0.7644, 0.0019) == "0.761 [0.757, 0.764]"
    assert [p_value(p) for p in (0.0004, 0.0499, 0.05, 1)] == ["<0.001", "0.049", "0.050", "1.000"]


@quick
@given(st.integers(1, 200), st.integers(1, 20))
def test_pages_are_even_and_lose_nothing(count, most):
    parts = [range(count)[part] for part in even_parts(count, most)]
    assert [i for part in parts for i in part] == list(range(count))
    assert max(map(len, parts)) <= min(most, min(map(len, parts)) + 1)


def test_shares_read_as_english():
    found = [share(*counts, "case") for counts in [(8, 12), (12, 12), (0, 3), (2, 2), (1, 1)]]
    assert found == [
        "8 of the 12 cases", "all 12 cases", "none of the three cases", "both cases", "the one case"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("label", "phrase"),
    [
        ("Adaptive P-spline", "the adaptive P-spline"),
        ("Kalman filter", "the Kalman filter"),
        ("Local polynomial, degree 2", "the local polynomial (degree 2)"),
        ("Trend filter with tuned degree", "the trend filter with tuned degree"),
        ("Wavelet shrinkage", "wavelet shrinkage"),
        ("Wahba's spline", "Wahba's spline"),
        ("LOESS", "LOESS"),
    ],
)
def test_a_label_reads_as_part_of_a_sentence(label, phrase):
    assert in_a_sentence(label) == phrase


def test_latex_commands_in_a_label_are_not_run():
    assert latex(r"\input{a} 5% a_b") == r"${\backslash}$input${\{}$a${\}}$ 5{\%} a{\_}b"
    assert latex("λ at n = 5, x-ray") == r"{\ensuremath{\lambda}} at $n$ = 5, x-ray"


def test_mathematics_is_set_only_on_request():
    label = r"$\ell_1$ & co"
    asked = with_math(label)
    assert (latex(asked), markdown(asked), literal(asked)) == (
        r"$\ell_1$ {\&} co", r"$\ell_1$ \& co", label
    )  # fmt: skip
    assert "<msub>" in html(asked) and html(asked).endswith(" &amp; co")
    assert "ell_1$" not in latex(label) + markdown(label) + literal(label)
    assert html(label) == r"$\ell_1$ &amp; co"


def test_markdown_keeps_labels_inside_their_cells():
    rows = [Row(["a|b\nc"], [Bold("1.0"), "<0.001"])]
    lines = to_markdown(Table(["s"], ["<b>", "[x](y)"], rows, pd.DataFrame())).splitlines()
    assert lines[0] == r"| s | \<b> | [x\](y) |"
    assert lines[2] == r"| a\|b c | **1.0** | <0.001 |"


def test_csv_holds_no_formulas_and_keeps_all_digits():
    frame = pd.DataFrame({"=a": ["=1+1", "-2.5", "@x", None], "b": [-1 / 3, 2, 3, 4]})
    back = pd.read_csv(io.StringIO(to_csv(frame)))
    assert back["'=a"].tolist()[:3] == ["'=1+1", "-2.5", "'@x"]
    np.testing.assert_allclose(back["b"], frame["b"], rtol=1e-15)


def test_a_stub_is_left_blank_only_under_its_own_kind():
    rows = [Row(stub, []) for stub in (["5", "3"], ["5", "7"], ["9", "7"], ["9", "7"])]
    assert [row.stub for row in grouped(rows)[0][1]] == [
        ["5", "3"],
        ["", "7"],
        ["9", "7"],
        ["", "7"],
    ]
