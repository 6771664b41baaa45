"""Scores, which are derived from features and detectors."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from vidx.derive.derivation import Advance, Derivation, Output, Rows, with_every_shot
from vidx.store.catalog import ChannelState
from vidx.store.snapshot import Snapshot

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from vidx.workers import Pool

_FEW_SHOTS = 8192  # up to this many are scored in small jobs, so that every worker of a cluster gets one


class Scores(Derivation):
    step, tables, key = "Scoring", ["scores", "fused_scores"], "concept"
    shots_a_commit = 200_000

    def __init__(
        self,
        files: Mapping[str, Mapping[str, Path]],
        states: Mapping[str, ChannelState],
        weights: "pa.Table | None" = None,
    ) -> None:
        """`files` has each concept's detectors by channel. Without `weights`, the stored ones apply."""
        super().__init__({name: Output(f"concept {name}", tuple(own.items())) for name, own in files.items()})
        self._files, self._states, self._weights = files, states, weights

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        detectors = snapshot.catalog.detectors.items()
        files = {concept: {name: snapshot.path(file) for name, file in own.items()} for concept, own in detectors}
        return cls(files, snapshot.catalog.channels)

    def covered(self) -> str:
        return f"""
            SELECT key, video_id FROM ({with_every_shot("scores", self.key, "channel")})
            SEMI JOIN ({with_every_shot("fused_scores", self.key)}) USING (key, video_id)
            GROUP BY ALL HAVING count(*) = (SELECT count(*) FROM fusion_weights WHERE concept = key)
        """

    def seems_whole(self, snapshot: Snapshot, keys: Collection[str]) -> bool:
        rows_a_shot = sum(len(self._files[key]) + 1 for key in keys)
        return snapshot.count(*self.tables) == snapshot.count("shots") * rows_a_shot

    def compute(self, snapshot: Snapshot, keys: list[str], videos: str, pool: "Pool", advance: Advance) -> Rows:
        from vidx.concepts.fusion import Probabilities, fuse, with_scores

        weights = snapshot.table("FROM fusion_weights") if self._weights is None else self._weights
        shots = snapshot.table(f"SELECT shot_id, video_id, blank FROM stored.shots WHERE {videos}")
        groups, weighted = defaultdict(list), set(weights["concept"].to_pylist())
        for concept in keys if len(shots) else ():
            if concept in weighted:  # otherwise it waits for `vidx check`
                groups[self.outputs[concept].version].append(concept)
        for concepts in groups.values():
            found: Probabilities = {concept: {} for concept in concepts}
            for channel, path in (files := self._files[concepts[0]]).items():
                scored = _apply(snapshot, self._states[channel], path, shots, videos, pool)
                for concept in concepts:
                    found[concept][channel] = scored[concept]
                advance(len(shots) * len(concepts) / len(keys) / len(files))
            pairs = ((concept, channel, values) for concept in concepts for channel, values in found[concept].items())
            yield (
                "scores",
                (with_scores(shots, values, concept=name, channel=channel) for name, channel, values in pairs),
            )
            fused = fuse(found, weights)
            yield "fused_scores", (with_scores(shots, v, concept=name).take((-v).argsort()) for name, v in fused)


def _apply(
    snapshot: Snapshot, state: ChannelState, path: Path, shots: "pa.Table", videos: str, pool: "Pool"
) -> "dict[str, np.ndarray]":
    """One file's probabilities by concept, in the order of `shots`."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.compute as pc

    from vidx.concepts.detectors import apply_detectors
    from vidx.profiles import channel_of
    from vidx.store.vectors import stream_vectors
    from vidx.workers import in_order

    blank_ids, seen = shots.filter(shots["blank"])["shot_id"].combine_chunks(), []
    width, batch_rows = channel_of(state).extractor.width, 256 if len(shots) <= _FEW_SHOTS else 2048

    def jobs() -> Iterator[tuple[Any, ...]]:
        for shot_ids, vectors in stream_vectors(snapshot, state, width, videos, batch_rows):
            seen.append(shot_ids)
            yield path, vectors, np.asarray(pc.is_in(shot_ids, blank_ids))

    done = list(in_order(pool, apply_detectors, jobs(), pool.jobs))
    order = pc.index_in(shots["shot_id"], pa.concat_arrays(seen)).to_numpy()
    return {concept: np.concatenate([batch[concept] for batch in done])[order] for concept in done[0]}
