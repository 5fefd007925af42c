"""The kernels of `elastic`: blocks as bits, and the best smooth field of shifts between them.

Every inner loop is one long run over flat arrays, so that it vectorises on any processor.
"""

import numpy as np

from faceplug import Array
from faceplug.lazy import kernel

WORDS = 4
"""The 64-bit words of a block: slope and curvature, each of a sharp and of a blurred image."""
PERFECT = 256
"""The reward of a block whose bits all agree."""
MOST_BLOCKS = 127
"""The most blocks in a chain: a column's total reward must fit 16 bits."""

_BATCH = 8  # templates that share each part of the probe while it is in the fastest cache


@kernel()
def describe(sharp: Array, blurred: Array, block: int) -> Array:
    """The bits of the block at every position: (WORDS, height, width).

    A word holds 4x4 samples, each the sign of a derivative in 4 directions. The images come with
    a border of one pixel, and blocks that do not fit inside it are left undefined.
    """
    height, width = sharp.shape
    words = np.zeros((WORDS, height * width), np.uint64)
    signs, lines = np.zeros(height * width, np.uint16), np.empty(height * width, np.uint16)
    for word in range(WORDS):
        image, curvature = (sharp if word < 2 else blurred).ravel(), word % 2 == 1
        centre = image[width + 1 : -width - 1]
        signs[:] = 0
        for step in (1, width, width + 1, width - 1):
            ahead, behind = image[width + 1 + step :], image[width + 1 - step :]
            for i in range(len(centre)):
                rise, fall = ahead[i] - centre[i], centre[i] - behind[i]
                signs[i] = signs[i] << 1 | (rise > (fall if curvature else -fall))
        # Two words sample between the other two, which makes the bits less redundant.
        between = word in (1, 2)
        places = (2 * np.arange(4) + between) * block // 8
        lines[:] = 0
        _append(lines, signs, places, 4)
        _append(words[word], lines, places * width, 16)
    return words.reshape(WORDS, height, width)


@kernel()
def _append(packed: Array, parts: Array, offsets: Array, bits: int) -> None:
    for offset in offsets:
        part = parts[offset:]
        for i in range(len(part)):
            packed[i] = np.uint64(packed[i]) << np.uint64(bits) | np.uint64(part[i])


@kernel()
def match(
    templates: Array, probe: Array, block: int, tall: int, wide: int, cost: int, stretch: int
) -> Array:
    """Each template's greatest sum of rewards less costs, over `tall` by `wide` shifts.

    `templates` are (count, rows, columns, WORDS), and agree with `probe` where the bits differ.
    `probe` is what `describe` made of an image padded by the shifts.
    """
    # Shifts lie flat, with a spare column and row that keep a step from wrapping round.
    inside = np.zeros((_BATCH, tall + 1, wide + 1), np.int16)
    inside[:, :tall, :wide] = -1
    strips = _strips(probe, templates.shape[2], block, wide + 1)
    best = np.empty(len(templates))
    for first in range(0, len(templates), _BATCH):
        batch = templates[first : first + _BATCH]
        totals = _warp(batch, strips, block, inside[: len(batch)].ravel(), wide + 1, cost, stretch)
        for number, own in enumerate(totals.reshape(len(batch), -1)):
            most = np.int32(0)
            for i in range(len(own)):
                most = max(most, own[i])
            best[first + number] = most
    return best


@kernel()
def _warp(
    batch: Array, strips: Array, block: int, inside: Array, line: int, cost: int, stretch: int
) -> Array:
    """Each template's best total for each shift of its central block."""
    count, rows, columns, _ = batch.shape
    size, shifts = len(inside), len(inside) // count
    rewards, middle = np.empty((rows, size), np.int16), np.empty((columns, size), np.int32)
    for column in range(columns):
        for row in range(rows):
            own = rewards[row]
            for number in range(count):
                bits = batch[number, row, column]
                _agree(bits, strips[column], row * block * line, own, number * shifts, shifts)
            for i in range(size):
                own[i] = np.int16(own[i] * own[i]) >> 6 & inside[i]
        own = _fold(rewards, 1, cost, line, inside)
        for i in range(size):
            middle[column, i] = own[i]
    return _fold(middle, stretch, cost, line, inside)


@kernel()
def _strips(probe: Array, columns: int, block: int, line: int) -> Array:
    """The probe's words under each column of blocks, so that a block's shifts are contiguous."""
    height = probe.shape[1]
    size = columns * WORDS * height * line
    memory = np.empty(size + 8, np.uint64)
    start = np.int64(-memory.ctypes.data % 64 // 8)  # loads within a cache line are faster
    strips = memory[start : start + size].reshape(columns, WORDS, height, line)
    for column in range(columns):
        for word in range(WORDS):
            for y in range(height):
                for x in range(line):
                    strips[column, word, y, x] = probe[word, y, np.uint64(column * block + x)]
    return strips.reshape(columns, WORDS, height * line)


@kernel(inline="always")
def _agree(bits: Array, strip: Array, start: int, out: Array, at: int, shifts: int) -> None:
    """How many more bits agree than chance would have it, from 0 to 128, at each shift."""
    a, b, c, d = bits[0], bits[1], bits[2], bits[3]
    for shift in range(shifts):
        i = np.uint64(start + shift)  # unsigned, or Numba would test it for being negative
        agreeing = (
            _ones(strip[0, i] ^ a) + _ones(strip[1, i] ^ b)
            + _ones(strip[2, i] ^ c) + _ones(strip[3, i] ^ d)
        )  # fmt: skip
        out[np.uint64(at + shift)] = max(np.int16(agreeing - 128), np.int16(0))


@kernel()
def _ones(word: np.uint64) -> np.int64:
    """The number of set bits. LLVM knows this idiom, and emits the processor's own instruction."""
    u = np.uint64
    word -= word >> u(1) & u(0x5555555555555555)
    word = (word & u(0x3333333333333333)) + (word >> u(2) & u(0x3333333333333333))
    word = (word + (word >> u(4))) & u(0x0F0F0F0F0F0F0F0F)
    return np.int64(word * u(0x0101010101010101) >> u(56))


@kernel()
def _fold(chain: Array, reach: int, cost: int, line: int, inside: Array) -> Array:
    """Viterbi from both ends, in place: the chain's best total for each shift of its middle link.

    Neighbouring links may differ by `reach` pixels each way, at `cost` a pixel.
    """
    links, size = chain.shape
    narrow = chain.dtype.type  # Numba widens sums to 64 bits, which would waste vector lanes
    spare = np.zeros(size + 2 * line, chain.dtype)
    above, level, below = spare, spare[line:], spare[2 * line :]
    for turn in range(links - 1):
        source = turn if turn < links // 2 else links - 1 - turn + links // 2
        own, onward = chain[source], chain[source + 1 if source < links // 2 else source - 1]
        for _ in range(reach):
            level[0] = max(own[0], own[1] - cost)
            for i in range(1, size - 1):
                level[i] = max(own[i], narrow(max(own[i - 1], own[i + 1]) - cost)) & inside[i]
            for i in range(size):
                own[i] = max(level[i], narrow(max(above[i], below[i]) - cost)) & inside[i]
        for i in range(size):
            onward[i] += own[i]
    middle: Array = chain[links // 2]
    return middle
