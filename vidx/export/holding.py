"""A hit of an image sequence as pictures at a steady rate."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import repeat

import numpy as np
from PIL import Image

from vidx.export.sources import Hit
from vidx.media.container import Container
from vidx.media.decoder import Decoder, nothing_decodes
from vidx.media.display import Orientation
from vidx.media.flattening import to_rgb


def held_pictures(container: Container, hit: Hit, first_picture_s: float) -> Iterator[Image.Image]:
    """One RGB picture for each frame number in the hit. The one before stands in for a missing or damaged frame."""
    sequence, decoder = container.sequence, Decoder(container)
    assert sequence
    due, end = (round((first_picture_s + time_s) * sequence.rate) for time_s in (hit.start_s, hit.end_s))
    numbers, held = list(sequence.frames), None
    for packet in sequence.packets(None, skip=bisect_right(numbers, numbers[0] + due) - 1):
        if (number := packet.pts or 0) >= end:
            break
        for _, frame in decoder.decode(number, packet):
            if held and number > due:
                yield from repeat(held, number - due)
                due = number
            held = Image.fromarray(np.ascontiguousarray(Orientation.of(frame).apply(to_rgb(frame))))
    if held is None:
        raise nothing_decodes(container)
    yield from repeat(held, max(1, end - due))
