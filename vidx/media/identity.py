"""What makes a file the same as another, or the same in part.

Indexes store these hashes, so what goes into them is part of the index format.
"""

from array import array
from dataclasses import dataclass, field

from vidx.media.tags import Tags


@dataclass(frozen=True)
class Identity:
    fingerprint: str
    content: str
    """A hash of every picture, page, sound and subtitle, and of the shape in which they show, whatever the container.

    Two files are copies if they have the same content and timing.
    """
    prefixes: "array[int]"
    """For each picture in turn, a hash of it and all before it. A recording that has grown has its earlier ones."""
    tags: Tags
    times_s: "array[float]" = field(default_factory=lambda: array("d", [0]))
    """When each of those pictures is shown, counting from the first of them."""
    lead_s: float = 0.0
    """When the video begins, on the same clock. An edit list may hide its first pictures."""
    size: tuple[int, int] | None = None
    """Of a video, as displayed."""
    reads_on: bool = False
    """Whether the video ends in the next file of a split recording."""
    unindexed: str | None = None
    """What the file holds besides the pictures that vidx indexes."""
    earlier: str | None = None
    """The fingerprint that was asked about, if this video begins with all of those pictures."""
    in_mp4: str | None = None
    """The fingerprint that the pictures of a transport stream would have in an MP4 file."""

    def timing(self, count: int | None = None) -> list[float]:
        """The lead, and the mean and greatest time of the first pictures, or of all.

        Containers round times differently, so these are compared with a tolerance, which no hash allows.
        """
        times_s = self.times_s[:count]
        return [self.lead_s, sum(times_s) / len(times_s), max(times_s)]
