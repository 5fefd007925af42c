import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.feature import local_binary_pattern

from faceplug import FaceplugError, evaluate
from faceplug.io.images import load
from faceplug_plugins.extractors.lbp_histogram import LbpHistogram
from faceplug_plugins.lbp import LbpCodes, LbpImage, lbp_codes
from faceplug_plugins.preprocessors.resize import resize
from faceplug_protocols.demo import Demo

pytestmark = pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")

PATCH = np.array([[[9, 1, 5], [7, 5, 2], [0, 6, 4]]], np.float32)


@pytest.fixture
def images(rng):
    return rng.uniform(0, 255, (2, 32, 25)).astype(np.float32)


@pytest.mark.parametrize(("points", "radius"), [(8, 1), (8, 2), (4, 1), (16, 2), (12, 2.5)])
def test_codes_equal_scikit_images(images, points, radius):
    inner = slice(int(np.ceil(radius)), -int(np.ceil(radius)))
    expected = [local_binary_pattern(image, points, radius)[inner, inner] for image in images]
    assert np.array_equal(LbpImage(points=points, radius=radius).transform(images), expected)


def test_the_square_runs_anticlockwise_from_the_right_and_a_tie_counts():
    assert LbpCodes().transform(PATCH).item() == 0b01011010


@pytest.mark.parametrize("step", [LbpImage(), LbpImage(radius=1), LbpCodes()])
def test_a_flat_image_gives_255_at_every_level(step):
    flat = np.arange(256, dtype=np.float32)[:, None, None] * np.ones((9, 21), np.float32)
    assert (step.transform(flat) == 255).all()


@given(arrays(np.int8, (1, 7, 9), elements=st.integers(0, 3)), st.integers(-255, 255))
def test_adding_a_constant_changes_no_code(image, constant):
    image = image.astype(np.float32)
    assert np.array_equal(lbp_codes(image + constant, 8, 2), lbp_codes(image, 8, 2))


def test_images_and_shapes_that_cannot_work_are_refused():
    with pytest.raises(FaceplugError, match="needs 5x5 pixels"):
        LbpImage().transform(PATCH)
    with pytest.raises(FaceplugError, match="the square has 8 points"):
        LbpCodes(points=4)
    with pytest.raises(FaceplugError, match="cannot fill 7x7 cells"):
        LbpHistogram(radius=1).transform(PATCH)
    with pytest.raises(FaceplugError, match="codes=uniform"):
        LbpHistogram(points=16, codes="all")


def cell_histograms(image, method, bins):
    cells = local_binary_pattern(image, 8, 2, method)[2:-2, 2:-2].reshape(4, 7, 3, 7).astype(int)
    cells = cells.swapaxes(1, 2).reshape(12, 49)
    return np.array([np.bincount(cell, minlength=bins) / 49 for cell in cells])


def test_all_codes_are_counted_cell_by_cell(images):
    result = LbpHistogram(codes="all", rows=4, columns=3).transform(images)[1]
    assert result == pytest.approx(cell_histograms(images[1], "default", 256).ravel())


def test_uniform_bins_are_scikit_images_in_another_order(images):
    ours = LbpHistogram(rows=4, columns=3).transform(images)[1].reshape(12, 59)
    theirs = cell_histograms(images[1], "nri_uniform", 59).astype(np.float32)
    assert sorted(ours.T.tolist()) == sorted(theirs.T.tolist())


def test_a_ternary_pattern_splits_into_brighter_and_darker():
    options = {"radius": 1, "shape": "square", "rows": 1, "columns": 1}
    patch = np.array([[[50, 55, 60], [54, 50, 46], [45, 40, 50]]], np.float32)
    halves = LbpHistogram(codes="ternary", **options).transform(patch).reshape(2, 59)
    brighter, darker = patch >= 55, patch <= 45
    for half, marked in zip(halves, (brighter, darker), strict=True):
        binary = np.where(marked, 1, -1).astype(np.float32)
        binary[0, 1, 1] = 0
        assert np.array_equal(half, LbpHistogram(**options).transform(binary)[0])
    assert not np.array_equal(*halves)


def test_uneven_cells_cover_every_pixel(images):
    before = LbpHistogram(rows=5, columns=4, codes="all").transform(images)
    assert before.reshape(2, 20, -1).sum(axis=2) == pytest.approx(np.ones((2, 20)))
    images[:, -3, -3] = [-1, 256]
    after = LbpHistogram(rows=5, columns=4, codes="all").transform(images)
    assert not np.array_equal(before[:, -256:], after[:, -256:])


def test_lbph_takes_images_of_any_sizes():
    samples = [s for s in Demo(people=4).samples(0) if s.conditions["subset"] == "S1"]
    faces = [resize(load(s)[None], 100 + n, 140 - n)[0] for n, s in enumerate(samples)]
    result = evaluate(faces, [sample.subject for sample in samples], recipe="lbph")
    assert result.to_dict()["splits"]["all"]["rank1"] == 1


@pytest.mark.parametrize(
    ("folder", "protocol", "opencvs_errors"),
    [
        ("CroppedYale", "yaleb-single", 1129),
        ("att_faces", "folder-split:enroll=1", 114),
        ("att_faces", "folder-split:enroll=5", 16),
    ],
)
def test_lbph_makes_no_more_errors_than_opencvs(data, folder, protocol, opencvs_errors):
    splits = evaluate(data / folder, protocol=protocol, recipe="lbph").to_dict()["splits"].values()
    assert sum(split["probes"] * (1 - split["rank1"]) for split in splits) <= opencvs_errors
