from fractions import Fraction

import av
import numpy as np
import pytest

from tests.media.clips import distance, pan, pixels_of, remux, scene, starts, write_video
from vidx.media.analysis import analyse
from vidx.media.display import tone_map


def keyframe(path):
    return pixels_of(analyse(path).shots[0].jpeg)


def tagged(**tags):
    def prepare(_, stream):
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)

    return prepare


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
def test_keyframes_are_upright(tmp_path, quarters, mirrored):
    def turn(_, stream):
        stream.set_display_rotation(90 * quarters, hflip=mirrored)

    footage = analyse(remux(write_video(tmp_path / "a.mp4", [scene(0)] * 3), tmp_path / "b.mp4", prepare=turn))
    expected = np.rot90(scene(0), quarters)[:, :: -1 if mirrored else 1]
    assert (footage.height, footage.width, 3) == expected.shape == pixels_of(footage.shots[0].jpeg).shape
    assert distance(pixels_of(footage.shots[0].jpeg), expected) < 6


@pytest.mark.parametrize(("extension", "codec"), [("mp4", "libx264"), ("ts", "libx264"), ("avi", "mpeg4")])
def test_anamorphic_video_is_unstretched(tmp_path, extension, codec):
    wide = tagged(sample_aspect_ratio=Fraction(4, 3))
    footage = analyse(write_video(tmp_path / f"v.{extension}", pan(0, 5, (480, 272)), codec=codec, prepare=wide))
    assert (footage.width, footage.height) == (640, 272)
    assert pixels_of(footage.shots[0].jpeg).shape == (204, 480, 3)


@pytest.mark.parametrize("flags", ["+ildct+ilme", "0"], ids=["flagged", "unflagged"])
def test_interlaced_video_has_no_combing(tmp_path, flags):
    fields = pan(1, 40, step=4) + pan(2, 40, step=4)
    odd = (np.arange(120) % 2 == 1)[:, None, None]
    frames = [np.where(odd, second, first) for first, second in zip(fields[::2], fields[1::2], strict=True)]
    shots = analyse(write_video(tmp_path / "v.mpg", frames, codec="mpeg2video", options={"flags": flags})).shots
    assert starts(shots) == [(0, 0, "start"), (20, 0.8, "cut")]

    def combing(picture):
        grey = picture.mean(axis=2)
        return np.abs(2 * grey[1:-1] - grey[2:] - grey[:-2]).mean()

    assert combing(pixels_of(shots[0].jpeg)) < combing(frames[10]) / 3


@pytest.mark.parametrize(
    ("size", "matrix", "tag", "full_range"),
    [
        ((160, 120), "ITU709", 1, False),
        ((160, 120), "ITU601", 6, True),
        ((160, 120), "ITU601", 2, False),
        ((960, 720), "ITU709", 2, False),
    ],
)
def test_colours_follow_the_tags_or_else_the_size(tmp_path, size, matrix, tag, full_range):
    vivid = np.full((size[1], size[0], 3), (30, 200, 60), np.uint8)
    frame = av.VideoFrame.from_ndarray(vivid, format="rgb24")
    frame = frame.reformat(format="yuv420p", dst_colorspace=matrix, dst_color_range=1 + full_range)
    frame.colorspace = tag
    path = write_video(tmp_path / "v.mp4", [frame], prepare=tagged(colorspace=tag, color_range=1 + full_range))
    assert distance(keyframe(path), vivid) < 2.5


def encode_pq(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def encode_hlg(nits):
    scene_light = nits / 1000 * (nits / 1000 @ [0.2627, 0.678, 0.0593])[..., None] ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene_light - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene_light <= 1 / 12, np.sqrt(3 * scene_light), bright)


@pytest.mark.parametrize(("transfer", "encode"), [(16, encode_pq), (18, encode_hlg)])
def test_an_ordinary_picture_graded_into_hdr_comes_back(tmp_path, transfer, encode):
    to_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    signal = encode(203 * (scene(3) / 255) ** 2.4 @ to_2020.T + 1e-6)
    frame = av.VideoFrame.from_ndarray((signal * 65535).astype(np.uint16), format="rgb48le")
    frame = frame.reformat(format="yuv420p10le", dst_colorspace="BT2020", dst_color_range=1)
    tags = tagged(color_trc=transfer, color_primaries=9, colorspace=9, color_range=1)
    path = write_video(tmp_path / "v.mp4", [frame], pix_fmt="yuv420p10le", options={"crf": "10"}, prepare=tags)
    assert distance(keyframe(path), scene(3)) < 6 < 12 < distance(255 * signal, scene(3))


def test_highlights_roll_off_without_clipping():
    nits = np.repeat([0, 20, 100, 203, 400, 1000] + [50] * 94, 3).reshape(1, -1, 3)
    levels = tone_map(encode_pq(nits).astype(np.float32), pq=True, wide_gamut=True)[0, :6, 1].astype(int)
    assert levels[0] == 0
    assert (np.diff(levels) > 3).all()
