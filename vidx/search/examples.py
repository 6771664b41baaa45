"""Search by example: scores for a picture, or for a shot of the index."""

import re
from pathlib import Path

from vidx.database import Connection, literal
from vidx.errors import VidxError
from vidx.paths import PathLike, user_path
from vidx.store.snapshot import Snapshot

Example = PathLike | bytes


def example_scores(snapshot: Snapshot, connection: Connection, example: Example) -> str:
    """A query for every shot's likeness to a shot id, a picture file, or a picture's bytes."""
    if snapshot.count("shots") and not snapshot.catalog["channels"]:
        raise VidxError("The shots are not described yet. Let `vidx ingest` finish, or run it again.")
    if isinstance(example, str) and re.fullmatch(r"shot\d+_\d+", example, re.IGNORECASE):
        if not snapshot.rows("SELECT 1 FROM shots WHERE shot_id = ?", example.lower()):
            raise VidxError(f'The index has no shot {example}. List the ids with `vidx sql "SELECT * FROM shots"`.')
        return f"FROM likeness({literal(example.lower())})"
    source = example if isinstance(example, bytes) else user_path(example)
    _register_picture(snapshot, connection, source)
    return "FROM likeness_to('example_picture')"


def _register_picture(snapshot: Snapshot, connection: Connection, source: Path | bytes) -> None:
    import pyarrow as pa

    from vidx.features.jobs import describe_pictures
    from vidx.features.picture import Picture
    from vidx.media.stills import read_picture
    from vidx.store.parts import schemas
    from vidx.training.describing import describers_of
    from vidx.training.vectors import feature_rows

    states, schema = snapshot.catalog["channels"], schemas()["features"]
    vectors = describe_pictures([Picture(read_picture(source))], describers_of(snapshot, states))
    nobody = pa.table({"shot_id": [""], "video_id": [0]})
    rows = [feature_rows(nobody, state, vectors[name]).cast(schema) for name, state in states.items()]
    connection.register("example_picture", pa.concat_tables([schema.empty_table(), *rows]))
