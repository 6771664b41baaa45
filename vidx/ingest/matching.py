"""How the pictures of a file relate to those of a stored video."""

from bisect import bisect_left
from typing import Any

from vidx.ingest.sources import Source
from vidx.labels.passing import Retiming
from vidx.media.identity import Identity
from vidx.store.snapshot import Snapshot

Row = dict[str, Any]

_SLACK_S = 0.05  # containers round times, and some shift the last frames by one
_LEAD_SLACK_S = 0.01
# A recording that is still being written may end inside a picture. In a shorter video, that picture counts for much.
_FEWEST_TO_IGNORE_LAST = 10


def hashes(identity: Identity) -> Row:
    """The columns of `videos` that record an identity."""
    prefixes = identity.prefixes
    but_last = prefixes[-2] if len(prefixes) >= _FEWEST_TO_IGNORE_LAST else None
    return {
        "content": identity.content,
        "pictures": prefixes[-1],
        "pictures_but_last": but_last,
        "timing": identity.timing(),
    }


def has_same_pictures(video: Row, identity: Identity) -> bool:
    """Whether both show the same pictures at the same times, and so can share their labels."""
    if video["content"] is None:  # format 1 knows only the fingerprint
        known = {video["fingerprint"], *(video["aliases"] or ())} - {None}
        return not known.isdisjoint([identity.fingerprint, identity.in_mp4])
    return video["pictures"] == identity.prefixes[-1] and retiming(video, identity) == Retiming()


def is_copy(video: Row, identity: Identity) -> bool:
    """Whether the file can stand for the video. In a video of format 1, the first file to be hashed sets the sound."""
    if video["content"] is None:
        fits = identity.size in (None, (video["width"], video["height"])) and not identity.reads_on
    else:
        fits = video["content"] == identity.content
    return fits and has_same_pictures(video, identity)


def retiming(video: Row, identity: Identity) -> Retiming | None:
    """Where the video's pictures are in the file, if the file begins with all of them."""
    if video["content"] is None:
        return Retiming() if identity.earlier and identity.earlier == video["fingerprint"] else None
    prefixes = identity.prefixes
    if video["pictures"] in prefixes:
        count = prefixes.index(video["pictures"]) + 1
    elif video["pictures_but_last"] in prefixes[:-1]:
        count = prefixes.index(video["pictures_but_last"]) + 2
    else:
        return None
    (old_lead_s, old_mean_s, old_last_s), (lead_s, mean_s, last_s) = video["timing"], identity.timing(count)
    # Footage can be given another frame rate without being encoded again.
    scale = last_s / old_last_s if old_last_s and abs(last_s - old_last_s) > _SLACK_S else 1.0
    shift_s = scale * old_lead_s - lead_s
    if abs(scale * old_mean_s - mean_s) > _SLACK_S:
        return None
    return Retiming(scale, shift_s if abs(shift_s) > _LEAD_SLACK_S else 0.0)


class StoredContent:
    """The videos that an index has, held compactly: enough to tell that a file should need no decoding."""

    def __init__(self, snapshot: Snapshot) -> None:
        query = """
            SELECT coalesce(content, fingerprint), segmentation FROM stored.videos
            WHERE fingerprint IS NOT NULL ORDER BY 1
        """
        self._hashes, self._segmentations = snapshot.table(query).combine_chunks().columns
        self._added: set[tuple[str, str]] = set()

    def add(self, source: Source, identity: Identity) -> None:
        self._added.add((identity.content, source.segmentation))

    def has(self, source: Source, identity: Identity) -> bool:
        for wanted in filter(None, [identity.content, identity.fingerprint, identity.in_mp4]):
            row = bisect_left(self._hashes, wanted, key=str)
            while row < len(self._hashes) and str(self._hashes[row]) == wanted:
                if source.accepts(str(self._segmentations[row])):
                    return True
                row += 1
        return (identity.content, source.segmentation) in self._added
