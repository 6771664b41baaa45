"""Less usual kinds of file, and video with transparency."""

import io
import struct
from datetime import datetime

import av
import numpy as np
import pytest
from PIL import Image

from tests.media.clips import distance, edit, pan, pixels_of, scene, see_through, starts, write_picture, write_video
from vidx.media.analysis import analyse
from vidx.media.footage import MediaError, NoVideo
from vidx.media.hashing import identify
from vidx.media.names import is_media_name
from vidx.media.shots import detect_shots
from vidx.media.stills import is_still, read_picture

PICTURE = scene(5, (400, 300))
CUT = [(0, 0.0, "start"), (20, 0.8, "cut")]
WITH_ALPHA = [
    ("v.mov", "prores_ks", "yuva444p10le"),
    ("v.mov", "qtrle", "argb"),
    ("v.mov", "png", "rgba"),
    ("v.apng", "apng", "rgba"),
    ("v.webm", "libvpx-vp9", "yuva420p"),
    ("v.mkv", "ffv1", "bgra"),
]


def jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def tiff(*pictures):
    """A TIFF file from the tags and the data of each picture. All but the first are sub-pictures, as in raw files."""
    content, offsets = bytearray(8), []
    for tags, data in [*pictures[1:], pictures[0]]:
        is_first = len(offsets) == len(pictures) - 1
        tags = {273: [len(content)], 279: [len(data)], **tags, **({330: offsets} if is_first and offsets else {})}
        content += data + bytes(len(data) % 2)
        entries = b""
        for tag, values in sorted(tags.items()):
            kind = 2 if isinstance(values, str) else 1 if isinstance(values, bytes) else 4
            packed = values.encode() if kind == 2 else values if kind == 1 else struct.pack(f"<{len(values)}I", *values)
            if len(packed) > 4:
                content, packed = content + packed + bytes(len(packed) % 2), struct.pack("<I", len(content))
            entries += struct.pack("<HHI4s", tag, kind, len(values), packed)
        offsets = [*offsets, len(content)]
        content += struct.pack("<H", len(tags)) + entries + bytes(4)
    return b"II*\0" + struct.pack("<I", offsets[-1]) + content[8:]


def preview(pixels, *, as_jpeg=False, **more):
    height, width, _ = pixels.shape
    tags = {254: [1], 256: [width], 257: [height], 258: [8] * 3, 259: [1], 262: [2], 277: [3], 278: [height]}
    tags |= {int(name[1:]): values for name, values in more.items()}
    return (tags | {259: [7], 262: [6]}, jpeg(pixels)) if as_jpeg else (tags, pixels.tobytes())


