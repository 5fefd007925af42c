"""The world model: its likelihoods, its training by EM and its adaptation to a client."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from faceplug import Array, parallel_map
from faceplug.parallel import pieces
from faceplug_plugins.markov import chain, mixtures

_BLOCKS = 2**14  # in one chunk of images; fixed, so that no sum depends on the number of workers
_LEAST_WEIGHT = 1e-6
_LEAST_CHANCE = 1e-3  # of staying in a state, and of leaving it
_EMPTY = 1e-3  # a Gaussian that accounts for fewer blocks keeps its mean and variance


@dataclass(frozen=True, eq=False)
class World:
    """A left-right chain of Gaussian mixtures, over blocks standardised by `centre` and `scale`."""

    centre: Array  # (coefficient)
    scale: Array  # (coefficient)
    stay: Array  # (state): the chance of repeating, which is 1 in the last
    weights: Array  # (state, Gaussian)
    means: Array  # (state, Gaussian, coefficient)
    variances: Array  # (state, Gaussian, coefficient)

    @classmethod
    def start(cls, batch: Array, states: int, gaussians: int, seed: int) -> Self:
        """Broad Gaussians, each on a random block from its state's even share of the strips."""
        count, strips, across, length = batch.shape
        origin, blocks = batch[0, 0, 0].astype(np.float64), count * strips * across
        sums = sum(
            parallel_map(partial(_sums_about, origin), _chunks(batch)), np.zeros((2, length))
        )
        shift, squares = sums / blocks
        centre, scale = origin + shift, np.sqrt(np.maximum(squares - shift**2, 0))
        # A coefficient that never varies must not have its rounding errors magnified.
        scale = np.maximum(scale, 1e-4 * max(scale.max(), np.abs(centre).max()) or 1)

        rng, means = np.random.default_rng(seed), np.empty((states, gaussians, length))
        for state, cells in enumerate(chain.uniform_path(states, strips)):
            own = state + np.flatnonzero(cells)
            choices = count * len(own) * across
            drawn = rng.choice(choices, gaussians, replace=choices < gaussians)
            image, strip, block = np.unravel_index(drawn, (count, len(own), across))
            means[state] = (batch[image, own[strip], block] - centre) / scale
        return cls(
            centre.astype(np.float32),
            scale.astype(np.float32),
            _stay(np.full(states, strips / states)),
            np.full((states, gaussians), 1 / gaussians),
            means,
            np.ones_like(means),
        )

    def log_likelihoods(self, means: Array, batch: Array) -> Array:
        """Equation 10 for the standardised blocks, as (set of `means`, image)."""
        factors = self._factors(means)
        lattices = (mixtures.log_emissions(*factors, *self._powers(c)) for c in _chunks(batch))
        return np.hstack([chain.log_likelihood(lattice, self.stay) for lattice in lattices])

    def improved(self, batch: Array, variance_floor: float, *, uniform: bool = False) -> Self:
        """One step of EM. With `uniform`, the strips are shared evenly among the states."""
        squares, values, counts = self._statistics(batch, uniform)
        used, divisor = counts > _EMPTY, np.maximum(counts, _EMPTY)
        means = np.where(used, values / divisor, self.means)
        variances = np.where(used, squares / divisor - means**2, self.variances)
        blocks = counts.sum(axis=1)  # (state, 1)
        weights = np.maximum(counts[..., 0] / blocks, _LEAST_WEIGHT)
        return replace(
            self,
            stay=_stay(blocks[:, 0] / (len(batch) * batch.shape[2])),
            weights=weights / weights.sum(axis=1, keepdims=True),
            means=means,
            variances=np.maximum(variances, variance_floor),
        )

    def adapted_means(self, batch: Array, relevance: float) -> Array:
        """The MAP estimate, in which the world's mean counts as `relevance` blocks."""
        _, values, counts = self._statistics(batch, uniform=False)
        means: Array = (values + relevance * self.means) / (counts + relevance)
        return means

    def _statistics(self, batch: Array, uniform: bool) -> list[Array]:
        """Each Gaussian's sums of squares, of values and of 1."""
        length, factors = len(self.centre), self._factors(self.means)
        parts = parallel_map(partial(self._expect, *factors, uniform), _chunks(batch))
        total = sum(parts, np.zeros((*self.weights.shape, 2 * length + 1)))
        return np.split(total, [length, 2 * length], axis=2)

    def _expect(self, quadratic: Array, linear: Array, uniform: bool, chunk: Array) -> Array:
        """The E-step on one chunk: (state, Gaussian, power)."""
        powers, states, strips = self._powers(chunk), len(self.stay), chunk.shape[1]
        if uniform or states in (1, strips):  # in the last two cases there is no other path
            chances = np.tile(chain.uniform_path(states, strips), (len(chunk), 1, 1))
        else:
            [emissions] = mixtures.log_emissions(quadratic, linear[None], *powers)
            chances = chain.posteriors(emissions, self.stay)
        return mixtures.moments(quadratic, linear, *powers, np.ascontiguousarray(chances))

    def _factors(self, means: Array) -> tuple[Array, Array]:
        return mixtures.factors_of(self.weights, means, self.variances)

    def _powers(self, chunk: Array) -> tuple[Array, Array]:
        return mixtures.powers_of(np.ascontiguousarray(chunk, np.float32), self.centre, self.scale)


def _chunks(batch: Array) -> list[Array]:
    most = max(1, _BLOCKS // (batch.shape[1] * batch.shape[2]))
    return [batch[at] for at in pieces(len(batch), min(most, 64))]


def _sums_about(origin: Array, chunk: Array) -> Array:
    offsets = chunk.reshape(-1, len(origin)) - origin
    return np.array([offsets.sum(axis=0), np.einsum("bc,bc->c", offsets, offsets)])


def _stay(durations: Array) -> Array:
    """The chances of repeating that give these mean numbers of strips in each state."""
    return np.append(np.clip(1 - 1 / durations[:-1], _LEAST_CHANCE, 1 - _LEAST_CHANCE), 1)
