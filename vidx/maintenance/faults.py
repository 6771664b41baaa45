"""What must hold of every commit: videos are whole, and every shot has all of its features and scores."""

from dataclasses import dataclass

from vidx.store.catalog import StoredFile
from vidx.store.snapshot import Snapshot

# Equal for two sets of rows only if they have the same shots, each as often. It needs no join, so it streams.
_TALLY = "(count(*), sum(hash(shot_id)))"


@dataclass(frozen=True)
class Fault:
    subject: str
    problem: str
    file: StoredFile | None = None


def gaps(snapshot: Snapshot) -> list[Fault]:
    return [
        *(Fault(f"video {video_id}", "is not whole") for video_id in broken_videos(snapshot)),
        *(Fault(f"video {video_id}", "has no file on record") for video_id in videos_without_files(snapshot)),
        *(Fault(f"channel {name}", "lacks features for some shots") for name in undescribed_channels(snapshot)),
        *(Fault(f"concept {name}", "lacks its summary or weights") for name in unsummarised_concepts(snapshot)),
        *(Fault(f"concept {name}", "lacks scores for some shots") for name in unscored_concepts(snapshot)),
    ]


def broken_videos(snapshot: Snapshot) -> list[int]:
    """Those whose row, shots and keyframes do not agree."""
    query = f"""
        SELECT video_id
        FROM (SELECT video_id, count(*) AS copies, any_value(status) AS status FROM stored.videos GROUP BY 1)
        FULL JOIN (SELECT video_id, {_TALLY} AS shots FROM stored.shots GROUP BY 1) USING (video_id)
        FULL JOIN (SELECT video_id, {_TALLY} AS keyframes FROM stored.keyframes GROUP BY 1) USING (video_id)
        FULL JOIN (SELECT DISTINCT video_id FROM files) USING (video_id)
        WHERE copies IS DISTINCT FROM 1 OR shots IS DISTINCT FROM keyframes OR (status = 'failed') != (shots IS NULL)
        ORDER BY 1
    """
    return [video_id for (video_id,) in snapshot.rows(query)]


def videos_without_files(snapshot: Snapshot) -> list[int]:
    return [row[0] for row in snapshot.rows("SELECT video_id FROM videos ANTI JOIN files USING (video_id) ORDER BY 1")]


def undescribed_channels(snapshot: Snapshot) -> list[str]:
    whole = _whole(snapshot, "features", "version")
    channels = snapshot.catalog["channels"].items() if snapshot.count("shots") else ()
    return [name for name, state in channels if (state["version"],) not in whole]


def unsummarised_concepts(snapshot: Snapshot) -> list[str]:
    known = {name for (name,) in snapshot.rows("SELECT concept FROM concepts SEMI JOIN fusion_weights USING (concept)")}
    return [concept for concept in snapshot.catalog["detectors"] if concept not in known]


def unscored_concepts(snapshot: Snapshot) -> list[str]:
    whole = _whole(snapshot, "scores", "concept, channel") | _whole(snapshot, "fused_scores", "concept")
    detectors = snapshot.catalog["detectors"].items() if snapshot.count("shots") else ()
    return [name for name, files in detectors if not whole >= {(name,), *((name, channel) for channel in files)}]


def _whole(snapshot: Snapshot, table: str, columns: str) -> set[tuple[str, ...]]:
    """The values of these columns that have one row for each shot."""
    query = f"SELECT {columns} FROM stored.{table} GROUP BY ALL HAVING {_TALLY} = (SELECT {_TALLY} FROM stored.shots)"
    return set(snapshot.rows(query))
