"""Regressions on rows that each stand for `weights` people, and what their terms can show."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit, log_expit, stdtr, stdtrit

from fairness.audit.results import Interval, figure, interval
from fairness.core.arrays import Bools, Floats, Ints
from fairness.data.groups import MIN_REFERENCE_ROWS

_BLOCK_ROWS = 20_000
_NEWTON_STEPS = 25
# A term with less than this share of its variation to itself repeats the terms before it.
_OWN_SHARE = 1e-9
_RIDGE = 1e-12


@dataclass(frozen=True)
class Estimate:
    """A figure and its standard error. `rows` are those of the smaller of the groups behind it."""

    value: float
    error: float
    rows: float = np.inf

    def interval(self, confidence: float) -> Interval | None:
        margin = -stdtrit(self._freedom, (1 - confidence) / 2) * self._error
        return interval(self.value - margin, self.value + margin)

    @property
    def p_value(self) -> float | None:
        return figure(2 * stdtr(self._freedom, -abs(self.value) / self._error))

    @property
    def _error(self) -> float:
        """In a perfect fit, rounding error must not pass for a difference."""
        return max(self.error, 1e-9)

    @property
    def _freedom(self) -> float:
        """A handful of rows know their own spread too poorly for the normal curve."""
        return self.rows - 1 if self.rows < MIN_REFERENCE_ROWS else np.inf


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    covariance: Floats

    def estimate(self, value: float, gradient: Floats, rows: float = np.inf) -> Estimate:
        """A function of the coefficients, with its error by the delta method."""
        return Estimate(value, max(float(gradient @ self.covariance @ gradient), 0) ** 0.5, rows)

    def term(self, place: int, rows: float = np.inf) -> Estimate:
        gradient = np.eye(len(self.coefficients))[place]
        return self.estimate(float(self.coefficients[place]), gradient, rows)


@dataclass(frozen=True)
class LogisticFit(Fit):
    """`certain` marks the rows whose decisions the terms predict without fail.

    The other rows settle the fit as if those were absent, unless it is `separated`.
    """

    certain: Bools
    separated: bool


def gram(x: Floats, weights: Floats) -> Floats:
    total = np.zeros((x.shape[1], x.shape[1]))
    for rows in _blocks(len(x)):
        total += (x[rows].T * weights[rows]) @ x[rows]
    return total


def independent(products: Floats) -> list[int]:
    """Of the terms with this `gram`, those that the ones before them do not add up to."""
    rest, kept = _unit_diagonal(products), []
    for term in range(len(rest)):
        if rest[term, term] > _OWN_SHARE:
            kept.append(term)
            rest = rest - np.outer(rest[term], rest[term]) / rest[term, term]
    return kept


def inflation(products: Floats, terms: Sequence[int]) -> Floats:
    """How many times each of `terms` has its variance grow, by being fitted with the others."""
    among = _unit_diagonal(products)[np.ix_(terms, terms)]
    values, vectors = np.linalg.eigh(among)
    return np.asarray(vectors**2 @ (1 / np.maximum(values, _RIDGE)))


def least_squares(x: Floats, y: Floats, weights: Floats) -> Fit:
    """With HC3 errors. statsmodels has none for rows that stand for several people."""
    bread = np.linalg.inv(gram(x, weights))
    coefficients = bread @ ((weights * y) @ x)
    left = 1 - np.concatenate([((x[r] @ bread) * x[r]).sum(axis=1) for r in _blocks(len(x))])
    # A row with a term to itself is fitted exactly, and says nothing of the other terms.
    scaled = np.divide(y - x @ coefficients, left, out=np.zeros(len(y)), where=left > 1e-8)
    return Fit(coefficients, bread @ gram(x, weights * scaled**2) @ bread)


def logistic(x: Floats, y: Floats, weights: Floats) -> LogisticFit:
    start = None
    if (stride := len(x) // _BLOCK_ROWS) > 2:
        # From a sample's answer, all the rows need half as many steps.
        part = logistic(x[::stride], y[::stride], weights[::stride])
        settled = not part.separated and np.diag(part.covariance).max() < 1
        start = part.coefficients if settled else None
    fit = _assess(x, y, weights, _newton(x, y, weights, start))
    return _assess(x, y, weights, _carefully(x, y, weights)) if fit.separated else fit


def own_slopes(
    fit: Fit, x: Floats, y: Floats, weights: Floats, terms: int, parts: Sequence[Ints]
) -> Iterator[float]:
    """For each part of the rows, the p of a robust score test that the first `terms` suit it."""
    if not parts:
        return
    fitted, slopes = x @ fit.coefficients, weights
    if isinstance(fit, LogisticFit):
        fitted = expit(fitted)
        slopes = weights * fitted * (1 - fitted)
    # In a perfect fit, what is left is rounding error.
    left = np.where(np.abs(y - fitted) > 1e-6, y - fitted, 0)
    squares = weights * left**2
    bread, meat = np.linalg.pinv(gram(x, slopes), 1e-10, hermitian=True), gram(x, squares)
    for rows in parts:
        own = x[rows]
        shared, own_meat = gram(own, slopes[rows])[:terms] @ bread, gram(own, squares[rows])
        cross = shared @ own_meat[:, :terms]
        spread = own_meat[:terms, :terms] - cross - cross.T + shared @ meat @ shared.T
        values, vectors = np.linalg.eigh(spread)
        told = values > 1e-6 * own_meat[0, 0] + _RIDGE
        scores = ((weights * left)[rows] @ own)[:terms] @ vectors[:, told]
        yield float(chdtrc(told.sum(), scores**2 @ (1 / values[told]))) if told.any() else 1.0


def _newton(x: Floats, y: Floats, weights: Floats, start: Floats | None) -> Floats:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    class FullRank(GLM):  # type: ignore[misc]
        """The terms are known to be independent, and checking that takes as long as the fit."""

        def initialize(self) -> None:
            self.df_model, self.wnobs = x.shape[1] - 1, weights.sum()
            self.df_resid = self.wnobs - x.shape[1]

        def hessian(self, params: Floats, *_: object, **__: object) -> Floats:
            return -_information(x, weights, params) - _RIDGE * len(x) * np.eye(x.shape[1])

    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # of separation, which `_assess` finds
        model = FullRank(y, x, Binomial(), freq_weights=weights, hasconst=True)
        # The base class's fit, without the statistics that GLM's own adds.
        found = super(GLM, model).fit(
            np.zeros(x.shape[1]) if start is None else start,
            method="newton",
            maxiter=_NEWTON_STEPS,
            tol=1e-6,
            disp=False,
            skip_hessian=True,
        )
    return np.asarray(np.nan_to_num(found.params))


def _carefully(x: Floats, y: Floats, weights: Floats) -> Floats:
    """Newton's full steps can overshoot near separation. These never lower the likelihood."""
    from scipy.optimize import minimize

    shares, signs = weights / weights.sum(), 2 * y - 1
    found = minimize(
        lambda at: -shares @ log_expit(signs * (x @ at)),
        np.zeros(x.shape[1]),
        method="trust-exact",
        jac=lambda at: (shares * (expit(x @ at) - y)) @ x,
        hess=lambda at: _information(x, shares, at),
        options={"gtol": 1e-11, "maxiter": 4 * _NEWTON_STEPS, "max_trust_radius": 1e9},
    )
    return np.asarray(found.x)


def _information(x: Floats, weights: Floats, coefficients: Floats) -> Floats:
    chance = expit(x @ coefficients)
    return gram(x, weights * chance * (1 - chance))


def _assess(x: Floats, y: Floats, weights: Floats, coefficients: Floats) -> LogisticFit:
    """One more step moves only the rows whose odds are on their way to infinity."""
    chance = expit(x @ coefficients)
    information = _information(x, weights, coefficients)
    scale = np.sqrt(np.diag(information)).clip(1e-100)
    values, vectors = np.linalg.eigh(_unit_diagonal(information))
    covariance = (vectors / np.maximum(values, 1e-15)) @ vectors.T / np.outer(scale, scale)
    counted, sure = weights > 0, np.abs(y - chance) < 1e-4
    moving = counted & (np.abs(x @ (covariance @ ((weights * (y - chance)) @ x))) > 1e-3)
    separated = bool((moving & ~sure).any() or sure[counted].all())
    return LogisticFit(coefficients, covariance, moving & sure, separated)


def _unit_diagonal(products: Floats) -> Floats:
    scale = np.sqrt(np.diag(products)).clip(1e-100)
    return np.asarray(products / np.outer(scale, scale))


def _blocks(rows: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, rows, _BLOCK_ROWS))
