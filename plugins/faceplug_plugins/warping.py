"""The kernels of `elastic`: blocks as bits, and the best smooth field of shifts between them.

Inner loops are long runs over flat arrays, so that they vectorise on any processor. Indices are
made unsigned, or Numba would test each for being negative, and sums are narrowed at once, or it
would widen them to 64 bits.
"""

import functools
from typing import NamedTuple

import numpy as np

from faceplug import Array
from faceplug.lazy import kernel

WORDS = 8
"""The 64-bit words of a block. The search reads the first two."""
PERFECT = 256
"""The reward of a block whose bits all agree."""
MOST_BLOCKS = 1024
"""The search caps its rewards so that their sum fits 16 bits. More blocks would blunt it."""

_STEP_COST = 3  # a step of the search spans 2 pixels, and pays extra for resting on fewer bits
_BATCH = 8  # images that share each part of the probe while it is in the fastest cache
_LANES = 64  # a run of a multiple of this length is all whole vectors


class Mesh(NamedTuple):
    """A tree of blocks, and the shifts to search."""

    corners: Array
    """Each block's (y, x) in the padded image. A block comes before its parent."""
    parents: Array
    shifts: Array
    """A flat grid of (y, x). Its spare first row and column keep a step from wrapping round."""
    inside: Array
    """For each place in the grid, all ones, or 0 if it is spare."""
    line: int
    """The width of the grid."""


