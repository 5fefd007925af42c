"""Diagonal Gaussian mixtures on strips of blocks.

A Gaussian's log density is linear in a block's powers: its squares, its values and 1.
So all Gaussians on all blocks are a matrix product, and so are their statistics. The loops round
these products are compiled too: each is so short that threads would queue for the interpreter.

Powers are (strip, image, block, power), so the strips that a state can emit lie side by side.
"""

import numpy as np

from faceplug import Array
from faceplug.lazy import kernel

_TERMS = 2**14  # log densities at one time, so that they stay in the processor's cache
_FAINT = -40.0  # the log of a share that adds nothing; far lower ones are slow to compute with
_UNLIKELY = 1e-7  # a strip with less chance of being in a state is not counted there
_FARTHEST = 1e6  # in standard deviations; it keeps the squares finite


def factors_of(weights: Array, means: Array, variances: Array) -> tuple[Array, Array]:
    """What multiplies the squares, and what multiplies the values and 1: (..., Gaussian, power).

    The first does not depend on the means, so every client shares the world's.
    """
    slopes = means / variances
    normaliser = np.log(2 * np.pi * variances).sum(axis=-1) + np.vecdot(means, slopes)
    offsets = np.log(weights) - normaliser / 2
    linear = np.concatenate([slopes, offsets[..., None]], axis=-1, dtype=np.float32)
    return (-0.5 / variances).astype(np.float32), linear


@kernel(fastmath=True)
def powers_of(batch: Array, centre: Array, scale: Array) -> tuple[Array, Array]:
    """The squares of the standardised blocks, and their values with a 1 appended."""
    images, strips, across, length = batch.shape
    squares = np.empty((strips, images, across, length), np.float32)
    values = np.empty((strips, images, across, length + 1), np.float32)
    inverse, farthest = np.float32(1) / scale, np.float32(_FARTHEST)
    for image, strip, block in np.ndindex(images, strips, across):
        for i in range(length):
            value = (batch[image, strip, block, i] - centre[i]) * inverse[i]
            value = min(max(value, -farthest), farthest)
            squares[strip, image, block, i] = value * value
            values[strip, image, block, i] = value
        values[strip, image, block, length] = 1
    return squares, values


@kernel(fastmath=True)
def log_emissions(quadratic: Array, linear: Array, squares: Array, values: Array) -> Array:
    """Equations 9 and 11 as lattices, (model, image, state, delay), given each model's `linear`."""
    (models, states, gaussians, _), (strips, images, across, length) = linear.shape, squares.shape
    delays, most = strips - states + 1, _TERMS // (gaussians * across) + 1
    squares, values = squares.reshape(-1, length), values.reshape(-1, length + 1)
    result = np.empty((models, states, delays * images))
    for state in range(states):
        for start in range(0, delays * images, most):
            stop = min(start + most, delays * images)
            run = slice((state * images + start) * across, (state * images + stop) * across)
            shared = quadratic[state] @ squares[run].T
            for model in range(models):
                terms = linear[model, state] @ values[run].T
                peaks, totals = _exponentiate(terms, shared)
                _log_products(peaks, totals, result[model, state, start:stop])
    return result.reshape(models, states, delays, images).transpose(0, 3, 1, 2)


@kernel(fastmath=True)
def moments(
    quadratic: Array, linear: Array, squares: Array, values: Array, chances: Array
) -> Array:
    """Each Gaussian's sums of the powers that it accounts for: (state, Gaussian, power).

    `chances` holds the lattice of posteriors of each image.
    """
    (states, gaussians, length), across = quadratic.shape, squares.shape[2]
    most = _TERMS // (gaussians * across) + 1
    sums = np.zeros((states, gaussians, 2 * length + 1))
    for state in range(states):
        band = chances[:, state].T.ravel()
        likely = np.flatnonzero(band > _UNLIKELY)
        for start in range(0, len(likely), most):
            run = likely[start : start + most]
            second, first = _blocks(squares[state:], run), _blocks(values[state:], run)
            shares = linear[state] @ first.T
            _, totals = _exponentiate(shares, quadratic[state] @ second.T)
            for i in range(len(totals)):
                totals[i] = band[run[i // across]] / totals[i]
            for gaussian in range(gaussians):
                for i in range(len(totals)):
                    shares[gaussian, i] *= totals[i]
            _add(sums[state, :, :length], shares @ second)
            _add(sums[state, :, length:], shares @ first)
    return sums


@kernel()
def _blocks(powers: Array, chosen: Array) -> Array:
    """The chosen strips, numbered across all images, as (block, power)."""
    across, length = powers.shape[2:]
    strips = powers.reshape(-1, across * length)
    result = np.empty((len(chosen), across * length), np.float32)
    for place in range(len(chosen)):
        source = strips[chosen[place]]
        for i in range(len(source)):
            result[place, i] = source[i]
    return result.reshape(-1, length)


@kernel()
def _add(total: Array, part: Array) -> None:
    for row, column in np.ndindex(part.shape):
        total[row, column] += part[row, column]


@kernel(fastmath=True)
def _exponentiate(terms: Array, shared: Array) -> tuple[Array, Array]:
    """Overwrite `terms` with exp(term + shared - peak). Give each column's peak and new total."""
    gaussians, blocks = terms.shape
    peaks, totals = terms[0] + shared[0], np.zeros(blocks, np.float32)
    for gaussian in range(gaussians):
        for i in range(blocks):
            terms[gaussian, i] = term = terms[gaussian, i] + shared[gaussian, i]
            peaks[i] = max(peaks[i], term)
    for gaussian in range(gaussians):
        for i in range(blocks):
            terms[gaussian, i] = term = _exp(terms[gaussian, i] - peaks[i])
            totals[i] += term
    return peaks, totals


@kernel(fastmath=True)
def _log_products(peaks: Array, totals: Array, strips: Array) -> None:
    """Set each strip to the log of the product of exp(peak) * total over its blocks."""
    across = len(peaks) // len(strips)
    for strip in range(len(strips)):
        logarithm, end = 0.0, (strip + 1) * across
        # One logarithm serves 64 blocks: no total is above the number of Gaussians.
        for start in range(strip * across, end, 64):
            product = 1.0
            for i in range(np.uintp(start), np.uintp(min(start + 64, end))):
                logarithm += peaks[i]
                product *= totals[i]
            logarithm += np.log(product)
        strips[strip] = logarithm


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
