"""What must hold of every commit: videos are whole, and so is all that needs no source file to be derived."""

from dataclasses import dataclass

from vidx.derive.derivation import TALLY
from vidx.derive.updating import DERIVATIONS
from vidx.store.catalog import StoredFile
from vidx.store.snapshot import Snapshot


@dataclass(frozen=True)
class Fault:
    subject: str
    problem: str
    file: StoredFile | None = None


def gaps(snapshot: Snapshot) -> list[Fault]:
    kinds = (kind for kind in DERIVATIONS if not kind.needs_source)
    uncovered = [subject for kind in kinds for subject in kind.of(snapshot).uncovered(snapshot, thorough=True)]
    return [
        *(Fault(f"video {video_id}", "is not whole") for video_id in broken_videos(snapshot)),
        *(Fault(f"video {video_id}", "has no file on record") for video_id in videos_without_files(snapshot)),
        *(Fault(f"concept {name}", "lacks its summary or weights") for name in unsummarised_concepts(snapshot)),
        *(Fault(f"channel {name}", "lags behind its imported vectors") for name in snapshot.catalog.unbuilt_imports()),
        *(Fault(subject, "does not cover every video") for subject in uncovered),
    ]


def broken_videos(snapshot: Snapshot) -> list[int]:
    """Those whose row, shots and keyframes do not agree."""
    query = f"""
        SELECT video_id
        FROM (SELECT video_id, count(*) AS copies, any_value(status) AS status FROM stored.videos GROUP BY 1)
        FULL JOIN (SELECT video_id, {TALLY} AS shots FROM stored.shots GROUP BY 1) USING (video_id)
        FULL JOIN (SELECT video_id, {TALLY} AS keyframes FROM stored.keyframes GROUP BY 1) USING (video_id)
        FULL JOIN (SELECT DISTINCT video_id FROM files) USING (video_id)
        WHERE copies IS DISTINCT FROM 1 OR shots IS DISTINCT FROM keyframes OR (status = 'failed') != (shots IS NULL)
        ORDER BY 1
    """
    return [video_id for (video_id,) in snapshot.rows(query)]


def videos_without_files(snapshot: Snapshot) -> list[int]:
    return [row[0] for row in snapshot.rows("SELECT video_id FROM videos ANTI JOIN files USING (video_id) ORDER BY 1")]


def unsummarised_concepts(snapshot: Snapshot) -> list[str]:
    known = {name for (name,) in snapshot.rows("SELECT concept FROM concepts SEMI JOIN fusion_weights USING (concept)")}
    return [concept for concept in snapshot.catalog.detectors if concept not in known]
