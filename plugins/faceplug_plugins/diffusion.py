"""One implicit step of diffusion on the pixel grid, by conjugate gradients.

On a chessboard, a pixel's neighbours all have the other colour. So the black pixels can be
eliminated, which halves both the unknowns and the iterations, and leaves only long plain loops.
"""

import numpy as np

from faceplug import Array
from faceplug.lazy import kernel

_REORDER = {"reassoc", "contract"}  # lets sums run in vector lanes


def diffuse(images: Array, across: Array, down: Array, tolerance: float) -> Array:
    """Solve x + the sum over neighbours of tie * (x - neighbour) = image, for positive images.

    `across` ties each pixel to the next in its row, and `down` to the next in its column.
    The inverse matrix has no negative entry. So once every residual is within `tolerance` of
    its pixel, relatively, every value is as close to the exact solution.
    """
    count, height, width = images.shape
    # With an odd stride, colours alternate along the flat array. Loose pixels pad it all round.
    stride, rows = width | 1, height + 4 + height % 2
    grids = np.zeros((3, count, rows, stride), images.dtype)
    for grid, values in zip(grids, (images, across, down), strict=True):
        grid[:, 2 : 2 + values.shape[1], : values.shape[2]] = values
    _solve_each(grids.reshape(3, count, -1), stride, tolerance)
    return grids[0, :, 2 : 2 + height, :width]


@kernel()
def _solve_each(grids: Array, stride: int, tolerance: float) -> None:
    for image in range(grids.shape[1]):
        _solve(grids[0, image], grids[1, image], grids[2, image], stride, tolerance)


@kernel(fastmath=_REORDER)
def _solve(levels: Array, right: Array, below: Array, stride: int, tolerance: float) -> None:
    """Overwrite one padded, flat image with its solution."""
    size, real = len(levels), levels.dtype.type
    # The unknown is the change to the image, scaled so that the matrix has ones on its diagonal.
    scale, wanted = np.ones(size, levels.dtype), np.zeros(size, levels.dtype)
    for ties, step in ((right, 1), (below, stride)):
        _tie(scale[step:], wanted[step:], ties, levels[step:], levels, size - step)
        _tie(scale, wanted, ties, levels, levels[step:], size - step)
    for i in range(size):
        scale[i] = real(1) / np.sqrt(scale[i])

    links, known = np.zeros((2, 2, size // 2), levels.dtype), np.zeros((2, size // 2), levels.dtype)
    limit = np.empty(size // 2, levels.dtype)
    beside, under = scale[1:], scale[stride:]
    for colour in range(2):
        for i in range((size - stride) // 2):
            at = np.uintp(2 * i + colour)
            links[colour, 0, i] = right[at] * scale[at] * beside[at]
            links[colour, 1, i] = below[at] * scale[at] * under[at]
            known[colour, i] = wanted[at] * scale[at]
    for i in range(size // 2):
        limit[i] = real(tolerance) * levels[2 * i] * scale[2 * i]

    change = _conjugate_gradients(links, known, limit, stride // 2)
    for i in range(size // 2):
        levels[2 * i] += change[0, i] * scale[2 * i]
        levels[2 * i + 1] += change[1, i] * scale[2 * i + 1]


@kernel(fastmath=_REORDER)
def _tie(diagonal: Array, pull: Array, ties: Array, own: Array, other: Array, count: int) -> None:
    for i in range(count):
        diagonal[i] += ties[i]
        pull[i] += ties[i] * (other[i] - own[i])


@kernel(fastmath=_REORDER)
def _conjugate_gradients(links: Array, known: Array, limit: Array, half: int) -> Array:
    """Solve x - links x = known, as (colour, pixel), until no residual is above its limit."""
    real, size = known.dtype.type, len(limit)
    solution = np.zeros((2, size), known.dtype)
    white, black = solution[0], solution[1]
    residual, direction, echo = np.zeros_like(white), np.zeros_like(white), np.zeros_like(white)
    _gather(links, 0, half, known[1], echo)
    for i in range(size):
        residual[i] = known[0, i] + echo[i]
    step, previous = real(0), real(1)
    while True:
        squares, unmet = real(0), real(0)
        for i in range(size):
            white[i] += step * direction[i]
            residual[i] -= step * (direction[i] - echo[i])
            squares += residual[i] * residual[i]
            unmet += real(1) if abs(residual[i]) > limit[i] else real(0)
        if unmet == 0 or squares == 0:
            break
        keep, previous = squares / previous, squares
        for i in range(size):
            direction[i] = residual[i] + keep * direction[i]
        _gather(links, 1, half, direction, black)
        _gather(links, 0, half, black, echo)
        curvature = real(0)
        for i in range(size):
            curvature += direction[i] * (direction[i] - echo[i])
        step = squares / curvature
    _gather(links, 1, half, white, black)
    for i in range(size):
        black[i] += known[1, i]
    return solution


@kernel(fastmath=_REORDER)
def _gather(links: Array, colour: int, half: int, others: Array, sums: Array) -> None:
    """For each pixel of one colour, the weighted sum of its neighbours. `half` is stride // 2."""
    first = half + 1
    east = first + colour
    west, north, south = east - 1, east - 1 - half, east + half
    own, other = links[colour], links[1 - colour]
    # Slices, since an index that might be negative would stop the loop from vectorising.
    a, b, c, d = own[0, first:], other[0, west:], own[1, first:], other[1, north:]
    e, w, s, n = others[east:], others[west:], others[south:], others[north:]
    inner = sums[first:-first]
    for i in range(len(inner)):
        inner[i] = a[i] * e[i] + b[i] * w[i] + c[i] * s[i] + d[i] * n[i]
