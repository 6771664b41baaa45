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


def visit(share, moving, resting, seed=1):
    """A thing of this share of the width and height slides in, rests, and slides out on the other side."""
    width, height = SIZE
    thing = Image.fromarray(scene(seed, (int(share * width), int(share * height))))
    rest, frames = (width - thing.width) // 2, []
    for left in [*np.linspace(width, rest, moving), *[rest] * resting, *np.linspace(rest, -thing.width, moving)]:
        picture = Image.fromarray(scene(0))
        picture.paste(thing, (round(left), height // 8))
        frames.append(np.asarray(picture))
    return frames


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


def write_picture(path, pixels):
    """An RGB or RGBA picture in the format that its name says. OpenEXR holds linear light, times alpha."""
    if path.suffix == ".exr":
        levels = pixels.astype(np.float32) / 255
        light = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4).astype(np.float32)
        if pixels.shape[2] == 4:
            light = np.dstack([light[..., :3] * levels[..., 3:], levels[..., 3]])
        frame = av.VideoFrame.from_ndarray(light, format="gbrapf32le" if pixels.shape[2] == 4 else "gbrpf32le")
    elif path.suffix in (".dpx", ".qoi"):
        frame = _frame(pixels).reformat(format="gbrp10be" if path.suffix == ".dpx" else "rgb24")
    else:
        Image.fromarray(pixels).save(path, "JPEG" if path.suffix == ".insp" else None)
        return path
    encoder = av.CodecContext.create(path.suffix[1:], "w")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, frame.format.name
    path.write_bytes(b"".join(map(bytes, encoder.encode(frame) + encoder.encode())))
    return path


def write_frames(pattern, frames, first=1):
    """An image sequence, whose pattern is returned."""
    pattern.parent.mkdir(parents=True, exist_ok=True)
    for number, pixels in enumerate(frames, first):
        write_picture(pattern.with_name(pattern.name % number), pixels)
    return pattern


def see_through(frames, hidden):
    """RGBA frames whose left three quarters are transparent over `hidden`, and how they look on white."""
    layered, flat = [], []
    for shown, under in zip(frames, hidden, strict=True):
        opaque = np.broadcast_to(np.arange(shown.shape[1]) >= 0.75 * shown.shape[1], shown.shape[:2])[..., None]
        rgba = np.dstack([np.where(opaque, shown, under), 255 * opaque]).astype(np.uint8)
        layered.append(av.VideoFrame.from_ndarray(rgba, format="rgba"))
        flat.append(np.where(opaque, shown, 255))
    return layered, flat


def split(whole, folder, offsets, names=None):
    """A file's bytes as consecutive files, as a recorder splits them."""
    content, edges = whole.read_bytes(), sorted({0, *offsets})
    names = names or [f"{number:05}{whole.suffix}" for number in range(1, len(edges) + 1)]
    for name, start, end in zip(names, edges, [*edges[1:], None], strict=True):
        (folder / name).write_bytes(content[start:end])
    return [folder / name for name in names]
