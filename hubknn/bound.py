"""Theorem 1 of the paper: the sample compression bound, and the tail inversion behind it."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betainccinv, betaln

Floats = NDArray[np.float64]

# SciPy inverts the tail down to this probability; below it, logarithms take over.
_LOG_FAR_TAIL = np.log(1e-30)
_NODES, _WEIGHTS = np.polynomial.laguerre.laggauss(24)


def compression_bound(
    n_train: ArrayLike,
    n_reference: ArrayLike,
    n_errors: ArrayLike,
    delta: ArrayLike = 0.05,
    *,
    n_trials: ArrayLike | None = None,
) -> Any:
    """Bound the true error of a classifier that is built from a subset of its training rows.

    With n training rows, r references and e errors on m other rows, this is the largest p with
    P[Binomial(m, p) <= e] >= delta / (n * C(n, r)). If the rows are i.i.d. and the classifier
    depends on the references alone, then with probability at least 1 - delta the bound holds for
    every subset at once, however the subset was found. All arguments broadcast.

    Parameters
    ----------
    n_train : int or array-like
        Number of training rows, references included.
    n_reference : int or array-like
        Number of references.
    n_errors : float or array-like
        Errors among the trials. It may be fractional, as an error rate times the trials is.
    delta : float or array-like, default=0.05
        Probability, in (0, 1], that the bound is allowed to fail.
    n_trials : int or array-like, optional
        Rows on which the errors were counted: by default all `n_train - n_reference`, and fewer
        if rows fixed in advance were spent on something else, such as fitting a scaler.

    Returns
    -------
    float or ndarray
        The bound, which is 1 when every trial is an error or there are no trials.

    Examples
    --------
    >>> round(compression_bound(100, 10, 4), 4)
    0.4383
    """
    n, r, e, delta, m = _broadcast(
        n_train=n_train,
        n_reference=n_reference,
        n_errors=n_errors,
        delta=delta,
        n_trials=0 if n_trials is None else n_trials,
    )
    _require("n_train", n, _is_count(n) & (n >= 1), "a whole number, at least 1")
    _require("n_reference", r, _is_count(r) & (r <= n), "a whole number from 0 to n_train")
    m = n - r if n_trials is None else m
    _require("n_trials", m, m <= n - r, "at most n_train - n_reference")
    _check_tail(m, e, delta)
    return _invert_tail(m, e, np.log(delta) - np.log(n) - log_n_subsets(n, r))


def binomial_tail_inverse(n_trials: ArrayLike, n_errors: ArrayLike, delta: ArrayLike) -> Any:
    """Return the largest p with P[Binomial(n_trials, p) <= n_errors] >= delta.

    This is the hold-out bound for one classifier, and the upper Clopper-Pearson limit. The
    regularised incomplete beta function extends it to fractional errors. All arguments broadcast.

    Examples
    --------
    >>> round(binomial_tail_inverse(100, 38, 0.05), 2)
    0.47
    """
    m, e, delta = _broadcast(n_trials=n_trials, n_errors=n_errors, delta=delta)
    _check_tail(m, e, delta)
    return _invert_tail(m, e, np.log(delta))


def format_bound(bound: float) -> str:
    """Write a bound as a percentage, rounded up so that the printed claim is still true.

    It has one decimal, or two significant digits below 1%.

    Examples
    --------
    >>> format_bound(0.1424), format_bound(0.07), format_bound(0.000123)
    ('14.3%', '7%', '0.013%')
    """
    percent = 100 * Decimal(str(bound))
    digits = Context(prec=3 if percent >= 10 else 2, rounding=ROUND_CEILING)
    return f"{digits.normalize(percent):f}%"


def format_confidence(delta: float) -> str:
    """Write 1 - delta as a percentage, rounded down to at most twelve digits.

    Examples
    --------
    >>> format_confidence(0.05), format_confidence(0.05 / 3), format_confidence(1e-7)
    ('95%', '98.3%', '99.99999%')
    """
    risk = Context(prec=2, rounding=ROUND_CEILING).normalize(100 * Decimal(str(delta)))
    digits = Context(prec=12, rounding=ROUND_FLOOR)
    return f"{abs(digits.subtract(100, risk)).normalize():f}%"


def log_n_subsets(n: Any, r: Any) -> Any:
    """Return ln C(n, r), the logarithm of the number of ways to choose r rows among n."""
    return -np.log1p(n) - betaln(n - r + 1, r + 1)


def _invert_tail(m: Floats, e: Floats, log_delta: Floats) -> Any:
    """Solve ln P[Binomial(m, p) <= e] = log_delta for p."""
    floored = np.exp(np.maximum(log_delta, _LOG_FAR_TAIL))
    p = np.where(e < m, betainccinv(e + 1, m - e, floored), 1.0)
    far = (log_delta < _LOG_FAR_TAIL) & (p < 1)
    if far.any():
        p[far] = _invert_far_tail(m[far], e[far], log_delta[far], start=p[far])
    return p if p.ndim else float(p)


def _invert_far_tail(m: Floats, e: Floats, log_delta: Floats, start: Floats) -> Floats:
    """Continue from `start` to where the tail is too small for a float.

    In t = -ln(1 - p), the tail is the integral from t onwards of the log-concave density
    exp(-(m - e) t) p^e / B(m - e, e + 1), so Newton's method on its logarithm cannot diverge.
    This far out the density decays almost exponentially, which suits Gauss-Laguerre quadrature.
    """
    correct = m - e
    target = log_delta + betaln(correct, e + 1)
    t = -np.log1p(-start)
    for _ in range(50):
        odds = np.exp(-t) / -np.expm1(-t)
        decay = correct - e * odds
        ahead = _NODES[:, None] / decay
        bend = e * (np.log1p(-odds * np.expm1(-ahead)) - odds * ahead)
        tail_over_density = (_WEIGHTS[:, None] * np.exp(bend)).sum(axis=0) / decay
        log_tail = -correct * t - e * np.log1p(odds) + np.log(tail_over_density)
        step = (log_tail - target) * tail_over_density
        t = t + step
        if np.all(np.abs(step) <= 1e-10 * t):
            break
    return -np.expm1(-t)


def _broadcast(**arguments: ArrayLike) -> tuple[Floats, ...]:
    arrays = {name: np.asarray(value) for name, value in arguments.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "iuf":
            raise TypeError(f"{name} must be a number or numbers, got {arguments[name]!r}.")
    try:
        return np.broadcast_arrays(*(array.astype(float) for array in arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise ValueError(f"These shapes do not broadcast: {shapes}.") from None


def _check_tail(m: Floats, e: Floats, delta: Floats) -> None:
    _require("n_trials", m, _is_count(m), "a whole number, at least 0")
    _require("n_errors", e, (e >= 0) & (e <= m), "between 0 and the number of trials")
    _require("delta", delta, (delta > 0) & (delta <= 1), "above 0 and at most 1")


def _is_count(values: Floats) -> NDArray[np.bool_]:
    return np.isfinite(values) & (values >= 0) & (values == np.floor(values))


def _require(name: str, values: Floats, valid: NDArray[np.bool_], rule: str) -> None:
    if not valid.all():
        raise ValueError(f"{name} must be {rule}, got {values[~valid][0]:.15g}.")
