"""Videos whose every frame shows its own number, and whose sound rises in pitch, so that any cut can be checked."""

import subprocess

import av
import numpy as np
import pyarrow as pa

import vidx

SIZE, _BITS = (96, 64), 9
_LOW_HZ, _HZ_A_SECOND, _SAMPLES = 300, 150, 8000


def numbered(number):
    """Bars of the number's bits over a steady picture. They are faint, so that they do not look like cuts."""
    frame = np.full((SIZE[1], SIZE[0], 3), 128, np.uint8)
    frame[16:] = np.linspace(30, 220, SIZE[0]).astype(np.uint8)[None, :, None]
    for bit in range(_BITS):
        frame[:16, 8 * bit : 8 * bit + 8] += 30 * ((number ^ number >> 1) >> bit & 1)
    return frame


def frame_numbers(path, turns=0):
    numbers = []
    with av.open(f"file:{path}") as file:
        for frame in file.decode(video=0):
            width, height = SIZE[:: -1 if turns % 2 else 1]
            pixels = np.rot90(frame.to_ndarray(width=width, height=height, format="gray"), -turns).astype(float)
            gray = [
                pixels[2:14, 8 * bit + 2 : 8 * bit + 6].mean() > pixels[2:14, 80:].mean() + 15 for bit in range(_BITS)
            ]
            numbers.append(sum(int(sum(gray[bit:]) % 2) << bit for bit in range(_BITS)))
    return numbers


def sweep(seconds):
    """ffmpeg's arguments for a tone whose pitch tells the time."""
    tone = f"aevalsrc=0.5*sin(2*PI*({_LOW_HZ}*t+{_HZ_A_SECOND / 2}*t*t)):s=16000:d={seconds}"
    return ["-f", "lavfi", "-i", tone]


def sound_of(path):
    with av.open(f"file:{path}") as file:
        resampler = av.AudioResampler("flt", "mono", _SAMPLES)
        return np.concatenate(
            [part.to_ndarray()[0] for frame in file.decode(audio=0) for part in resampler.resample(frame)]
        )


def heard_s(sound, at_s):
    """The moment of the sweep that is heard at this time."""
    window = sound[round((at_s - 0.1) * _SAMPLES) : round((at_s + 0.1) * _SAMPLES)]
    spectrum = np.abs(np.fft.rfft(window * np.hanning(len(window)), 2**16))
    return (spectrum.argmax() * _SAMPLES / 2**16 - _LOW_HZ) / _HZ_A_SECOND


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def quick_index(folder, *paths):
    """An index with the cheapest channels."""
    profile = folder / "quick.toml"
    profile.write_text("[channels.colour]\n[channels.texture]\n")
    index = vidx.open(folder / "index")
    index.ingest(*paths, profile=profile, jobs=1)
    return index


def named(*shot_ids):
    return pa.table({"shot_id": shot_ids})
