"""Diagonal Gaussian mixtures on strips of blocks.

A Gaussian's log density is linear in a block's powers: its squares, its values and 1.
So all Gaussians on all blocks are one matrix product, and so are their statistics.
"""

import numpy as np

from faceplug import Array
from faceplug.lazy import kernel
from faceplug.parallel import pieces

_TERMS = 2**16  # log densities at one time, so that they stay in the processor's cache
_FAINT = -40.0  # the log of a share that adds nothing; far lower ones are slow to compute with
_FARTHEST = 1e6  # in standard deviations; it keeps the squares finite


def powers_of(batch: Array, centre: Array, scale: Array) -> Array:
    """The standardised blocks' squares, values and 1, as (power, strip, image, block)."""
    count, strips, across, length = batch.shape
    powers = np.empty((2 * length + 1, strips, count, across), np.float32)
    values = powers[length:-1]
    values[:] = batch.transpose(3, 1, 0, 2)
    values -= centre[:, None, None, None]
    values /= scale[:, None, None, None]
    np.square(values.clip(-_FARTHEST, _FARTHEST, out=values), out=powers[:length])
    powers[-1] = 1
    return powers


def factors_of(weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    """What multiplies the squares, and what multiplies the values and 1: (..., Gaussian, power).

    The first does not depend on the means, so every client shares the world's.
    """
    slopes = means / variances
    offsets = (
        np.log(weights) - (np.log(2 * np.pi * variances).sum(-1) + np.vecdot(means, slopes)) / 2
    )
    linear = np.concatenate([slopes, offsets[..., None]], axis=-1, dtype=np.float32)
    return (-0.5 / variances).astype(np.float32), linear


def log_emissions(quadratic: Array, linear: Array, strips: Array) -> Array:
    """Equations 9 and 11 in one state, as (model, strip).

    `linear` is (model, Gaussian, power), and `strips` is (power, strip, block).
    """
    (models, gaussians, _), (_, count, across) = linear.shape, strips.shape
    length = quadratic.shape[1]
    result = np.empty((models, count))
    for run in pieces(count, min(_TERMS // gaussians, 1024) // across + 1):
        powers = strips[:, run].reshape(len(strips), -1)
        shared = quadratic @ powers[:length]
        for group in pieces(models, 2 * _TERMS // shared.size + 1):
            own = linear[group].reshape(-1, length + 1) @ powers[length:]
            result[group, run] = _mix(shared, own.reshape(-1, *shared.shape), across)
    return result


def moments(quadratic: Array, linear: Array, strips: Array, chances: Array) -> Array:
    """Each Gaussian's sums of the powers that it accounts for, with strips weighed by `chances`."""
    factors, across = np.hstack([quadratic, linear]), strips.shape[2]
    sums = np.zeros(factors.shape)
    likely = np.flatnonzero(chances > 1e-7)
    for run in pieces(len(likely), min(_TERMS // len(factors), 4096) // across + 1):
        powers = strips.take(likely[run], axis=1).reshape(len(strips), -1)
        shares = factors @ powers
        _share(shares, chances[likely[run]].astype(np.float32).repeat(across))
        sums += shares @ powers.T
    return sums


@kernel(fastmath=True)
def _mix(shared: Array, own: Array, across: int) -> Array:
    """The log of each strip's product, over its blocks, of the sum of exp(shared + own)."""
    models, gaussians, blocks = own.shape
    result = np.empty((models, blocks // across))
    peaks, totals = np.empty(blocks, np.float32), np.empty(blocks, np.float32)
    for model in range(models):
        terms = own[model]
        for gaussian in range(gaussians):
            for i in range(blocks):
                terms[gaussian, i] += shared[gaussian, i]
        _exponentiate(terms, peaks, totals)
        for strip in range(blocks // across):
            logarithm, end = 0.0, (strip + 1) * across
            # One logarithm serves 64 blocks: no total is above the number of Gaussians.
            for start in range(strip * across, end, 64):
                product = 1.0
                for i in range(np.uintp(start), np.uintp(min(start + 64, end))):
                    logarithm += peaks[i]
                    product *= totals[i]
                logarithm += np.log(product)
            result[model, strip] = logarithm
    return result


@kernel(fastmath=True)
def _share(terms: Array, amounts: Array) -> None:
    """Turn log densities, (Gaussian, block), into each Gaussian's share of the block's amount."""
    peaks, totals = np.empty_like(amounts), np.empty_like(amounts)
    _exponentiate(terms, peaks, totals)
    for i in range(len(amounts)):
        totals[i] = amounts[i] / totals[i]
    for gaussian in range(len(terms)):
        for i in range(len(amounts)):
            terms[gaussian, i] *= totals[i]


@kernel(fastmath=True)
def _exponentiate(terms: Array, peaks: Array, totals: Array) -> None:
    """Replace the terms by exp(term - its column's peak), and find each column's total."""
    gaussians, blocks = terms.shape
    for i in range(blocks):
        peaks[i], totals[i] = terms[0, i], 0
    for gaussian in range(1, gaussians):
        for i in range(blocks):
            peaks[i] = max(peaks[i], terms[gaussian, i])
    for gaussian in range(gaussians):
        for i in range(blocks):
            terms[gaussian, i] = value = _exp(terms[gaussian, i] - peaks[i])
            totals[i] += value


@kernel(fastmath=True)
def _exp(x: np.float32) -> np.float32:
    """exp(x) for x <= 0, in single precision. Unlike the C library's, it vectorises."""
    real = np.float32
    twos = max(x, real(_FAINT)) * real(1 / np.log(2))
    whole = np.rint(twos)
    rest = (twos - whole) * real(np.log(2))
    series = real(1 / 24) + rest * (real(1 / 120) + rest * real(1 / 720))
    series = real(1) + rest * (
        real(1) + rest * (real(1 / 2) + rest * (real(1 / 6) + rest * series))
    )
    power: np.float32 = np.int32((np.int32(whole) + 127) << 23).view(np.float32)  # 2 ** whole
    return real(series * power)
