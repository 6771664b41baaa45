"""Files put together from the streams of others, with no new encoding of their pictures."""

from contextlib import ExitStack
from fractions import Fraction

import av
import numpy as np

_RATE = 16_000


def mux(path, *sources, tones=(), packets=None, tags=None, aspect=None, slower=1):
    """Copy every stream of the sources, or only their first `packets`, and add a track of sound for each tone in Hz."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        new = stack.enter_context(av.open(f"file:{path}", "w"))
        new.metadata.update(tags or {})
        files = [stack.enter_context(av.open(f"file:{source}")) for source in sources]
        copied = [(file, [*file.streams.video, *file.streams.audio]) for file in files]
        twins = {stream: new.add_stream_from_template(stream) for _, streams in copied for stream in streams}
        if aspect:
            new.streams.video[0].codec_context.sample_aspect_ratio = Fraction(aspect)
        sounds = [new.add_stream("aac", rate=_RATE, layout="mono") for _ in tones]
        for file, streams in copied:
            for packet in [packet for packet in file.demux(streams) if packet.size][:packets]:
                packet.pts, packet.duration = packet.pts * slower, (packet.duration or 0) * slower
                packet.dts = None if packet.dts is None else packet.dts * slower
                packet.stream = twins[packet.stream]
                new.mux(packet)
        for stream, hertz in zip(sounds, tones, strict=True):
            samples = 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(files[0].duration / 1e6 * _RATE)) / _RATE)
            frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="fltp", layout="mono")
            frame.sample_rate, frame.pts = _RATE, 0
            new.mux(stream.encode(frame) + stream.encode())
    return path


def tone_of(path):
    """The loudest frequency of a file's first sound track, to 10 Hz, or None if it has no sound."""
    with av.open(f"file:{path}") as file:
        if not file.streams.audio:
            return None
        rate, samples = file.streams.audio[0].rate, np.hstack([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    return round(np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples), -1)