def mosaic(pixels, compression=1):
    """What a sensor records: linear, dim and green, with one colour at each site."""
    light = (pixels / 255) ** 2.2 * [1000, 2000, 1300]
    sites = light[..., 1].copy()
    sites[::2, ::2], sites[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    tags = {254: [0], 256: [sites.shape[1]], 257: [len(sites)], 258: [16], 259: [compression], 262: [32803], 277: [1]}
    return tags | {278: [len(sites)], 33421: [2, 2], 33422: bytes([0, 1, 1, 2])}, sites.astype("<u2").tobytes()


THUMBNAIL = preview(scene(6))
DNG = {50706: bytes([1, 4, 0, 0])}


@pytest.mark.parametrize("extension", ["insv", "360"])
def test_the_videos_of_360_degree_cameras(tmp_path, extension):
    path = write_video(tmp_path / f"v.{extension}", edit([20, 20]), container="mp4")
    assert is_media_name(path.name)
    assert starts(analyse(path).shots) == CUT


@pytest.mark.parametrize("ending", [b"", b"--frame\r\n", b"--frame--\r\n"])
@pytest.mark.parametrize("length", [b"", b"Content-Length: %d\r\n"])
@pytest.mark.parametrize(
    "opening", [b"", b"\r\n", b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace\r\n\r\n"]
)
def test_multipart_motion_jpeg_is_not_damaged(tmp_path, opening, length, ending):
    header = b"--frame\r\nContent-Type: image/jpeg\r\n"
    parts = (header + (length and length % len(each)) + b"\r\n" + each + b"\r\n" for each in map(jpeg, edit([20, 20])))
    (path := tmp_path / "v.mjpg").write_bytes(opening + b"".join(parts) + ending)
    footage = analyse(path)
    assert (starts(footage.shots), footage.duration_s, footage.problem) == (CUT, 1.6, None)


def test_an_animated_apng_is_a_video_and_an_animated_png_stays_a_still(tmp_path):
    first, *rest = map(Image.fromarray, edit([20, 20]))
    for name in ("a.apng", "a.png"):
        first.save(tmp_path / name, "PNG", save_all=True, append_images=rest, duration=40)
    first.save(tmp_path / "single.apng", "PNG")
    assert starts(analyse(tmp_path / "a.apng").shots) == CUT
    for name in ("a.png", "single.apng"):
        assert is_still(tmp_path / name)
        assert starts(detect_shots(tmp_path / name)) == CUT[:1]


@pytest.mark.parametrize("name", ["a.dpx", "a.exr", "a.qoi", "a.sgi", "a.pcx", "a.j2k", "a.insp"])
def test_single_pictures(tmp_path, name):
    footage = analyse(path := write_picture(tmp_path / name, PICTURE))
    assert is_media_name(name)
    assert (footage.width, footage.height, footage.duration_s) == (400, 300, 0)
    assert distance(pixels_of(footage.shots[0].jpeg), PICTURE) < 4
    assert (read_picture(path.read_bytes()) == read_picture(path)).all()
    assert identify(path).fingerprint != identify(write_picture(path, scene(6))).fingerprint


@pytest.mark.parametrize("name", ["a.dpx", "a.exr"])
def test_a_truncated_film_frame_fails_with_the_cause(tmp_path, name):
    path = write_picture(tmp_path / name, PICTURE)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(MediaError, match="is damaged"):
        analyse(path)


@pytest.mark.parametrize("bits", [8, 16])
def test_photoshop_files(tmp_path, bits):
    planes = PICTURE.transpose(2, 0, 1)
    header = b"8BPS" + struct.pack(">H6xHIIHH", 1, 3, 300, 400, bits, 3) + bytes(14)
    data = planes if bits == 8 else (planes.astype(np.uint16) * 257).astype(">u2")
    (tmp_path / "a.psd").write_bytes(header + data.tobytes())
    assert distance(read_picture(tmp_path / "a.psd"), PICTURE) < 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.nef", tiff(THUMBNAIL, preview(PICTURE, as_jpeg=True), mosaic(PICTURE, 34713))),
        ("a.dng", tiff(preview(PICTURE, t50706=DNG[50706]), mosaic(scene(7, (800, 600))))),
        ("a.RAF", b"FUJIFILMCCD-RAW " + jpeg(scene(6)) + jpeg(PICTURE) + bytes(5000)),
        ("upright.nef", tiff(preview(scene(6), t274=[6]), preview(np.rot90(PICTURE), as_jpeg=True))),
        ("upright.dng", tiff(preview(np.rot90(PICTURE), t274=[6]), mosaic(PICTURE))),
        ("inner.dng", tiff(preview(scene(6), t274=[6]), preview(np.rot90(PICTURE)))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_raw_file_gives_its_largest_preview(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    footage = analyse(tmp_path / name)
    assert is_media_name(name)
    assert (footage.width, footage.height) == (400, 300)
    assert distance(pixels_of(footage.shots[0].jpeg), PICTURE) < 4


@pytest.mark.parametrize("as_jpeg", [False, True])
def test_raw_files_have_their_own_date_and_content(tmp_path, as_jpeg):
    for seed in (1, 2):
        shown = preview(PICTURE, as_jpeg=as_jpeg, t36867="2020:05:06 07:08:09\0")
        (tmp_path / f"{seed}.dng").write_bytes(tiff(shown, mosaic(scene(seed))))
    first, second = identify(tmp_path / "1.dng"), identify(tmp_path / "2.dng")
    assert first.tags.local_time == datetime(2020, 5, 6, 7, 8, 9)
    assert first.content != second.content


def test_a_dng_without_a_preview_is_developed(tmp_path):
    grey = (PICTURE * (118 / PICTURE.mean(axis=(0, 1)))).clip(0, 255).astype(np.uint8)
    tags, data = mosaic(grey)
    (tmp_path / "a.dng").write_bytes(tiff((tags | DNG, data)))
    assert distance(read_picture(tmp_path / "a.dng"), grey) < 10


@pytest.mark.parametrize("content", [tiff(THUMBNAIL, mosaic(PICTURE, 34713)), b"II*\0" + b"\xff" * 99, b"?"], ids=len)
def test_a_raw_file_with_nothing_to_show_is_skipped(tmp_path, content):
    (tmp_path / "a.nef").write_bytes(content)
    with pytest.raises(NoVideo, match="no preview of a useful size"):
        identify(tmp_path / "a.nef")


def test_what_nothing_reads_is_not_opened():
    assert not any(map(is_media_name, ["a.r3d", "a.braw", "a.jxl", "a.cin", "a.zip.001"]))


@pytest.mark.parametrize(("name", "codec", "pix_fmt"), WITH_ALPHA)
def test_the_colours_under_transparency_are_never_seen(tmp_path, name, codec, pix_fmt):
    frames, flat = see_through(pan(1, 40), hidden=edit([20, 20], seed=3))
    (shot,) = analyse(write_video(tmp_path / name, frames, codec=codec, pix_fmt=pix_fmt)).shots
    assert distance(pixels_of(shot.jpeg), flat[round(shot.keyframe_s * 25)]) < 4


def test_a_transparent_gif_is_white(tmp_path):
    pictures = [Image.fromarray(frame).quantize(200) for frame in pan(1, 10)]
    for picture in pictures:
        picture.paste(255, (0, 0, 80, 120))
    pictures[0].save(tmp_path / "a.gif", save_all=True, append_images=pictures[1:], transparency=255, disposal=2)
    assert pixels_of(analyse(tmp_path / "a.gif").shots[0].jpeg)[:, :70].min() > 245


def test_a_spare_byte_is_not_transparency(tmp_path):
    padded = (np.dstack([frame[..., ::-1], np.zeros_like(frame[..., 0])]) for frame in edit([20, 20]))
    frames = [av.VideoFrame.from_ndarray(each, format="bgra") for each in padded]
    assert starts(analyse(write_video(tmp_path / "v.avi", frames, codec="rawvideo", pix_fmt="bgra")).shots) == CUT
