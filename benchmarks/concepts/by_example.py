"""Does an altered picture find its own shot first? python -m benchmarks.concepts.by_example SET_DIR WORK_DIR"""

import argparse
import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.concepts.sets import unlabelled_copy
from benchmarks.timing import print_head, print_row


def rescaled(picture, random):
    return picture.resize((np.array(picture.size) * random.choice([0.5, 0.7, 1.5, 2])).astype(int).tolist())


def captioned(picture, random):
    picture, (width, height) = picture.copy(), picture.size
    pen = ImageDraw.Draw(picture)
    pen.rectangle([0, 0.82 * height, width, height], tuple(random.integers(0, 160, 3).tolist()))
    pen.text((6, 0.85 * height), "BREAKING: a caption over the picture", "white", font_size=0.09 * height)
    return picture


def cropped(picture, random):
    """A fifth of both the width and the height, so over a third of the area."""
    size = np.array(picture.size)
    corner = random.random(2) * size / 5
    return picture.crop((*corner, *(corner + size * 0.8)))


def everything(picture, random):
    return rescaled(captioned(cropped(picture, random), random), random)


# Each change, and the quality of the JPEG that it is then saved as.
CHANGES = {
    "rescaled": (rescaled, 90),
    "recompressed": (lambda picture, _: picture, 20),
    "captioned": (captioned, 90),
    "cropped": (cropped, 90),
    "all four": (everything, 40),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--profiles", nargs="+", default=["default", "civr07", "neural"])
    arguments = parser.parse_args()
    print_head("Profile", *CHANGES)
    for profile in arguments.profiles:
        index, random = (
            unlabelled_copy(arguments.photographs, profile, arguments.work, "example"),
            np.random.default_rng(0),
        )
        paths = random.choice(index.sql("SELECT path FROM videos ORDER BY 1").fetchall(), arguments.queries, False)[
            :, 0
        ]
        shares = []
        for change, quality in CHANGES.values():
            hits = 0
            for path in paths:
                change(Image.open(path).convert("RGB"), random).save(file := io.BytesIO(), "JPEG", quality=quality)
                hits += index.search(like=file.getvalue(), top=1).fetchall()[0][2] == path
            shares.append(f"{hits / len(paths):.0%}")
        print_row(f"`{profile}`", *shares)


if __name__ == "__main__":
    main()