@functools.lru_cache(16)
def mesh(rows: int, columns: int, block: int, down: int, across: int) -> Mesh:
    """Blocks linked down each column and along the middle row, with even shifts up to these."""
    cells = np.indices((rows, columns)).reshape(2, -1).T
    outward = cells - (rows // 2, columns // 2)
    order = np.argsort(-np.abs(outward).sum(axis=1), kind="stable")
    step = np.where(outward[:, 0], np.sign(outward[:, 0]) * columns, np.sign(outward[:, 1]))
    parents = np.argsort(order)[order - step[order]]
    tall, line = down // 2 * 2 + 1, across // 2 * 2 + 2
    y, x = np.divmod(np.arange(-(-(tall + 1) * line // _LANES) * _LANES), line)
    inside = (y > 0) & (y <= tall) & (x > 0)
    shifts = np.stack([2 * y - tall - 1, 2 * x - line], axis=1) * inside[:, None]
    corners = block * cells[order] + (down + 1, across + 1)
    return Mesh(corners, parents, shifts, -inside.astype(np.int16), line)


@kernel()
def describe(blurred: Array, sharp: Array, block: int) -> Array:
    """The bits of the block at every position: (height, width, WORDS).

    A word holds 4x4 samples, each the sign of a derivative in 4 directions. Four words give the
    slope and curvature of each image, and four more the same a pixel down and to the right. The
    images come with a border of one pixel, and blocks that overlap it are left undefined.
    """
    height, width = sharp.shape
    size, places = height * width, np.arange(4) * (block - 2) // 3
    signs, lines = np.zeros(size, np.uint16), np.zeros(size, np.uint16)
    planes = np.zeros((4, size + width + 1), np.uint64)
    for plane in range(4):
        image, curvature = (blurred if plane < 2 else sharp).ravel(), plane % 2 == 1
        centre = image[width + 1 : -width - 1]
        signs[:] = 0
        for step in (1, width, width + 1, width - 1):
            ahead, behind = image[width + 1 + step :], image[width + 1 - step :]
            for i in range(len(centre)):
                rise, fall = ahead[i] - centre[i], centre[i] - behind[i]
                signs[i] = signs[i] << 1 | (rise > (fall if curvature else -fall))
        _pack(lines, signs, places, 4)
        _pack(planes[plane], lines, places * width, 16)
    words = _aligned(size * WORDS, np.uint64)
    for i in range(size):
        for word in range(WORDS):
            words[i * WORDS + word] = planes[word % 4, np.uint64(i + word // 4 * (width + 1))]
    return words.reshape(height, width, WORDS)


@kernel()
def _pack(packed: Array, parts: Array, offsets: Array, bits: int) -> None:
    a, b, c, d = parts[offsets[0] :], parts[offsets[1] :], parts[offsets[2] :], parts[offsets[3] :]
    for i in range(len(d)):
        packed[i] = ((np.int64(a[i]) << bits | b[i]) << bits | c[i]) << bits | d[i]


@kernel()
def match(
    images: Array, weights: Array, moved: float, probe: Array, mesh: Mesh, cost: int
) -> Array:
    """Each image's rewards less costs, where it lies or, times `moved`, where the search puts it.

    `images` are (count, views, blocks, WORDS), and agree with `probe` where the bits differ. The
    search picks one of as many views as there are `weights`, and its weight counts too.
    """
    count, _, blocks, _ = images.shape
    views, fields = np.zeros(count, np.int64), np.zeros((blocks, 2, count), np.int32)
    still = _refine(images, views, fields, probe, mesh, cost)
    _search(images, weights, probe, mesh, _STEP_COST * cost, views, fields)
    best = _refine(images, views, fields, probe, mesh, cost)
    for number in range(count):
        best[number] = max(still[number], moved * weights[views[number]] * best[number])
    return best


@kernel()
def _search(
    images: Array, weights: Array, probe: Array, mesh: Mesh, cost: int, views: Array, fields: Array
) -> None:
    """Fill in each image's best view and field of even shifts."""
    blocks, size = len(mesh.corners), len(mesh.inside)
    seen = _aligned(blocks * 2 * size, np.uint64).reshape(blocks, 2, size)
    for block in range(blocks):
        for i in range(size):
            y = np.uint64(mesh.corners[block, 0] + mesh.shifts[i, 0])
            x = np.uint64(mesh.corners[block, 1] + mesh.shifts[i, 1])
            seen[block, 0, i], seen[block, 1, i] = probe[y, x, 0], probe[y, x, 1]
    # A batch's grids lie end to end, so each one's spare row also closes the one before.
    span = len(weights) * size
    inside = _aligned(_BATCH * span, np.int16)
    for start in range(0, len(inside), size):
        for i in range(size):
            inside[start + i] = mesh.inside[i]
    totals = _aligned(blocks * (len(inside) + size), np.int16).reshape(blocks, -1)
    totals[:] = 0
    places = np.empty((blocks, _BATCH), np.int64)
    for first in range(0, len(images), _BATCH):
        batch, chosen = images[first : first + _BATCH], views[first : first + _BATCH]
        _reward(batch, len(weights), seen, inside[: len(batch) * span], totals)
        _fold(totals, inside[: len(batch) * span], mesh, np.int16(cost))
        _choose(totals[-1], weights, mesh.inside, chosen, places[-1])
        _trace(totals, span, chosen, mesh, cost, places)
        for block in range(blocks):
            for number in range(len(batch)):
                place, at = np.uint64(places[block, number]), np.uint64(first + number)
                for axis in range(2):
                    fields[block, axis, at] = mesh.shifts[place, axis]


@kernel()
def _reward(batch: Array, views: int, seen: Array, inside: Array, totals: Array) -> None:
    """Each block's reward at each shift, by its first 128 bits."""
    blocks, _, size = seen.shape
    most = np.int16(32767 // blocks)
    for block in range(blocks):
        for number in range(len(batch)):
            for view in range(views):
                a, b = batch[number, view, block, 0], batch[number, view, block, 1]
                start = (number * views + view) * size
                for i in range(size):
                    agreeing = _ones(seen[block, 0, i] ^ a) + _ones(seen[block, 1, i] ^ b)
                    totals[block, np.uint64(start + i)] = agreeing
        for i in range(len(inside)):
            excess = max(np.int16(totals[block, i] - 64), np.int16(0))
            totals[block, i] = min(np.int16(np.int16(excess * excess) >> 4), most) & inside[i]


@kernel()
def _fold(totals: Array, inside: Array, mesh: Mesh, cost: np.int16) -> None:
    """Viterbi, in place: to each block's rewards add the best of all that hangs from it.

    A block may lie one step each way from its parent, at `cost` a step.
    """
    spare = np.zeros(len(inside) + 2 * mesh.line + 1, np.int16)
    above, level, below = spare, spare[mesh.line :], spare[2 * mesh.line :]
    centre = level[1:]
    for block in range(len(totals) - 1):
        parent = np.uint64(mesh.parents[block])
        for i in range(len(inside)):
            side = max(totals[block, i], totals[block, i + 2])
            centre[i] = max(totals[block, i + 1], np.int16(side - cost))
        for i in range(len(inside)):
            totals[parent, i] += max(level[i], np.int16(max(above[i], below[i]) - cost)) & inside[i]


@kernel()
def _choose(root: Array, weights: Array, inside: Array, views: Array, places: Array) -> None:
    """Each image's best view, and the root block's place in it."""
    for number in range(len(views)):
        best = -1.0
        for view in range(len(weights)):
            start, key = (number * len(weights) + view) * len(inside), np.int32(0)
            for i in range(len(inside)):  # the place rides in the low bits, which saves a branch
                key = max(key, np.int32((root[np.uint64(start + i)] << 16 | i) & inside[i]))
            total = np.float64(key >> 16) * weights[view]
            if total > best:
                views[number], places[number] = view, key & 0xFFFF
            best = max(best, total)


@kernel()
def _trace(totals: Array, span: int, views: Array, mesh: Mesh, cost: int, places: Array) -> None:
    """Follow the best steps out from the root. In a tie, a block stays with its parent."""
    for turn in range(len(totals) - 2, -1, -1):
        block, parent = np.uint64(turn), np.uint64(mesh.parents[turn])
        for number in range(len(views)):
            start, key = number * span + views[number] * len(mesh.inside), 0
            for y in range(-1, 2):
                for x in range(-1, 2):
                    place = places[parent, number] + y * mesh.line + x
                    total = totals[block, np.uint64(start + place)] - cost * (abs(y) + abs(x))
                    key = max(key, total << 17 | (y == x == 0) << 16 | place)
            places[block, number] = key & 0xFFFF


@kernel()
def _refine(
    images: Array, views: Array, fields: Array, probe: Array, mesh: Mesh, cost: int
) -> Array:
    """The best total by all 512 bits, with each block within a pixel of its shift in `fields`."""
    blocks, _, count = fields.shape
    u, width, seen = np.uint64, probe.shape[1], probe.reshape(-1, WORDS)
    totals, agreeing = np.empty((blocks, 3, 3, count), np.int32), np.empty((3, count), np.int32)
    for block in range(blocks):
        for number in range(count):
            top = mesh.corners[block, 0] + fields[block, 0, number]
            j = top * width + mesh.corners[block, 1] + fields[block, 1, number]
            i, k = j - width, j + width
            above = level = below = np.int64(0)
            for word in range(WORDS):
                own = images[number, u(views[number]), block, word]
                above += _three(own, seen[u(i - 1), word], seen[u(i), word], seen[u(i + 1), word])
                level += _three(own, seen[u(j - 1), word], seen[u(j), word], seen[u(j + 1), word])
                below += _three(own, seen[u(k - 1), word], seen[u(k), word], seen[u(k + 1), word])
            agreeing[0, number], agreeing[1, number], agreeing[2, number] = above, level, below
        for y in range(3):
            for x in range(3):
                for number in range(count):
                    bits = agreeing[y, number] >> 10 * x & 1023
                    excess = max(np.int32(bits - 256), np.int32(0))
                    totals[block, y, x, number] = np.int32(excess * excess) >> 8
    between = np.empty((3, 3, count), np.int32)
    for block in range(blocks - 1):
        parent = mesh.parents[block]
        between[:] = 0
        _relax(totals[block], fields[block, 1], fields[parent, 1], cost, between)
        _relax(between, fields[block, 0], fields[parent, 0], cost, totals[parent])
    best = np.zeros(count)
    for root in totals[-1].reshape(9, count):
        for number in range(count):
            best[number] = max(best[number], root[number])
    return best


@kernel()
def _three(own: np.uint64, left: np.uint64, centre: np.uint64, right: np.uint64) -> np.int64:
    """Three counts, in 10 bits each, so that they are added up as one."""
    return _ones(own ^ left) | _ones(own ^ centre) << 10 | _ones(own ^ right) << 20


@kernel(inline="always")
def _relax(totals: Array, own: Array, parents: Array, cost: int, onward: Array) -> None:
    """A step of Viterbi along the second axis of `totals`, added to the first of `onward`."""
    n = np.int32
    for other in range(3):
        for target in range(3):
            for i in range(len(own)):
                apart = n((own[i] - parents[i] - target) * cost)
                onward[target, other, i] += max(
                    n(totals[other, 0, i] - abs(apart)),
                    n(totals[other, 1, i] - abs(n(apart + cost))),
                    n(totals[other, 2, i] - abs(n(apart + 2 * cost))),
                )


@kernel()
def _aligned(size: int, dtype: type) -> Array:
    """An empty array that starts on a cache line, for loads that straddle two are slower."""
    memory: Array = np.empty(size + 64, dtype)
    start = np.int64(-memory.ctypes.data % 64 // memory.itemsize)
    return memory[start : start + size]


@kernel()
def _ones(word: np.uint64) -> np.int64:
    """The number of set bits. LLVM knows this idiom, and emits the processor's own instruction."""
    u = np.uint64
    word -= word >> u(1) & u(0x5555555555555555)
    word = (word & u(0x3333333333333333)) + (word >> u(2) & u(0x3333333333333333))
    word = (word + (word >> u(4))) & u(0x0F0F0F0F0F0F0F0F)
    return np.int64(word * u(0x0101010101010101) >> u(56))
