"""Search by example: likeness to a picture, or to a shot of the index."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from vidx.errors import VidxError
from vidx.filters import Filter
from vidx.paths import PathLike, user_path
from vidx.quoting import among_videos, literal, videos_of
from vidx.search.clause import Clause, Lead, shot_hits, warn_of_gaps

if TYPE_CHECKING:
    from vidx.store.snapshot import Snapshot

Example = PathLike | bytes

_SPARE_TAKES = 400


class NothingToMatch(VidxError):
    """An example lacks every channel of the index."""


class Like(Clause):
    """Several examples are pooled: a shot's score is its mean likeness to them."""

    metavar, help = "IMAGE|SHOT_ID", "A picture or a shot to match."
    is_likeness = True

    @classmethod
    def of(cls, values: Sequence[Example]) -> list[Self]:
        return [cls(tuple(values))] if values else []

    def hits(self, snapshot: "Snapshot", within: Filter) -> str:
        from vidx.derive.features import Features

        if snapshot.count("shots") and not snapshot.catalog.channels:
            raise VidxError("The shots are not described yet. Let `vidx ingest` finish, or run it again.")
        warn_of_gaps(snapshot, Features, [f"channel {name}" for name in snapshot.catalog.channels])
        for number, example in enumerate(self.value):
            telling = f"WITH own AS ({_features(snapshot, example)}) FROM telling_features('own')"
            snapshot.connection.execute(f"CREATE TEMP TABLE example_{number} AS {telling}")
            if snapshot.catalog.channels and not snapshot.rows(f"SELECT 1 FROM example_{number}"):
                raise NothingToMatch(
                    f"The example has nothing to match by in the channels {', '.join(snapshot.catalog.channels)}. "
                    "Give a shot that has one: motion needs a video in which something moves."
                )
        sources = "'searched_vectors', 'searched_signs', 'searched_bags'"
        each = " UNION ALL ".join(f"FROM likeness_to('example_{at}', {sources})" for at in range(len(self.value)))
        pooled = f"SELECT shot_id, video_id, avg(score) AS score FROM ({each}) GROUP BY ALL"
        return shot_hits(f"({pooled if len(self.value) > 1 else each})", within)

    def lead(self, snapshot: "Snapshot") -> Lead | None:
        import numpy as np

        examples = " UNION ALL ".join(
            f"SELECT channel, vector FROM example_{number}" for number in range(len(self.value))
        )
        vectors = dict(snapshot.rows(f"SELECT channel, list(vector) FROM ({examples}) GROUP BY 1"))
        states = [state for name, state in snapshot.catalog.channels.items() if name in vectors]
        if not (first := next((state for state in states if state.settings["kind"] == "embedding"), None)):
            return None
        others = [state for state in states if state is not first]
        return Lead(first, np.mean(vectors[first.name], axis=0), others, _SPARE_TAKES if others else 0)


def _features(snapshot: "Snapshot", example: Example) -> str:
    """A query for the features of a shot id, a picture file, or a picture's bytes."""
    if isinstance(example, str) and re.fullmatch(r"shot\d+_\d+", example, re.IGNORECASE):
        videos = among_videos(videos_of([shot_id := example.lower()]))  # this spares reading the other videos' ids
        if not snapshot.rows(f"SELECT 1 FROM shots WHERE {videos} AND shot_id = ?", shot_id):
            raise VidxError(f'The index has no shot {example}. List the ids with `vidx sql "SELECT * FROM shots"`.')
        return f"FROM features_of({literal(shot_id)}) WHERE {videos}"
    import pyarrow as pa

    from vidx.derive.features import Features, describers
    from vidx.features.jobs import describe_pictures
    from vidx.features.picture import Picture
    from vidx.media.stills import read_picture
    from vidx.store.tables import schemas
    from vidx.store.vectors import feature_rows

    picture, states = (
        read_picture(example if isinstance(example, bytes) else user_path(example)),
        snapshot.catalog.channels,
    )
    vectors = describe_pictures([Picture(picture)], describers(snapshot, states))
    nobody, empty = (
        pa.table({"shot_id": [""], "video_id": [0]}),
        [schemas()[name].empty_table() for name in Features.tables],
    )
    rows = [feature_rows(nobody, state, vectors[name])[1] for name, state in states.items()]
    snapshot.connection.register("picture", pa.concat_tables([*empty, *rows], promote_options="permissive"))
    return "FROM picture"
