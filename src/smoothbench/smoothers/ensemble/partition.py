"""The posterior mean of a piecewise polynomial whose breaks and degrees are all unknown.

A product partition model (Barry and Hartigan 1992), solved by the forward-backward recursions of
Fearnhead (2006). A piece of L points and degree d has prior weight weights[d] sqrt(L) /
(L + short), times the relative gap before it. In the orthogonal polynomials of its own points,
component j <= d is normal with a root mean square of about amplitude / 2^j. The noise is known:
autoregressive within a piece, and independent between pieces.

Only a few candidate starts for the current piece are kept, one to a SIMD lane, so the cost is O(n).
"""

import math
from typing import NamedTuple

import numpy as np

from smoothbench.fit import Floats
from smoothbench.smoothers.ensemble.series import Series
from smoothbench.smoothers.kernels.compiling import inline, kernel
from smoothbench.smoothers.kernels.givens import EMPTY, absorb
from smoothbench.smoothers.kernels.lanes import (
    Lanes,
    Scratch,
    exp,
    load,
    maximum,
    scratch,
    sqrt,
    store,
    total,
    zeros,
)

TERMS = 6  # degrees 0 to 5
_SLOTS, _PILOT_SLOTS = 32, 16
_WIDTH = 16
_ONE_BLOCK = 1100  # up to this many points, all states are kept, and none is computed twice

# A state of the forward pass has a column for each slot, and a row for each of these fields.
_TRIANGLE = 0  # the piece's data, as in `givens`, in powers of x - origin
_RSS = TERMS * (TERMS + 1)
_ORIGIN, _BIRTH, _LOG_PAST, _SHARE = _RSS + 1, _RSS + 2, _RSS + 3, _RSS + 4
_BY_DEGREE = _RSS + 5  # the chance of this start and degree, if the piece ends here
_SHRINK = _BY_DEGREE + TERMS
_FIELDS = _SHRINK + TERMS

# The backward pass mixes, for each start, the pieces that end later: their probability, and
# the mean and the summed variance of the fit as polynomials in x - origin.
_MASS, _MEAN, _SPREAD = 0, 1, 1 + TERMS
_MIXTURE_FIELDS = 3 * TERMS


class Posterior(NamedTuple):
    mean: Floats
    variance: Floats
    pieces: Floats  # the expected number of each degree
    evidence: float  # the log marginal likelihood, without its factors of 2 pi


def pilot_posterior(series: Series) -> Posterior:
    """With all degrees equally likely."""
    return partition_posterior(
        series, np.full(TERMS, len(series.y) ** -0.5 / TERMS), slots=_PILOT_SLOTS
    )


def partition_posterior(
    series: Series, weights: Floats, short: float = 0.0, slots: int = _SLOTS
) -> Posterior:
    centre, amplitude = series.centre, series.amplitude
    # A monic Legendre polynomial on [0, 1] has mean square 1 / (C(2j, j)^2 (2j + 1)).
    scales = np.array(
        [(amplitude * math.comb(2 * j, j) / 2**j) ** 2 * (2 * j + 1) for j in range(TERMS)]
    )
    mean, variance = np.empty((2, len(series.y)))
    counts, mixture = np.zeros((TERMS, slots)), np.zeros((_MIXTURE_FIELDS, slots))
    data = series.x, series.y - centre, series.precisions, series.carry, series.gain
    openings = np.log(series.relative_gaps / np.sqrt(series.gain))
    evidence = _smooth(*data, openings, scales, weights, short, mixture, mean, variance, counts)
    evidence += float(np.log(series.innovation_precisions).sum()) / 2
    return Posterior(centre + mean, variance, counts.sum(axis=1), evidence)


@kernel
def _smooth(
    x: Floats,
    y: Floats,
    w: Floats,
    carry: Floats,
    gain: Floats,
    openings: Floats,
    scales: Floats,
    prior: Floats,
    short: float,
    mixture: Floats,
    mean: Floats,
    variance: Floats,
    counts: Floats,
) -> float:
    """Runs forward keeping a state per block, then replays the blocks in reverse to go back."""
    n = len(y)
    block = n if n <= _ONE_BLOCK else int(n**0.5) // 2
    blocks = (n + block - 1) // block
    kept = mixture.shape[1]
    tape, saved = np.empty((block + 1, _FIELDS, kept)), np.empty((blocks, _FIELDS, kept))
    slots, log_past = np.empty(n, np.int64), np.empty(n + 1)
    work = np.empty((TERMS, kept))
    log_past[0] = 0.0
    for slot in range(kept):
        _open(saved[0], slot, x[0], -1e18, -1e300)
    ending = 1.0  # the probability that a piece ends at the current point
    for turn in range(2 * blocks - 1):
        number = min(turn, 2 * blocks - 2 - turn)
        first, last = number * block, min(number * block + block, n)
        _copy(saved[number], tape[0])
        for i in range(first, last):
            before, state = tape[i - first], tape[i - first + 1]
            slots[i] = _make_room(before, state, i)
            _open(state, slots[i], x[i], i, log_past[i] + openings[i])
            log_past[i + 1] = _observe(
                state, x, y, w[i], carry[i], gain[i], i, scales, prior, short, work
            )
        if turn < blocks - 1:
            _copy(tape[block], saved[number + 1])
            continue
        for i in range(last - 1, first - 1, -1):
            state = tape[i - first + 1]
            _mix_in(mixture, state, ending, counts)
            mean[i], variance[i] = _moments(mixture, state, x[i], work)
            ending = mixture[_MASS, slots[i]]
            for field in range(_MIXTURE_FIELDS):
                mixture[field, slots[i]] = 0.0
    return float(log_past[n])


