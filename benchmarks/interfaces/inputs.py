"""The inputs. Each is made once, as a folder of footage."""

import shutil

import numpy as np
from PIL import Image, ImageOps

from benchmarks.timing import timed
from tests.media.clips import write_video

CLIPS, CLIP_FRAMES, CLIP_SIZE = 2000, 50, (640, 360)


def one_clip(shared, videos, folder):
    shutil.copy(shared / "data/shots/news.mp4", folder)


def many_clips(shared, videos, folder):
    """Two seconds each, panning over a photograph, in folders of a hundred."""
    width, height = CLIP_SIZE
    for number, path in enumerate(sorted((shared / "data/voc/images").iterdir())[:CLIPS]):
        picture = np.asarray(ImageOps.fit(Image.open(path).convert("RGB"), (width + CLIP_FRAMES, height)))
        (roll := folder / f"roll{number // 100:02}").mkdir(exist_ok=True)
        frames = [np.ascontiguousarray(picture[:, left : left + width]) for left in range(CLIP_FRAMES)]
        write_video(roll / f"{path.stem}.mp4", frames, 25, options={"preset": "superfast"})


def two_hours(shared, videos, folder):
    """The 720p edit at half its size, with sound, played thirteen times."""
    once, ffmpeg = folder / "once.mp4", ["ffmpeg", "-v", "error"]
    sources = ["-i", videos / "720p.mp4", "-f", "lavfi", "-i", "sine", "-shortest"]
    timed([[*ffmpeg, *sources, "-vf", "scale=640:360", "-preset", "veryfast", once]])
    timed([[*ffmpeg, "-stream_loop", 12, "-i", once, "-c", "copy", folder / "two-hours.mp4"]])
    once.unlink()


def four_k(shared, videos, folder):
    shutil.copy(videos / "4k.mp4", folder)


# How each is made, and how many concepts it is given.
INPUTS = {"clip": (one_clip, 2), "2000-clips": (many_clips, 200), "two-hours": (two_hours, 20), "4k": (four_k, 2)}


def footage(name, shared, videos, work):
    if not (folder := work / f"footage-{name}").exists():
        shutil.rmtree(draft := folder.with_suffix(".new"), ignore_errors=True)
        draft.mkdir(parents=True)
        INPUTS[name][0](shared, videos, draft)
        draft.rename(folder)
    return folder
