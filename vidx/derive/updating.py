"""Running the derivations: on the stored videos, or on new ones before they are committed."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from vidx.derive.cues import Cues
from vidx.derive.derivation import Derivation, Gap
from vidx.derive.features import Features
from vidx.derive.measures import Measures
from vidx.derive.scores import Scores
from vidx.quoting import among_videos
from vidx.store.activity import progress
from vidx.store.snapshot import Snapshot

if TYPE_CHECKING:  # `status` lists the derivations, and should not wait for what only writers need
    from vidx.store.scratch import Scratch
    from vidx.store.writer import Commit, Writer
    from vidx.workers import Pool

# Each may read what those before it wrote.
DERIVATIONS: list[type[Derivation]] = [Measures, Features, Scores, Cues]


def fill_gaps(
    writer: "Writer", pool: "Pool", kinds: Sequence[type[Derivation]] = (), *, thorough: bool = False
) -> None:
    """Commit, step by step, whatever is missing or out of date. Other commands may run meanwhile.

    Measures are taken only when named, since the channels that use them must then be built again.
    """
    for kind in kinds or [each for each in DERIVATIONS if each is not Measures]:
        derivation = kind.of(snapshot := writer.read())
        if gaps := list(derivation.gaps(snapshot, derivation.outputs, thorough=thorough)):
            with progress(writer.stage, kind.step, sum(gap.shots for gap in gaps)) as advance:
                for gap in gaps:
                    computed = derivation.compute(snapshot, gap.keys, among_videos(gap.video_ids), pool, advance)
                    parts = [part for table, rows in computed for part in writer.stage_rows(table, rows)]
                    with writer.commit() as commit:
                        if parts and _is_still_wanted(commit, derivation, gap):
                            commit.replace(kind.tables, kind.key, parts)
                            derivation.stored(commit)


def _is_still_wanted(commit: Snapshot, derivation: Derivation, gap: Gap) -> bool:
    """Whoever changed a model meanwhile has derived its rows. After a `forget`, the next run does what is left."""
    latest, own = derivation.of(commit).versions, derivation.versions
    remaining = commit.rows(f"SELECT count(*) FROM stored.videos WHERE {among_videos(gap.video_ids)}")
    return remaining == [(len(gap.video_ids),)] and all(latest.get(key) == own[key] for key in gap.keys)


def derive_new(scratch: "Scratch", models: Snapshot, pool: "Pool") -> None:
    """Give new videos all that needs no source file. Rows that came from other models than these are replaced."""
    earlier = list(_at_once(scratch))
    scratch.use_models(models)
    for old, derivation in zip(earlier, _at_once(scratch), strict=True):
        if outdated := [key for key, version in old.versions.items() if derivation.versions.get(key) != version]:
            scratch.discard(old.tables, old.key, outdated)
        for gap in list(derivation.gaps(scratch, derivation.outputs)):
            for table, rows in derivation.compute(scratch, gap.keys, among_videos(gap.video_ids), pool, lambda _: None):
                scratch.append(table, rows)


def derive_imported(writer: "Writer", commit: "Commit", video_ids: Sequence[int], pool: "Pool") -> None:
    """Give these videos the vectors that were imported for their pictures, and score them again.

    Only the commit that places a video knows which pictures it has, so until then it is taken to have no vectors.
    """
    query = f"""
        SELECT video_id FROM stored.videos SEMI JOIN stored.imported USING (fingerprint) WHERE {among_videos(video_ids)}
    """
    if not commit.count("imported") or not (found := commit.rows(query)):
        return
    videos, features, scores = among_videos(each for (each,) in found), Features.of(commit), Scores.of(commit)
    for derivation, keys in [(features, list(features.imported)), (scores, list(scores.outputs))]:
        computed = derivation.compute(commit, keys, videos, pool, lambda _: None)
        if parts := [part for table, rows in computed for part in writer.stage_rows(table, rows)]:
            commit.replace(derivation.tables, derivation.key, parts)


def is_derived_for(scratch: "Scratch", latest: Snapshot) -> bool:
    """Whether the new videos' rows come from the models that the index has now."""
    return [each.versions for each in _at_once(scratch)] == [each.versions for each in _at_once(latest)]


def _at_once(snapshot: Snapshot) -> Iterator[Derivation]:
    return (kind.of(snapshot) for kind in DERIVATIONS if not kind.needs_source)
