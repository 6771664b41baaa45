"""Features, which are derived from keyframes and from signatures of motion."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Self

from vidx.derive.derivation import Advance, Derivation, Output, Rows, with_every_shot
from vidx.store.catalog import ChannelState
from vidx.store.readers import read_keyframes, read_signatures
from vidx.store.snapshot import Snapshot
from vidx.store.tables import made_by

if TYPE_CHECKING:
    from vidx.features.jobs import Describers
    from vidx.workers import Pool


class Features(Derivation):
    step, tables, key = "Describing keyframes", made_by("features"), "version"

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        states, serving = snapshot.catalog.channel_versions(), {s.version for s in snapshot.catalog.channels.values()}
        return cls({key: Output(f"channel {state.name}", key, key not in serving) for key, state in states.items()})

    def covered(self) -> str:
        return " UNION ALL ".join(with_every_shot(table, self.key) for table in self.tables)

    def seems_whole(self, snapshot: Snapshot, keys: Collection[str]) -> bool:
        others = sum(part.rows for table in self.tables for part in snapshot.parts(table) if part.key not in keys)
        return snapshot.count(*self.tables) - others == snapshot.count("shots") * len(keys)

    def compute(self, snapshot: Snapshot, keys: list[str], videos: str, pool: "Pool", advance: Advance) -> Rows:
        from vidx.features.describing import describe
        from vidx.store.vectors import feature_rows

        shots = snapshot.table(
            f"SELECT shot_id, video_id FROM stored.keyframes WHERE {videos} ORDER BY video_id, len(shot_id), shot_id"
        )
        states = {key: state for key, state in snapshot.catalog.channel_versions().items() if key in keys}
        chosen, shot_ids = describers(snapshot, states), shots["shot_id"].to_pylist()
        found = {
            key: extractor.encode(read_signatures(snapshot.connection, shot_ids), {})
            for key, (extractor, _) in chosen.items()
            if extractor.takes_signatures
        }
        if pictured := {key: each for key, each in chosen.items() if key not in found}:
            jpegs = read_keyframes(snapshot.connection, shot_ids)
            found |= describe([jpegs[shot_id] for shot_id in shot_ids], pictured, pool, advance)
        else:
            advance(len(shots))
        for version, vectors in found.items():
            table, rows = feature_rows(shots, states[version], vectors)
            yield table, [rows]


def describers(snapshot: Snapshot, states: Mapping[str, ChannelState]) -> "Describers":
    from vidx.profiles import channel_of

    return {
        key: (channel_of(state).extractor, snapshot.path(state.model) if state.model else None)
        for key, state in states.items()
    }
