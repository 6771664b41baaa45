"""The rules that say which video a file holds, and what becomes of the video that it held before."""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from vidx.ingest.matching import Row, has_same_pictures, hashes, is_copy
from vidx.ingest.register import Register, path_of
from vidx.ingest.sources import DEFAULT_COLLECTION, Reading, Source, is_master
from vidx.media.identity import Identity
from vidx.media.stamps import exists
from vidx.store.tables import schemas
from vidx.store.writer import Commit
from vidx.text import path_text


def is_as_stamped(file: Row | None, source: Source) -> bool:
    return file is not None and (file["size"], file["modified_ns"], file["others"] or 0) == source.stamp


def is_unchanged(register: Register, source: Source) -> bool:
    """Whether the file need not be opened."""
    file, video = register.file(source.path), register.video(source.path)
    if not file or not is_as_stamped(file, source):
        return False
    if video is None or video["status"] == "failed":
        return True
    return file["hashed"] and source.accepts(video["segmentation"]) and source.collection in (None, video["collection"])


def match(register: Register, source: Source, identity: Identity, listed: Container[Path]) -> Row | None:
    """The stored video that a file belongs to, if any."""
    own = register.video(source.path)
    videos = [v for v in register.related(identity) if is_copy(v, identity) and source.accepts(v["segmentation"])]
    videos.sort(key=lambda video: (video is not own, not register.is_live(video)))
    within = [video for video in videos if source.collection in (None, video["collection"])]
    # A video moves to the collection asked for, unless a copy elsewhere keeps it in its own.
    return next(iter(within or [video for video in videos if not _is_held_elsewhere(register, video, listed)]), None)


def new_video(register: Register, commit: Commit, reading: Reading) -> Row:
    source, footage, identity = reading.source, reading.footage, reading.identity
    before = register.video(source.path)
    # New shots always come under a new number: that is how a training run finds those that it missed.
    if before and before["status"] == "failed" and not footage:
        video_id = before["video_id"]
    else:
        video_id = commit.catalog.new_video_id()
    twins = [video for video in register.related(identity) if has_same_pictures(video, identity)] if identity else []
    earlier = before or next((video for video in twins if identity and is_copy(video, identity)), None)
    video = dict.fromkeys(schemas()["videos"].names) | {
        "video_id": video_id,
        "collection": source.collection or (earlier["collection"] if earlier else DEFAULT_COLLECTION),
        "status": "failed",
        "problem": reading.problem,
    }
    if footage and identity:
        video |= {name: getattr(footage, name) for name in video if hasattr(footage, name)} | hashes(identity)
        twins.sort(key=lambda twin: twin is not before)
        video["fingerprint"] = twins[0]["fingerprint"] if twins else identity.fingerprint
        video |= {"segmentation": source.segmentation, "status": "partial" if footage.problem else "ok"}
    register.put_video(video)
    return video


def link(register: Register, reading: Reading, video: Row | None) -> None:
    """Record that a file holds this video, or no pictures at all."""
    source, identity, before = reading.source, reading.identity, register.video(reading.source.path)
    is_new_name = not any(video and row["video_id"] == video["video_id"] for row in register.history(source.path))
    if video and identity:
        register.put_video(video, collection=source.collection or video["collection"], superseded_by=None)
        if video["content"] is None:
            register.put_video(video, **hashes(identity))
        aliases = {identity.fingerprint, identity.in_mp4 or identity.fingerprint, *(video["aliases"] or ())}
        register.put_video(video, aliases=sorted(aliases))
        _take_over(register, video, identity, before)
        _retire_renamed(register, video, source)
        if is_new_name and not register.is_live(video):  # it was renamed, and its old names have been reused
            for row in register.files(video, "replaced"):
                register.remove_file(row)
    for row in register.history(source.path):
        held = register.videos.get(row["video_id"])
        if held is None or held is video or held["status"] == "failed":
            register.remove_file(row)
        elif row["state"] != "replaced" or _was_renamed_first(register, row, held):
            _overwrite(register, row, held)
    stamp = {} if reading.is_transient else source.stamp._asdict()
    row = dict.fromkeys(schemas()["files"].names) | stamp | (vars(identity.tags) if identity else {})
    row |= {"path": path_text(source.path), "path_bytes": os.fsencode(source.path), "state": "present"}
    row |= {"video_id": video and video["video_id"], "hashed": bool(identity), "is_link": source.path.is_symlink()}
    if video:
        register.check(register.files(video, "present", "missing"))
        if is_new_name and not register.files(video, "present"):
            _note_move(register, video, row)
    register.put_file(row)


