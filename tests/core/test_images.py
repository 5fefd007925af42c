import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import faceplug
from faceplug import FaceplugError, Sample
from faceplug.io.images import MAX_PIXELS, load, read_image, size_of


@pytest.fixture
def grey(rng):
    return rng.integers(0, 256, (40, 30), np.uint8)


def write_pnm(path, pixels, maxval, plain=False):
    values = np.rint(pixels / 255 * maxval).astype(">u2" if maxval > 255 else "u1")
    kind = (2 if plain else 5) + (pixels.ndim == 3)
    header = f"P{kind}\n# a comment\n{pixels.shape[1]} {pixels.shape[0]}\n{maxval}\n"
    body = " ".join(map(str, values.ravel())).encode() if plain else values.tobytes()
    path.write_bytes(header.encode() + body)
    return path


def write_sideways(path, pixels, orientation=6, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.rot90(pixels)).save(path, exif=exif.tobytes(), **options)
    return path


def write_16_bits(path, pixels):
    Image.fromarray(pixels.astype(np.uint16) * 257).save(path)
    return path


@pytest.mark.parametrize("maxval", [255, 1023, 4095, 65535])
@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("colour", [False, True])
def test_a_pnm_of_any_depth_loads_as_its_8_bit_original(tmp_path, grey, maxval, plain, colour):
    path = write_pnm(tmp_path / "a.pnm", np.dstack([grey] * 3) if colour else grey, maxval, plain)
    np.testing.assert_array_equal(read_image(path), grey)


def test_a_small_maxval_is_white(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 3 1 15\n\x00\x05\x0f")
    assert read_image(tmp_path / "a.pgm").tolist() == [[0, 85, 255]]


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_16_bits_load_as_their_8_bit_original(tmp_path, grey, name):
    np.testing.assert_array_equal(read_image(write_16_bits(tmp_path / name, grey)), grey)


def test_12_bit_data_in_a_16_bit_file_keeps_all_its_levels(tmp_path):
    Image.fromarray(np.arange(4096, dtype=np.uint16).reshape(64, 64)).save(tmp_path / "a.png")
    assert len(np.unique(read_image(tmp_path / "a.png"))) == 4096


def test_8_bit_data_in_a_16_bit_file_is_refused_and_not_loaded_black(tmp_path, grey):
    Image.fromarray(grey.astype(np.uint16)).save(tmp_path / "a.png")
    with pytest.raises(FaceplugError, match=r"a\.png.*spans 0 to 255.*Save it in 8 bits"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("orientation", range(10))
def test_every_exif_orientation_is_applied_as_pillow_does(tmp_path, grey, name, orientation):
    path = write_sideways(tmp_path / name, grey, orientation)
    with path.open("rb") as file:
        expected = ImageOps.exif_transpose(Image.open(file)).convert("L")
    np.testing.assert_array_equal(read_image(path), expected)
    assert size_of(Sample("a", "a", path)) == expected.size


def test_deep_and_sideways_files_score_as_the_clean_ones(tmp_path, rng):
    faces = rng.integers(0, 256, (6, 24, 20), np.uint8)
    writers = {
        "clean": lambda path, face: write_pnm(path, face, 255),
        "1023": lambda path, face: write_pnm(path, face, 1023),
        "deep": write_16_bits,
        "sideways": write_sideways,
    }
    scores = {}
    for form, write in writers.items():
        for number, face in enumerate(faces):
            (folder := tmp_path / form / str(number % 2)).mkdir(parents=True, exist_ok=True)
            write(folder / f"{number}.png", face)
        result = faceplug.evaluate(tmp_path / form, extractors=["pixels"], verifier="knn")
        scores[form] = result.scores["all"].values.tolist()
    assert len(set(scores["clean"])) > 1
    assert scores == dict.fromkeys(writers, scores["clean"])


@pytest.mark.parametrize("ending", ["pgm", "jpg", "png", "bmp", "gif", "tif", "webp", "jp2", "10"])
@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_a_cut_file_is_an_error_that_names_it(tmp_path, grey, ending, share):
    path = tmp_path / f"cut.{ending}"
    if ending == "10":
        write_pnm(path, grey, 1023)
    else:
        Image.fromarray(grey).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(FaceplugError, match=rf"Cannot read the image .*cut\.{ending}: \w"):
        read_image(path)


@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_pixel_limit_is_checked_before_decoding(tmp_path, side):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDATundecodable"))
    with pytest.raises(FaceplugError, match=f"more than {MAX_PIXELS:,} pixels"):
        read_image(tmp_path / "a.png")


def test_content_decides_the_format(tmp_path, grey):
    Image.fromarray(grey).save(tmp_path / "a.jpg", "GIF")
    np.testing.assert_array_equal(read_image(tmp_path / "a.jpg"), grey)


def test_a_colour_file_and_a_colour_array_give_the_same_grey(tmp_path, rng):
    colour = rng.integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(colour).save(tmp_path / "a.png")
    from_file = read_image(tmp_path / "a.png")
    np.testing.assert_allclose(from_file, load(Sample("a", "a", colour)), atol=1)


def test_a_sideways_heic_loads_upright_or_names_its_extra(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    ramp = np.add.outer(2 * np.arange(96), np.arange(64)).astype(np.uint8)
    pillow_heif.register_heif_opener()
    path = write_sideways(tmp_path / "a.heic", ramp, quality=95)
    assert b"irot" in path.read_bytes()
    np.testing.assert_allclose(read_image(path), ramp, atol=4)

    code = (
        "import sys; sys.modules['pillow_heif'] = None\n"
        "from faceplug.io.images import read_image; read_image(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert "a.heic: HEIC needs the heic extra: pip install" in done.stderr
