"""Features, which are derived from keyframes, from signatures of motion, and from imported vectors."""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Self

from vidx.derive.derivation import Advance, Derivation, Output, Rows, with_every_shot
from vidx.store.catalog import ChannelState
from vidx.store.readers import read_keyframes, read_signatures
from vidx.store.snapshot import Snapshot
from vidx.store.tables import made_by

if TYPE_CHECKING:
    import pyarrow as pa

    from vidx.features.extractor import Extractor, Vectors
    from vidx.features.jobs import Describers
    from vidx.workers import Pool

# Each commit may read all of a channel's imported rows. Pooling streams them, so few and large commits cost no memory.
_IMPORTED_SHOTS_A_COMMIT = 1_000_000


class Features(Derivation):
    step, tables, key = "Describing keyframes", made_by("features"), "version"

    imported: Collection[str] = ()  # the outputs that are made from imported vectors

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        states, serving = snapshot.catalog.channel_versions(), {s.version for s in snapshot.catalog.channels.values()}
        own = cls({key: Output(f"channel {state.name}", key, key not in serving) for key, state in states.items()})
        own.imported = [key for key, state in states.items() if state.settings["kind"] == "imported"]
        return own

    def shots_at_once(self, keys: Collection[str]) -> int:
        return _IMPORTED_SHOTS_A_COMMIT if all(key in self.imported for key in keys) else self.shots_a_commit

    def covered(self) -> str:
        return " UNION ALL ".join(with_every_shot(table, self.key) for table in self.tables)

    def seems_whole(self, snapshot: Snapshot, keys: Collection[str]) -> bool:
        others = sum(part.rows for table in self.tables for part in snapshot.parts(table) if part.key not in keys)
        return snapshot.count(*self.tables) - others == snapshot.count("shots") * len(keys)

    def compute(self, snapshot: Snapshot, keys: list[str], videos: str, pool: "Pool", advance: Advance) -> Rows:
        from vidx.features.describing import describe

        states = {key: state for key, state in snapshot.catalog.channel_versions().items() if key in keys}
        chosen = describers(snapshot, states)
        pictured = {key: each for key, each in chosen.items() if each[0].source == "keyframes"}
        source = f"stored.{'keyframes' if pictured else 'shots'} WHERE {videos}"
        shots = snapshot.table(f"SELECT shot_id, video_id FROM {source} ORDER BY video_id, len(shot_id), shot_id")
        if not len(shots):  # their keyframes wait for `vidx check`
            return
        found = {key: from_stored(snapshot, each[0], shots) for key, each in chosen.items() if key not in pictured}
        if pictured:
            jpegs = read_keyframes(snapshot.connection, shot_ids := shots["shot_id"].to_pylist())
            described = describe([jpegs[shot_id] for shot_id in shot_ids], pictured, pool, advance)
            found |= {key: iter([vectors]) for key, vectors in described.items()}
        for version, blocks in found.items():
            batches = _as_rows(shots, states[version], blocks)
            table, first = next(batches)
            yield table, chain([first], (rows for _, rows in batches))
        if not pictured:
            advance(len(shots))


def from_stored(snapshot: Snapshot, extractor: "Extractor", shots: "pa.Table") -> "Iterator[Vectors]":
    """The vectors of a channel that needs no keyframes, in blocks, for the `shot_id` and `video_id` of each row."""
    from vidx.derive.pooling import pooled
    from vidx.features.imported import Imported

    if isinstance(extractor, Imported):
        return (extractor.encode(block, {}) for block in pooled(snapshot, extractor, shots))
    return iter([extractor.encode(read_signatures(snapshot.connection, shots["shot_id"].to_pylist()), {})])


def _as_rows(shots: "pa.Table", state: ChannelState, blocks: "Iterator[Vectors]") -> "Iterator[tuple[str, pa.Table]]":
    from vidx.store.vectors import feature_rows

    for block in blocks:
        yield feature_rows(shots[: block.shape[0]], state, block)
        shots = shots[block.shape[0] :]


def describers(snapshot: Snapshot, states: Mapping[str, ChannelState]) -> "Describers":
    from vidx.profiles import channel_of

    return {
        key: (channel_of(state).extractor, snapshot.path(state.model) if state.model else None)
        for key, state in states.items()
    }
