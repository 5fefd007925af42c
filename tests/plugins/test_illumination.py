"""Histogram equalisation and Gross-Brajovic."""

import cv2
import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from faceplug_plugins.preprocessors.gross_brajovic import GrossBrajovic
from faceplug_plugins.preprocessors.heq import Heq

small_images = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=12))


def apply(step, image):
    return step.transform(np.array([image], np.float32))[0]


def direct(image, step):
    """Equation 2 as a sparse matrix, one pair of neighbours to a row of `differences`."""
    levels, index = image.ravel() + 1.0, np.arange(image.size).reshape(image.shape)
    first = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    second = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    identity = scipy.sparse.eye_array(image.size, format="csr")
    differences = identity[first] - identity[second]
    weber = abs(differences @ levels) / np.minimum(levels[first], levels[second])
    contrast = np.ones(len(first)) if step.isotropic else weber + step.contrast_floor
    matrix = identity + differences.T @ differences.multiply(step.smoothness / contrast[:, None])
    return (levels / scipy.sparse.linalg.spsolve(matrix.tocsc(), levels)).reshape(image.shape)


def hard_images():
    rng, shape = np.random.default_rng(0), (80, 64)
    ramp = np.add.outer(np.arange(80.0), 2 * np.arange(64))
    return {
        "black": np.zeros(shape),
        "flat": np.full(shape, 77.0),
        "saturated": np.full(shape, 255.0),
        "half saturated": np.minimum(3 * ramp, 255),
        "hard shadow": 255.0 * (ramp > 100),
        "sparks": 255.0 * (rng.random(shape) < 0.01),
        "holes": 255.0 * (rng.random(shape) > 0.01),
        "noise": rng.integers(0, 256, shape).astype(float),
    }


@given(small_images)
def test_heq_equals_opencv_on_8_bit_images(image):
    assert np.array_equal(apply(Heq(), image), cv2.equalizeHist(image))


def test_heq_spreads_four_levels_evenly_whatever_their_scale_or_sign():
    for levels in [0.9, 1.0, 1.05, 1.3], [-900, -20, 0, 4000]:
        assert apply(Heq(), [levels]).tolist() == [[0, 85, 170, 255]]


def test_heq_does_not_magnify_the_rounding_errors_of_a_flat_image():
    assert apply(Heq(), [[128, 128.00002, 127.99998]]).tolist() == [[128] * 3]


def test_gross_brajovic_solves_two_pixels_as_on_paper():
    # Levels 10 and 30 have the contrast 2, so the tie is 1.5 / 3, and the luminances are 15 and 25.
    step = GrossBrajovic(smoothness=1.5, contrast_floor=1)
    assert apply(step, [[9, 29]]) == pytest.approx(np.array([[10 / 15, 30 / 25]]), abs=1e-6)


@pytest.mark.parametrize("name", hard_images())
@pytest.mark.parametrize(
    ("smoothness", "isotropic"), [(0.1, False), (1, False), (2.9, False), (50, False), (5, True)]
)
def test_gross_brajovic_agrees_with_a_direct_solve(name, smoothness, isotropic):
    image, step = hard_images()[name], GrossBrajovic(smoothness=smoothness, isotropic=isotropic)
    assert abs(apply(step, image) - direct(image, step)).max() < 1e-3


def test_gross_brajovic_agrees_with_a_direct_solve_on_real_faces(data):
    for light in "A+000E+00", "A+070E+45", "A-130E+20":
        image = cv2.imread(data / f"CroppedYale/yaleB01/yaleB01_P00{light}.pgm", 0)[::2, ::2]
        assert abs(apply(GrossBrajovic(), image) - direct(image, GrossBrajovic())).max() < 1e-3


@given(
    small_images,
    st.sampled_from([0, 0.01, 1, 30, 1000]),
    st.sampled_from([1e-3, 0.01, 1]),
    st.sampled_from([1e-6, 3e-4, 0.1]),
    st.booleans(),
)
def test_gross_brajovic_keeps_its_tolerance_at_any_size(
    image, smoothness, contrast_floor, tolerance, isotropic
):
    step = GrossBrajovic(
        smoothness=smoothness,
        contrast_floor=contrast_floor,
        tolerance=tolerance,
        isotropic=isotropic,
    )
    assert abs(direct(image, step) / apply(step, image) - 1).max() <= tolerance


def test_gross_brajovic_gives_an_image_the_same_bits_in_any_batch():
    images = np.array(list(hard_images().values()), np.float32)
    alone = [apply(GrossBrajovic(), image) for image in images]
    assert np.array_equal(GrossBrajovic().transform(images), alone)


def test_gross_brajovic_cancels_the_strength_of_the_light(rng):
    levels = rng.uniform(20, 60, (16, 16))
    dim, bright = (apply(GrossBrajovic(), gain * levels - 1) for gain in (1, 4))
    assert dim == pytest.approx(bright, abs=1e-3)


def test_gross_brajovic_lifts_a_signed_image_to_zero(rng):
    image = rng.integers(-300, 300, (9, 8))
    expected = direct(image - image.min(), GrossBrajovic())
    assert apply(GrossBrajovic(), image) == pytest.approx(expected, abs=1e-3)