def _overwrite(register: Register, row: Row, video: Row) -> None:
    """A file holds something else now. Its video stays only for a copy that is present, or may be on another drive."""
    register.change_file(row, state="replaced")
    register.check(register.files(video, "present", "missing"))
    missing = register.files(video, "missing")
    if register.files(video, "present"):
        register.remove_file(row)  # the name no longer leads to the video, which lives on under another
    elif all(other["moved"] or _was_deleted(other) for other in missing):
        for other in missing:
            register.change_file(other, state="replaced")


def _was_renamed_first(register: Register, row: Row, video: Row) -> bool:
    """Format 1 kept a video in the rankings, under its old name, if its file was renamed and then overwritten."""
    missing = register.files(video, "missing")
    return video["content"] is None and bool(missing) and all(_stamp(other) == _stamp(row) for other in missing)


def _retire_renamed(register: Register, video: Row, source: Source) -> None:
    """A renamed part of a split recording no longer reads on into the next, and so is another video."""
    for twin in register.sharing_labels(video):
        if twin["content"] not in (None, video["content"]):
            renamed = [row for row in register.files(twin, "present", "missing") if _stamp(row) == source.stamp[:2]]
            for row in renamed:
                if not exists(path_of(row)) and path_of(row).parent == source.path.parent:
                    register.change_file(row, state="replaced")


def _stamp(file: Row) -> tuple[int, int]:
    return file["size"], file["modified_ns"]


def _was_deleted(file: Row) -> bool:
    """A drive that is unplugged takes its folders with it, or leaves an empty one."""
    with suppress(OSError), os.scandir(path_of(file).parent) as entries:
        return any(entries)
    return False


def _note_move(register: Register, video: Row, new: Row) -> None:
    """Of the video's missing files, the one most like the new one is taken to have become it."""

    def likeness(old: Row) -> tuple[bool, int]:
        return old["modified_ns"] == new["modified_ns"], len(set(path_of(old).parents) & set(path_of(new).parents))

    if missing := [row for row in register.files(video, "missing") if not row["moved"]]:
        register.change_file(max(missing, key=likeness), moved=True)


def _take_over(register: Register, video: Row, identity: Identity, before: Row | None) -> None:
    """A video that was divided again gets the files of its earlier division, which would otherwise rank beside it."""
    for old in register.sharing_labels(video):
        if old["segmentation"] == video["segmentation"] or not is_copy(old, identity):
            continue
        if old["collection"] != video["collection"] and old is not before:
            continue
        register.check(register.files(old, "present", "missing"))
        # Master shots belong to a file's name, so a copy under another name keeps the division that it has.
        by_name = is_master(old["segmentation"]) or is_master(video["segmentation"])
        keeps_present = by_name or old["collection"] != video["collection"]
        for row in register.files(old, "missing", *([] if keeps_present else ["present"])):
            if row["state"] == "missing" and is_master(old["segmentation"]) and old is not before:
                continue
            for stale in register.history(path_of(row)):
                if stale["video_id"] == video["video_id"]:
                    register.remove_file(stale)
            register.put_file(row | {"video_id": video["video_id"]})
            register.change_file(row, state="replaced")


def _is_held_elsewhere(register: Register, video: Row, listed: Container[Path]) -> bool:
    paths = map(path_of, register.files(video, "present", "missing"))
    return any(path not in listed and exists(path) for path in paths)