@inline
def _get(rows: Floats, field: int, slot: int) -> Lanes:
    return load(rows, field * rows.shape[1] + slot, zeros(_WIDTH))


@inline
def _put(rows: Floats, field: int, slot: int, value: Lanes) -> None:
    store(rows, field * rows.shape[1] + slot, value)


@inline
def _copy(source: Floats, target: Floats) -> None:
    for field in range(_SHARE + 1):
        for slot in range(0, source.shape[1], _WIDTH):
            _put(target, field, slot, _get(source, field, slot))


@inline
def _open(state: Floats, slot: int, origin: float, birth: float, log_past: float) -> None:
    for field in range(_SHARE + 1):
        state[field, slot] = 0.0
    for j in range(TERMS):
        state[j * (TERMS + 2), slot] = EMPTY
    state[_ORIGIN, slot], state[_BIRTH, slot], state[_LOG_PAST, slot] = origin, birth, log_past


@inline
def _make_room(before: Floats, state: Floats, i: int) -> int:
    """Give up the start that is least likely for its age. The nearest other takes its chance."""
    _copy(before, state)
    loser, least = 0, np.inf
    for slot in range(state.shape[1]):
        worth = state[_SHARE, slot] / (i - state[_BIRTH, slot])
        if worth < least:
            loser, least = slot, worth
    heir, nearest = 0, np.inf
    for slot in range(state.shape[1]):
        distance = abs(state[_BIRTH, slot] - state[_BIRTH, loser] + 0.25)
        if distance < nearest and slot != loser:
            heir, nearest = slot, distance
    if i >= state.shape[1]:
        state[_LOG_PAST, heir] += math.log1p(state[_SHARE, loser] / state[_SHARE, heir])
        return loser
    return i


@inline
def _observe(
    state: Floats,
    x: Floats,
    y: Floats,
    w: float,
    carry: float,
    gain: float,
    i: int,
    scales: Floats,
    prior: Floats,
    short: float,
    logs: Floats,
) -> float:
    """Add a point to every candidate piece. Returns log p(y so far, a piece ends here)."""
    m, zero, before = TERMS, zeros(_WIDTH), max(i - 1, 0)
    t, row, highest = scratch(zero), scratch(zero), zero - np.inf
    for slot in range(0, state.shape[1], _WIDTH):
        length = i + 1.0 - _get(state, _BIRTH, slot)
        linked = zero - maximum(1.0 - length, -1.0)  # 0 for the piece that starts here, else 1
        offset, earlier = x[i] - _get(state, _ORIGIN, slot), x[before] - _get(state, _ORIGIN, slot)
        power, carried = zero + 1.0, linked * carry
        row[m] = y[i] - carried * y[before]
        for j in range(m):
            row[j] = power - carried
            power, carried = power * offset, carried * earlier
        for j in range(m):
            for k in range(m + 1):
                if k >= j:
                    t[j * (m + 1) + k] = _get(state, j * (m + 1) + k, slot)
        misfit = _get(state, _RSS, slot) + absorb(t, m, row, w + linked * (w * (gain - 1.0)), 0)
        _put(state, _RSS, slot, misfit)
        for j in range(m):
            for k in range(m + 1):
                if k >= j:
                    _put(state, j * (m + 1) + k, slot, t[j * (m + 1) + k])

        span = maximum(offset, 1e-9) * length / maximum(length - 1.0, 1.0)
        per_power, unit, occam = (
            1.0 / (span * span),
            zero + 1.0,
            length / ((length + short) * (length + short)),
        )
        for j in range(m):
            signal = scales[j] * unit * t[j * (m + 2)]
            unexplained = 1.0 / (1.0 + signal)
            score = t[j * (m + 2)] * t[j * (m + 1) + m] * t[j * (m + 1) + m]
            misfit += score * unexplained
            row[j] = score * signal * unexplained
            unit, occam = unit * per_power, occam * unexplained
            _put(state, _SHRINK + j, slot, signal * unexplained)
            _put(state, _BY_DEGREE + j, slot, prior[j] * sqrt(occam))
        log = _get(state, _LOG_PAST, slot) - 0.5 * misfit
        highest = maximum(highest, log)
        for down in range(m):
            _put(logs, m - 1 - down, slot, log)
            log -= 0.5 * row[m - 1 - down]

    _put(state, _SHARE, 0, highest)
    reference, everything = -np.inf, zero
    for slot in range(_WIDTH):
        reference = max(reference, state[_SHARE, slot])
    for slot in range(0, state.shape[1], _WIDTH):
        share = zero
        for j in range(m):
            chance = _get(state, _BY_DEGREE + j, slot) * exp(_get(logs, j, slot) - reference)
            _put(state, _BY_DEGREE + j, slot, chance)
            share += chance
        _put(state, _SHARE, slot, share)
        everything += share
    return float(reference + math.log(total(everything)))


