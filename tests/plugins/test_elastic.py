"""The elastic verifier, and the recipe `robust` that is built on it."""

import itertools

import cv2
import numpy as np
import pytest

from faceplug import FaceplugError, evaluate
from faceplug.io.images import load
from faceplug_plugins.verifiers.elastic import Elastic
from faceplug_protocols.demo import Demo


@pytest.fixture
def images(rng):
    return rng.normal(size=(4, 50, 40)).astype(np.float32)


def score(verifier, enrolled, probes):
    return verifier.score([verifier.enroll(image[None]) for image in enrolled], probes)


def derivatives(image, elastic, top, left):
    """The 256 derivatives of one block, with coordinates clamped to the image."""
    scales = image, cv2.GaussianBlur(image, (0, 0), elastic.blur)
    found = []
    for scale, order, phase in (0, 1, 0), (0, 2, 1), (1, 1, 1), (1, 2, 0):
        places = [(2 * i + phase) * elastic.block // 8 for i in range(4)]
        for y, x, (dy, dx) in itertools.product(places, places, [(0, 1), (1, 0), (1, 1), (1, -1)]):
            steps = np.array([-1, 0, 1])
            ys = (top + y + steps * dy).clip(0, image.shape[0] - 1)
            xs = (left + x + steps * dx).clip(0, image.shape[1] - 1)
            fall, rise = np.diff(scales[scale][ys, xs])
            found.append(rise + fall if order == 1 else rise - fall)
    return np.array(found)


def naive(elastic, enrolled, probe):
    """The best tree of shifts, by recursion over every pair of neighbours' shifts."""
    (rows, spare_y), (columns, spare_x) = (divmod(side, elastic.block) for side in probe.shape)
    ranges = (range(-reach, reach + 1) for reach in (elastic.shift_y, elastic.shift_x))
    shifts = np.array(list(itertools.product(*ranges)))
    apart = np.abs(shifts[:, None] - shifts)

    def best(row, column):
        top, left = spare_y // 2 + row * elastic.block, spare_x // 2 + column * elastic.block
        own = derivatives(enrolled, elastic, top, left) < 0
        seen = np.array([derivatives(probe, elastic, top + y, left + x) > 0 for y, x in shifts])
        total = np.maximum((own != seen).sum(axis=1) - 128, 0) ** 2 // 64
        down, across = row - rows // 2, column - columns // 2
        children = [(row + step, column, 1) for step in (-1, 1) if step * down >= 0]
        if down == 0:
            children += [(row, column + s, elastic.stretch) for s in (-1, 1) if s * across >= 0]
        for y, x, reach in children:
            if 0 <= y < rows and 0 <= x < columns:
                options = best(y, x) - elastic.stiffness * apart.sum(axis=2)
                total = total + np.where(apart.max(axis=2) <= reach, options, -np.inf).max(axis=1)
        return total

    return best(rows // 2, columns // 2).max() / (rows * columns * 256)


@pytest.mark.parametrize(
    ("shape", "parameters"),
    [
        ((30, 30), {"shift_x": 2, "shift_y": 1, "stiffness": 1}),
        ((19, 26), {"block": 4, "shift_x": 1, "shift_y": 1, "stiffness": 0, "stretch": 1}),
        ((23, 17), {"block": 7, "shift_x": 0, "shift_y": 3, "stiffness": 2}),
        ((8, 35), {"block": 8, "shift_x": 3, "shift_y": 0, "stretch": 0}),
        ((10, 10), {"shift_x": 0, "shift_y": 0}),
    ],
)
def test_it_finds_the_best_field_of_shifts(rng, shape, parameters):
    elastic = Elastic(mirror=0, **parameters)
    enrolled, noise = rng.normal(size=(2, *shape)).astype(np.float32)
    probe = enrolled + 2 * noise + np.roll(enrolled, (1, -1), (0, 1))
    found = score(elastic, [enrolled], probe[None]).item()
    assert found == pytest.approx(naive(elastic, enrolled, probe))


def test_an_image_matches_itself_perfectly_and_its_mirror_image_less(images):
    scores = score(Elastic(mirror=0.8), images[:1], np.stack([images[0], images[0, :, ::-1]]))
    assert scores[0] == pytest.approx([1, 0.8])


def test_brightness_and_contrast_do_not_count(images):
    plain = score(Elastic(), images[:2], images)
    assert score(Elastic(), images[:2], images / 8 + 1) == pytest.approx(plain, abs=1e-3)


def test_shifts_are_forgiven_within_the_range_alone(images):
    probes = np.stack([np.roll(images[0], shift, axis=1) for shift in (3, 6)])
    within, beyond = score(Elastic(shift_x=3), images[:1], probes)[0]
    assert within > 0.8
    assert beyond < 0.05


def test_a_score_does_not_depend_on_its_tile(rng):
    images, elastic = rng.normal(size=(11, 30, 20)).astype(np.float32), Elastic()
    alone = [[score(elastic, [a], b[None]).item() for b in images[:2]] for a in images]
    np.testing.assert_allclose(score(elastic, images, images[:2]), alone, rtol=1e-12)


@pytest.mark.parametrize("power", [1, 2, 32])
def test_a_persons_images_join_in_a_power_mean(images, power):
    elastic = Elastic(power=power)
    singles = score(elastic, images, images)
    scores = elastic.score([elastic.enroll(images[:3]), elastic.enroll(images[3:])], images)
    np.testing.assert_allclose(scores, [(singles[:3] ** power).mean(0) ** (1 / power), singles[3]])


def test_a_blank_image_does_not_match_even_itself():
    blank = np.zeros((1, 30, 30), np.float32)
    assert score(Elastic(), blank, blank) == 0


def test_the_tallest_image_does_not_overflow(rng):
    image = rng.normal(size=(1, 127 * 4, 12)).astype(np.float32)
    assert score(Elastic(block=4, stiffness=30_000), image, image) == pytest.approx(1)


@pytest.mark.parametrize(
    ("shape", "message"),
    [((9, 40), "10x10 pixels or more"), ((1280, 40), "at most 127"), ((60, 40), "differ in size")],
)
def test_unusable_sizes_are_refused(images, shape, message):
    with pytest.raises(FaceplugError, match=message):
        score(Elastic(), images, np.zeros((1, *shape), np.float32))


def test_blank_and_noise_images_score_below_a_typical_impostor(registry, rng):
    pipeline = registry.pipeline("robust")
    faces = np.array([load(sample) for sample in Demo(people=6).samples()[::21]], np.float32)
    junk = np.concatenate([0 * faces[:1], 0 * faces[:1] + 255, rng.uniform(0, 255, faces.shape)])
    batch = np.concatenate([faces, junk], dtype=np.float32)
    for step in pipeline.preprocessors:
        batch = step.transform(batch)
    scores = score(pipeline.verifier, batch[:6], batch)
    assert scores[:, 6:].max() < np.median(scores[:, :6])


def test_robust_identifies_the_demo_in_every_light():
    result = evaluate(protocol="demo", recipe="robust")
    assert min(sheet["rank1"] for sheet in result.metrics.values()) > 0.95


def test_robust_on_yale_b_from_one_image(data):
    sheets = evaluate(data / "CroppedYale", protocol="yaleb-single", recipe="robust").metrics
    assert sum(round((1 - s["rank1"]) * s["probes"]) for s in sheets.values()) <= 8


def test_robust_verifies_in_the_dark(data):
    result = evaluate(data / "CroppedYale", protocol="yaleb-verify", recipe="robust")
    assert result["eval"]["hter"] <= 0.012


@pytest.mark.parametrize(("enrolled", "least"), [(5, 0.97), (1, 0.8)])
def test_robust_on_orl(data, enrolled, least):
    protocol = f"folder-split:enroll={enrolled}"
    result = evaluate(data / "att_faces", protocol=protocol, recipe="robust")
    assert result["all"]["rank1"] >= least
