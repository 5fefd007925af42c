import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.transform import estimate_transform, warp

from faceplug import AcquisitionError
from faceplug_plugins.preprocessors.eye_crop import EyeCrop
from faceplug_plugins.preprocessors.resize import Resize

IDIAP = [[15, 16], [48, 16]]


def crop(image, eyes, **parameters):
    images = np.array([image], np.float32)
    return EyeCrop(**parameters).transform_faces(images, np.array([eyes], float))[0][0]


def test_a_face_of_the_right_size_is_cut_out_unchanged(rng):
    image = rng.integers(0, 256, (200, 150))
    result = crop(image, np.add(IDIAP, [30, 50]))
    np.testing.assert_allclose(result, image[50:130, 30:94], atol=1e-3)


@given(st.floats(0.5, 9), st.floats(-1, 1), st.floats(0, 1))
def test_every_pixel_comes_from_where_scikit_image_takes_it(scale, tilt, shift):
    side = int(170 * scale) + 10
    half = 16.5 * scale * np.array([np.cos(tilt), np.sin(tilt)])
    eyes = side / 2 + shift + np.array([-half, half])
    similarity = estimate_transform("similarity", np.array(IDIAP, float), eyes)
    for ramp in np.indices((side, side)):  # no symmetric blur changes a ramp
        expected = warp(ramp.astype(float), similarity, output_shape=(80, 64), order=1)
        np.testing.assert_allclose(crop(ramp, eyes), expected, atol=0.1 * max(1, scale))


@pytest.mark.parametrize("scale", [3, 5.1, 12])
def test_fine_detail_is_smoothed_away_and_does_not_alias(scale):
    stripes = np.tile([0, 255], (1200, 600))
    assert np.ptp(crop(stripes, np.multiply(IDIAP, scale) + 50)) < 5


def test_a_flat_image_stays_exactly_flat_beyond_its_border():
    assert np.unique(crop(np.full((100, 100), 77), [[5, 9], [93, 21]])).tolist() == [77]


def test_unknown_eyes_scale_the_whole_image_and_stay_unknown(rng):
    images = rng.uniform(0, 255, (2, 112, 92)).astype(np.float32)
    given = np.array([[[np.nan] * 2] * 2, [[30, 50], [62, 51]]])
    crops, eyes = EyeCrop().transform_faces(images, given)
    np.testing.assert_array_equal(crops[0], Resize(width=64, height=80).transform(images)[0])
    np.testing.assert_array_equal(crops[1], crop(images[1], given[1]))
    np.testing.assert_array_equal(eyes, [given[0], IDIAP])


def test_a_larger_crop_keeps_the_frame():
    assert EyeCrop(width=128, height=160).targets.tolist() == [[30.5, 32], [96.5, 32]]


@pytest.mark.parametrize(
    ("eyes", "cause"),
    [
        ([[62, 50], [30, 50]], "swapped"),
        ([[30, 50], [30, 50]], "coincide"),
        ([[50, 30], [51, 62]], "one above the other"),
        ([[30, 50], [np.nan, 50]], "not all numbers"),
        ([[60, 50], [124, 50]], "not both inside the 92x112 image"),
        ([[30, -4], [62, 2]], "not both inside"),
    ],
)
def test_impossible_eyes_give_no_crop(eyes, cause):
    with pytest.raises(AcquisitionError, match=cause):
        crop(np.zeros((112, 92)), eyes)
