import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from tests.media.clips import distance, pixels_of, scene
from vidx.media.analysis import analyse
from vidx.media.footage import MasterShot, MediaError
from vidx.media.stills import read_picture

PICTURE = scene(5)
GREY = np.asarray(Image.fromarray(PICTURE).convert("L"))


def test_a_still_is_one_shot_with_a_small_bare_keyframe(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({0x9003: "2020:05:06 07:08:09", 0x9011: "+02:00"})
    Image.fromarray(scene(1, (2000, 1000))).save(tmp_path / "a.jpg", exif=exif, comment="private")
    footage = analyse(tmp_path / "a.jpg")
    (shot,) = footage.shots
    assert (shot.start_frame, shot.end_frame, shot.start_s, shot.end_s, shot.blank) == (0, 1, 0, 0, False)
    assert (footage.width, footage.height, footage.frame_rate) == (2000, 1000, None)
    assert pixels_of(shot.jpeg).shape == (240, 480, 3)
    assert b"private" not in shot.jpeg
    assert b"2020:05" not in shot.jpeg


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp", "heic"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, PICTURE[:, ::-1]),
        (3, PICTURE[::-1, ::-1]),
        (6, np.rot90(PICTURE)),
        (8, np.rot90(PICTURE, -1)),
        (99, PICTURE),
    ],
)
def test_exif_orientation_is_applied(tmp_path, extension, orientation, stored):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(stored).save(path := tmp_path / f"a.{extension}", exif=exif.tobytes())
    footage = analyse(path)
    assert (footage.width, footage.height) == (160, 120)
    assert distance(pixels_of(footage.shots[0].jpeg), PICTURE) < 7


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("cmyk.jpg", Image.fromarray(PICTURE).convert("CMYK"), PICTURE),
        ("palette.gif", Image.fromarray(PICTURE).quantize(), PICTURE),
        ("opaque.png", Image.fromarray(PICTURE).convert("RGBA"), PICTURE),
        ("grey.bmp", Image.fromarray(GREY), np.dstack([GREY] * 3)),
        ("grey-alpha.png", Image.fromarray(GREY).convert("LA"), np.dstack([GREY] * 3)),
        ("16-bit.png", Image.fromarray(GREY.astype(np.uint16) * 257), np.dstack([GREY] * 3)),
        ("12-bit.tif", Image.fromarray(GREY.astype(np.uint16) * 16), np.dstack([GREY] * 3)),
        ("float.tif", Image.fromarray(GREY.astype(np.float32) / 255), np.dstack([GREY] * 3)),
    ],
)
def test_every_kind_of_pixel_becomes_rgb(tmp_path, name, image, expected):
    image.save(tmp_path / name)
    assert distance(read_picture(tmp_path / name), expected) < 6
    assert (read_picture((tmp_path / name).read_bytes()) == read_picture(tmp_path / name)).all()


def test_what_is_transparent_is_white(tmp_path):
    Image.fromarray(np.dstack([PICTURE, np.zeros_like(GREY)])).save(tmp_path / "a.png")
    assert (read_picture(tmp_path / "a.png") == 255).all()
    assert analyse(tmp_path / "a.png").shots[0].blank


@pytest.mark.parametrize(("size", "shape"), [((1, 1), (1, 1, 3)), ((5000, 2), (1, 480, 3))])
def test_extreme_shapes(tmp_path, size, shape):
    Image.new("RGB", size).save(tmp_path / "a.png")
    assert pixels_of(analyse(tmp_path / "a.png").shots[0].jpeg).shape == shape


def test_200_megapixels_are_read(tmp_path):
    Image.new("L", (16320, 12240), 90).save(tmp_path / "a.jpg")
    limit = Image.MAX_IMAGE_PIXELS
    assert read_picture(tmp_path / "a.jpg").shape == (360, 480, 3)
    assert limit == Image.MAX_IMAGE_PIXELS


def test_a_huge_still_is_refused_from_its_header():
    Image.new("L", (1, 1)).save(file := io.BytesIO(), "PNG")
    content = bytearray(file.getvalue())
    content[16:24] = struct.pack(">II", 50_000, 50_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(MediaError, match="50000x50000, past the limit of 500 megapixels"):
        read_picture(bytes(content))


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp", "gif", "heic"])
def test_a_truncated_still_fails_with_the_cause(tmp_path, extension):
    Image.fromarray(PICTURE).save(path := tmp_path / f"a.{extension}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(MediaError, match="picture"):
        analyse(path)


def test_a_still_has_a_shot_for_each_master_shot(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    shots = analyse(tmp_path / "a.png", master_shots=[MasterShot("shot1_1", 0, 1)]).shots
    assert [shot.transition for shot in shots] == ["master"]


def test_a_still_loads_no_video_library(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.jpg")
    code = (
        "import sys, pathlib; from vidx.media import analysis, hashing; path = pathlib.Path(sys.argv[1]);"
        "analysis.analyse(path); hashing.identify(path); print({'av', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.jpg"], text=True) == "set()\n"