@inline
def _mix_in(mixture: Floats, state: Floats, ending: float, counts: Floats) -> None:
    """Add the pieces that end here to their starts' mixtures, by Welford's update."""
    m, zero = TERMS, zeros(_WIDTH)
    mean, spread, fit, basis, gap = (
        scratch(zero),
        scratch(zero),
        scratch(zero),
        scratch(zero),
        scratch(zero),
    )
    shares = zero
    for slot in range(0, state.shape[1], _WIDTH):
        shares += _get(state, _SHARE, slot)
    scale = ending / total(shares)
    for slot in range(0, state.shape[1], _WIDTH):
        later = _get(state, _SHARE, slot) * scale
        if total(later) < 1e-12:
            continue
        mass = _get(mixture, _MASS, slot) + 1e-100
        for j in range(m):
            mean[j], fit[j] = _get(mixture, _MEAN + j, slot), zero
        for j in range(2 * m - 1):
            spread[j] = _get(mixture, _SPREAD + j, slot)
        for d in range(m):
            # Orthogonal polynomial d is column d of the triangle's inverse.
            for down in range(m):
                j = m - 1 - down
                basis[j] = zero + (1.0 if j == d else 0.0)
                for k in range(m):
                    if j < k <= d:
                        basis[j] -= _get(state, j * (m + 1) + k, slot) * basis[k]
            shrink, chance = (
                _get(state, _SHRINK + d, slot),
                _get(state, _BY_DEGREE + d, slot) * scale,
            )
            _add_square(spread, basis, later * shrink / _get(state, d * (m + 2), slot))
            estimate = _get(state, d * (m + 1) + m, slot)
            _put(counts, d, slot, _get(counts, d, slot) + chance)
            later = maximum(later - chance, 0.0)
            pull = chance / (mass + chance)
            for j in range(m):
                fit[j] += shrink * estimate * basis[j]
                gap[j] = fit[j] - mean[j]
                mean[j] += pull * gap[j]
            _add_square(spread, gap, mass * pull)
            mass += chance
        _put(mixture, _MASS, slot, mass)
        for j in range(m):
            _put(mixture, _MEAN + j, slot, mean[j])
        for j in range(2 * m - 1):
            _put(mixture, _SPREAD + j, slot, spread[j])


@inline
def _add_square(target: Scratch, polynomial: Scratch, weight: Lanes) -> None:
    for j in range(TERMS):
        weighted = weight * polynomial[j]
        for k in range(TERMS):
            target[j + k] += weighted * polynomial[k]


@inline
def _moments(mixture: Floats, state: Floats, x: float, values: Floats) -> tuple[float, float]:
    zero = zeros(_WIDTH)
    mass, first, second = zero, zero, zero
    for slot in range(0, state.shape[1], _WIDTH):
        offset, value, spread = x - _get(state, _ORIGIN, slot), zero, zero
        for down in range(TERMS):
            value = value * offset + _get(mixture, _MEAN + TERMS - 1 - down, slot)
        for down in range(2 * TERMS - 1):
            spread = spread * offset + _get(mixture, _SPREAD + 2 * TERMS - 2 - down, slot)
        _put(values, 0, slot, value)
        mass += _get(mixture, _MASS, slot)
        first += _get(mixture, _MASS, slot) * value
        second += maximum(spread, 0.0)
    mean = total(first) / total(mass)
    for slot in range(0, state.shape[1], _WIDTH):
        gap = _get(values, 0, slot) - mean
        second += _get(mixture, _MASS, slot) * gap * gap
    return mean, total(second) / total(mass)
