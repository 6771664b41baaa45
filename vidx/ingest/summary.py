"""What an ingest says of the videos that it took out of the rankings, and of pictures that it did not index."""

import logging
from collections.abc import Collection, Sequence

from vidx.ingest.batch import Outcome
from vidx.quoting import among_videos
from vidx.store.snapshot import Snapshot

log = logging.getLogger(__name__)

_NAMED = 10  # beyond this, only videos with labels are named one by one

_REPLACED = """
    SELECT
        old.video_id, old.path,
        if(row_number() OVER (PARTITION BY fingerprint ORDER BY video_id) = 1, coalesce(labels, 0), 0) AS affected,
        coalesce(old.superseded_by, (
            SELECT max(video_id) FROM stored.videos AS new WHERE new.fingerprint = old.fingerprint AND NOT new.replaced
        )) AS successor
    FROM stored.videos AS old LEFT JOIN stored.replaced_labels USING (fingerprint)
    WHERE old.replaced AND old.video_id NOT IN (SELECT unnest(?::INTEGER[]))
    ORDER BY affected DESC, successor NULLS FIRST, old.path
"""


def report_replaced(snapshot: Snapshot, earlier: Collection[int]) -> None:
    """`earlier` has the videos that were out of the rankings already."""
    if not set(snapshot.catalog.replaced).difference(earlier):
        return
    videos = snapshot.rows(_REPLACED, list(earlier))
    affected = sum(labels for _, _, labels, _ in videos)
    log.warning("Videos replaced, and so out of the rankings: %d. Labels affected: %d.", len(videos), affected)
    named = [video for number, video in enumerate(videos) if number < _NAMED or video[2]]
    for video_id, path, labels, successor in named:
        fate = "its file now holds something else" if successor is None else f"video {successor} has its pictures now"
        kept = "" if successor is None else ", and any labels"
        if labels:
            kept = f". Its labels ({labels}) are kept and exported, and apply again if its footage is ingested"
        log.warning("Replaced: %s (video %d): %s%s.", path, video_id, fate, kept)
    if len(videos) > len(named):
        listing = 'vidx sql "FROM videos WHERE replaced"'
        log.warning("Replaced: %d more, which affect no labels. List them: %s", len(videos) - len(named), listing)
    gone = among_videos(video_id for video_id, _, _, successor in videos if successor is None)
    query = f"SELECT count(*) FROM stored.videos SEMI JOIN stored.imported USING (fingerprint) WHERE {gone}"
    if count := snapshot.rows(query)[0][0]:
        log.warning("Replaced videos that had imported vectors: %d. Import vectors for their new content.", count)


def report_unindexed(outcomes: Sequence[Outcome]) -> None:
    if outcomes:
        example = f"{outcomes[0].path} has {outcomes[0].unindexed}"
        log.warning("Files of which only one page or video stream is indexed: %d. %s.", len(outcomes), example)
