import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import binom

from hubknn.bound import binomial_tail_inverse, compression_bound, format_bound, format_confidence

REFERENCE = np.loadtxt(Path(__file__).parent / "reference/bound.csv", delimiter=",", skiprows=1)


def test_matches_the_60_digit_reference_row_by_row_and_at_once():
    *arguments, expected = REFERENCE.T
    np.testing.assert_allclose(compression_bound(*arguments), expected, rtol=0, atol=1e-12)
    for *row, bound in REFERENCE:
        assert compression_bound(*row) == pytest.approx(bound, rel=0, abs=1e-12)


@pytest.mark.parametrize(
    ("arguments", "published", "tolerance"),
    [
        pytest.param((100, 38, 0.05), 0.47, 5e-3, id="Langford 2005, Example 3"),
        pytest.param((20, 4, 0.05), 0.401029, 2e-6, id="NIST/SEMATECH e-Handbook"),
        pytest.param((50, 7, 0.025), 0.26739600249700846, 1e-12, id="SciPy binomtest"),
    ],
)
def test_tail_inverse_agrees_with_published_values(arguments, published, tolerance):
    assert binomial_tail_inverse(*arguments) == pytest.approx(published, rel=0, abs=tolerance)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data(), st.integers(2, 20_000), st.floats(1e-12, 1))
def test_the_summed_tail_crosses_its_share_of_delta_at_the_bound(data, n, delta):
    r = data.draw(st.integers(1, n - 1))
    m = data.draw(st.integers(1, n - r))
    e = data.draw(st.integers(0, m - 1))
    bound = compression_bound(n, r, e, delta, n_trials=m)
    share = math.log(delta) - math.log(n * math.comb(n, r))
    below, above = (
        logsumexp(binom.logpmf(np.arange(e + 1), m, p))
        for p in (bound - 1e-10, min(bound + 1e-10, 1))
    )
    assert below > share > above


def test_no_errors_has_a_closed_form():
    share = Fraction(1, 20) / (100 * math.comb(100, 10))
    assert compression_bound(100, 10, 0) == pytest.approx(1 - float(share) ** (1 / 90))
    assert binomial_tail_inverse(1e9, 0, 1e-300) == pytest.approx(
        -math.expm1(math.log(1e-300) / 1e9), rel=1e-12, abs=0
    )


def test_nothing_is_promised_without_a_correct_trial():
    assert compression_bound(100, 10, 90) == 1
    assert compression_bound(100, 100, 0) == 1
    assert compression_bound(100, 10, 0, n_trials=0) == 1
    assert binomial_tail_inverse(0, 0, 0.05) == 1


def test_the_curves_of_fig_3_rise_strictly_with_size_and_error_rate():
    sizes = np.arange(1, 100)
    curves = compression_bound(100, sizes, np.array([[0.01], [0.05], [0.1]]) * (100 - sizes))
    assert curves.shape == (3, 99)
    assert (np.diff(curves, axis=0) > 0).all()
    assert (np.diff(curves, axis=1) > 0).all()


def test_fewer_trials_loosen_the_bound():
    default = compression_bound(100, 10, 4)
    assert type(default) is float
    assert compression_bound(100, 10, 4, n_trials=90) == default
    assert compression_bound(100, 10, 4, n_trials=70) > default


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_train", value) for value in (0, -5, 99.5, np.inf, np.nan, "100", None)],
        *[("n_reference", value) for value in (-1, 101, 2.5, [5, 200], True)],
        *[("n_errors", value) for value in (-0.1, 91, np.nan)],
        *[("delta", value) for value in (0, -0.05, 1.01, np.nan)],
        *[("n_trials", value) for value in (-1, 91, 50.5)],
    ],
)
def test_an_impossible_argument_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=f"^{name} must be"):
        compression_bound(**{"n_train": 100, "n_reference": 10, "n_errors": 4, name: value})


def test_the_tail_inverse_checks_its_arguments_too():
    with pytest.raises(ValueError, match="^n_errors must be"):
        binomial_tail_inverse(10, 11, 0.05)
    with pytest.raises(ValueError, match=r"n_trials \(2,\), n_errors \(3,\)"):
        binomial_tail_inverse([10, 20], [1, 2, 3], 0.05)


@settings(derandomize=True, deadline=None)
@given(st.floats(1e-12, 1))
def test_printed_figures_err_on_the_safe_side_and_only_slightly(value):
    exact = Fraction(str(value))
    bound = Fraction(format_bound(value).removesuffix("%")) / 100
    risk = 1 - Fraction(format_confidence(value).removesuffix("%")) / 100
    assert exact <= bound <= min(1.1 * exact, exact + Fraction(1, 1000))
    assert exact <= risk <= 1.1 * exact + 1e-12


def test_printed_figures_at_the_ends():
    assert [format_bound(bound) for bound in (0, 0.1, 0.9999, 1)] == ["0%", "10%", "100%", "100%"]
    assert [format_confidence(delta) for delta in (1, 1e-300)] == ["0%", "99.9999999999%"]
