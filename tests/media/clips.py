"""Generated clips with known boundaries, written with PyAV."""

import io
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from PIL import Image

SIZE = (160, 120)


def scene(seed, size=SIZE):
    """An RGB picture with shapes at several scales. Two seeds give unrelated pictures."""
    random = np.random.default_rng(seed)
    picture = np.zeros((size[1], size[0], 3)) + random.uniform(80, 170, 3)
    for cells, strength, style in [(3, 40, Image.BICUBIC), (9, 22, Image.NEAREST), (30, 10, Image.BICUBIC)]:
        noise = random.normal(0, strength, (cells, cells, 1)) + random.normal(0, strength / 2, (cells, cells, 3))
        planes = [Image.fromarray(plane.astype(np.float32)).resize(size, style) for plane in noise.transpose(2, 0, 1)]
        picture += np.dstack(planes)
    return picture.clip(0, 255).astype(np.uint8)


def pan(seed, count, size=SIZE, step=1):
    """`count` frames of one shot: a scene sliding by `step` pixels a frame, and back when it runs out."""
    width, height = size
    wide = scene(seed, (2 * width, height))
    lefts = (width - abs(n * step % (2 * width) - width) for n in range(count))
    return [wide[:, left : left + width] for left in lefts]


def edit(lengths, size=SIZE, seed=0):
    """Shots of these lengths in frames, joined by cuts."""
    return [frame for n, length in enumerate(lengths) for frame in pan(1000 * seed + n, length, size)]


def write_video(
    path,
    frames,
    rate=25,
    codec="libx264",
    *,
    pix_fmt="yuv420p",
    options=None,
    times=None,
    container=None,
    container_options=None,
    tags=None,
    prepare=None,
):
    """Encode RGB arrays or `av.VideoFrame`s, and return the path.

    `times` gives each frame's timestamp in seconds, and `prepare(file, stream)` runs before the header is written.
    """
    frames = iter(frames)
    first = next(frames)
    tick = 1 / Fraction(rate) if times is None else Fraction(1, 1000)
    with av.open(f"file:{path}", "w", format=container, container_options=container_options) as file:
        file.metadata.update(tags or {})
        stream = file.add_stream(codec, rate=Fraction(rate))
        encoder = stream.codec_context
        encoder.width, encoder.height = _frame(first).width, _frame(first).height
        encoder.pix_fmt, encoder.time_base, encoder.thread_count = pix_fmt, tick, 1
        encoder.options = _QUICK.get(codec, {"qmax": "5"}) | (options or {})
        if prepare:
            prepare(file, stream)
        for number, pixels in enumerate(chain([first], frames)):
            frame = _frame(pixels)
            frame.pts, frame.time_base = number if times is None else round(times[number] / tick), tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def read_video(path):
    """Every frame as an RGB array, by a plain decode."""
    with av.open(f"file:{path}") as file:
        return [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]


def _frame(pixels):
    if isinstance(pixels, av.VideoFrame):
        return pixels
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels, np.uint8), format="rgb24")


_QUICK = {
    "libx264": {"preset": "veryfast", "crf": "20"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
    "libvpx": {"deadline": "realtime", "cpu-used": "8", "b": "500k"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "b": "500k"},
    "libsvtav1": {"preset": "12"},
}


def remux(source, path, *, shift_s=0, alter=None, tags=None, sound_s=0, container_options=None, prepare=None):
    """Copy a video stream into a new file. `alter(number, data)` gives each packet's bytes, or None to drop it."""
    with av.open(f"file:{source}") as old, av.open(f"file:{path}", "w", container_options=container_options) as new:
        new.metadata.update(tags or {})
        sound = new.add_stream("aac", rate=8000, layout="mono") if sound_s else None
        stream = new.add_stream_from_template(old.streams.video[0])
        if prepare:
            prepare(new, stream)
        for number, packet in enumerate(packet for packet in old.demux(video=0) if packet.size):
            if data := alter(number, bytes(packet)) if alter else bytes(packet):
                copy, shift = av.Packet(data), round(shift_s / float(packet.time_base))
                copy.pts, copy.dts, copy.duration = packet.pts + shift, packet.dts + shift, packet.duration
                copy.time_base, copy.is_keyframe, copy.stream = packet.time_base, packet.is_keyframe, stream
                new.mux(copy)
        if sound:
            write_silence(new, sound, sound_s)
    return path


def write_silence(file, stream, seconds):
    frame = av.AudioFrame.from_ndarray(np.zeros((1, int(8000 * seconds)), np.float32), format="fltp", layout="mono")
    frame.sample_rate, frame.pts = 8000, 0
    file.mux(stream.encode(frame) + stream.encode())


def pixels_of(jpeg):
    return np.asarray(Image.open(io.BytesIO(jpeg)))


def distance(a, b):
    """The mean difference between two RGB pictures, at the size of the first."""
    resized = Image.fromarray(np.asarray(b, np.uint8)).resize(a.shape[1::-1], Image.BICUBIC)
    return np.abs(a.astype(float) - np.asarray(resized)).mean()


def starts(shots):
    return [(shot.start_frame, round(shot.start_s, 3), shot.transition) for shot in shots]
