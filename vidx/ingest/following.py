"""Labels and imported vectors follow their pictures into a grown or retimed recording, or from stills to a sequence."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from vidx.ingest.matching import Row, has_same_pictures, retiming
from vidx.ingest.register import Register, fingerprints, path_of
from vidx.ingest.sources import Reading
from vidx.labels.passing import Retiming, pass_labels, pass_vectors
from vidx.media.identity import Identity
from vidx.media.sequences import frame_time_s, frames_of
from vidx.store.writer import Commit

log = logging.getLogger(__name__)

_NARROWED = """
    SELECT DISTINCT ON (sequence, given.fingerprint)
        given.* REPLACE (greatest(given.start_s, new.start_s) AS start_s, least(given.end_s, new.end_s) AS end_s)
    FROM stored.labels AS given
    JOIN stored.shots AS old USING (shot_id, start_s)
    JOIN (SELECT video_id FROM stored.videos WHERE segmentation SIMILAR TO 'detected [^,]*') USING (video_id)
    JOIN (SELECT fingerprint, min(start_s) AS start_s, max(end_s) AS end_s FROM views GROUP BY fingerprint, view_frame)
        AS new ON new.fingerprint = given.fingerprint AND new.start_s <= old.keyframe_s AND old.keyframe_s < new.end_s
    WHERE new.start_s > given.start_s OR new.end_s < given.end_s
"""


def follow_labels(commit: Commit, register: Register, reading: Reading, video: Row, before: Row | None) -> None:
    """`video` has just entered the rankings, at a path that held `before`."""
    assert reading.identity
    for old in register.related(reading.identity):
        if old["fingerprint"] == video["fingerprint"] or old["superseded_by"]:
            continue
        if (change := retiming(old, reading.identity)) is None:
            continue
        register.check(register.files(old, "present", "missing"))
        is_whole = old["pictures"] == video["pictures"]
        # A film may begin with the very bytes of a title sequence, which is no earlier state of it.
        if register.files(old, "present") and old is not before and not is_whole:
            continue
        missing = register.files(old, "missing")
        if not register.files(old, "present") and all(_was_renamed(row, reading) for row in missing):
            for row in missing:
                register.change_file(row, state="replaced")
            register.put_video(old, superseded_by=video["video_id"], retiming=list(change))
        pass_labels(commit, old, video, change, keep=register.needs_labels(old))
        pass_vectors(commit, old, video, change)


def narrow_labels(commit: Commit, added: Sequence[tuple[Reading, Row]]) -> None:
    """A shot of format 1 may hold moments that its keyframe does not show, and that whoever labelled it never saw.

    When such footage is split at its changes, the shot's label keeps to the pieces that look like that keyframe.
    """
    views = [
        {"fingerprint": video["fingerprint"], "view_frame": s.view_frame, "start_s": s.start_s, "end_s": s.end_s}
        for reading, video in (added if commit.count("labels") else ())
        if reading.footage and reading.source.master_shots is None
        for s in reading.footage.shots
    ]
    if not views:
        return
    commit.connection.register("views", pa.Table.from_pylist(views))
    if narrowed := commit.table(_NARROWED):
        commit.connection.register("narrowed", narrowed)
        commit.delete("labels", "(sequence, fingerprint) IN (SELECT (sequence, fingerprint) FROM narrowed)")
        commit.append("labels", narrowed)
        log.warning("Labels that now keep to the part of their shot that its keyframe showed: %d.", len(narrowed))


def share_labels(commit: Commit, register: Register, identity: Identity, video: Row) -> None:
    """Format 1 gave the same pictures another fingerprint in another container. Once that is known, they have one."""
    for twin in register.related(identity):
        if twin["fingerprint"] != video["fingerprint"] and has_same_pictures(twin, identity):
            pass_labels(commit, twin, video, Retiming(), keep=False)
            pass_vectors(commit, twin, video, Retiming())
            commit.delete("imported", "fingerprint = ?", twin["fingerprint"])
            for each in register.sharing_labels(twin):
                aliases = sorted({each["fingerprint"], *(each["aliases"] or ())})
                register.put_video(each, fingerprint=video["fingerprint"], aliases=aliases)


def claim_waiting_labels(commit: Commit, entered: Sequence[tuple[Identity, Row]]) -> None:
    """Labels that were imported before their footage may name it as it was in another container, or when shorter."""
    query = "SELECT DISTINCT fingerprint, pictures FROM stored.labels WHERE path IS NOT NULL"
    waiting = f"{query} AND fingerprint NOT IN (SELECT fingerprint FROM stored.videos WHERE fingerprint IS NOT NULL)"
    rows = commit.rows(waiting) if entered and commit.count("labels") else []
    by_hash = {key: fingerprint for fingerprint, pictures in rows for key in (fingerprint, pictures)}
    for identity, video in entered if by_hash else ():
        for fingerprint in {by_hash[key] for key in by_hash.keys() & {*fingerprints(identity), *identity.prefixes}}:
            pass_labels(commit, video | {"fingerprint": fingerprint}, video, Retiming(), keep=False)


def absorb_frames(commit: Commit, register: Register, pattern: Path, video: Row) -> None:
    """The first frames of a render in progress were too few to be a sequence, and so were indexed as stills."""
    for frame in frames_of(pattern):
        file, still = register.file(frame), register.video(frame)
        if file and still and (time_s := frame_time_s(pattern, frame)) is not None:
            register.change_file(file, state="replaced")
            if still["fingerprint"]:
                change = Retiming(1.0, time_s)
                if not register.is_live(still):
                    register.put_video(still, superseded_by=video["video_id"], retiming=list(change))
                pass_labels(commit, still, video, change, keep=register.needs_labels(still))
                pass_vectors(commit, still, video, change)


def _was_renamed(file: Row, reading: Reading) -> bool:
    """A file that is missing from another folder may only be on a drive that is unplugged."""
    return bool(file["moved"]) or path_of(file).parent == reading.source.path.parent
