"""Every stored table: its columns, and how its files are laid out.

In SQL, `layout.NAME` is an empty table with these columns, and `stored.NAME` is a view over the live files.
sql/views.sql builds what users query on those.
"""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from vidx import database

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Table:
    columns: str
    order: str | None  # rows are merged in this order, so that filters can skip row groups
    made_by: Literal["ingest", "user", "features", "training", "cues", "measures"]
    key: str | None = None  # many rows with one value of this column get files of their own, which can go whole
    group_rows: int = 65_536
    file_bytes: int = 2**24  # changing a row rewrites its file
    compression: str = "snappy"
    page_rows: int | None = None  # small pages with an index of them let a scan skip within a row group
    best_rows: int | None = None  # a key's first rows get a small row group, which is all that a top-k reads


def _features(values: str, compression: str = "none") -> Table:
    """Each version of a channel has files of its own, in which every vector has the same width.

    Dense ones are not compressed, so that single rows can be read.
    """
    columns = f"shot_id VARCHAR, video_id INTEGER, channel VARCHAR, version VARCHAR, {values}"
    return Table(columns, "version, video_id", "features", "version", 2048, 2**27, compression)


TABLES = {
    "videos": Table(
        """
        video_id INTEGER, collection VARCHAR,
        path VARCHAR,            -- one of its files, a present one if there is any
        status VARCHAR,          -- ok, partial or failed
        problem VARCHAR,         -- why it is partial or failed
        duration_s DOUBLE,
        width INTEGER,           -- as displayed
        height INTEGER, frame_rate DOUBLE,
        start_timecode VARCHAR,  -- this, created_at and local_time are the tags of the file at `path`
        created_at TIMESTAMP,
        replaced BOOLEAN,        -- every file that held it now holds something else
        fingerprint VARCHAR,     -- names its pictures; videos that have the same one share their labels
        segmentation VARCHAR,    -- how it was divided into shots
        local_time TIMESTAMP,
        superseded_by INTEGER,   -- the longer or retimed recording that took its place and its labels
        retiming DOUBLE[],       -- the factor and the shift that turn its times into those of that recording
        -- vidx/media/identity.py explains the rest. Format 1 leaves them NULL until the file is hashed again.
        content VARCHAR,
        aliases VARCHAR[],       -- the fingerprints that its pictures have in the containers seen
        pictures UBIGINT, pictures_but_last UBIGINT, timing DOUBLE[]
        """,
        "video_id",
        "ingest",
        file_bytes=2**22,
    ),
    "files": Table(
        """
        path VARCHAR,
        video_id INTEGER,        -- NULL for a file without pictures, kept so that it is not read again
        state VARCHAR,           -- present, missing or replaced
        size BIGINT,             -- NULL after a failure that may pass, so that it is read again
        modified_ns BIGINT,
        path_bytes BLOB,         -- the name as the file system has it, which need not be UTF-8
        others BIGINT,           -- a hash of the sizes and times of any other files that the video is read from
        hashed BOOLEAN,          -- its whole content was compared with the video's, and its tags were read
        moved BOOLEAN,           -- it was missing when the video first turned up under another name
        is_link BOOLEAN,         -- it is a symbolic link, and so no copy
        start_timecode VARCHAR,
        created_at TIMESTAMP,    -- when it was recorded, in UTC, if the file says
        local_time TIMESTAMP     -- the same moment by the clock of that place
        """,
        "path_bytes",
        "ingest",
        file_bytes=2**22,
    ),
    "shots": Table(
        """
        shot_id VARCHAR, master_id VARCHAR, video_id INTEGER, take_id VARCHAR, start_s DOUBLE, end_s DOUBLE,
        start_frame BIGINT, end_frame BIGINT, keyframe_s DOUBLE, transition VARCHAR, blank BOOLEAN
        """,
        "video_id, start_frame",
        "ingest",
        file_bytes=2**27,
        compression="none",
        page_rows=1024,
    ),
    "keyframes": Table("shot_id VARCHAR, video_id INTEGER, jpeg BLOB", None, "ingest", None, 64, 2**28, "none"),
    "shot_measures": Table(
        """
        shot_id VARCHAR, video_id INTEGER, version VARCHAR, sharpness FLOAT, brightness FLOAT, motion FLOAT,
        subject_motion FLOAT, camera VARCHAR,
        signature BLOB           -- what a motion channel takes, kept so that building one needs no source file
        """,
        "video_id",
        "measures",
        group_rows=8192,
        file_bytes=2**27,
    ),
    "vectors": _features("vector FLOAT[]"),
    "signs": _features("bits BLOB"),  # one bit a value, and 1 is positive; a shot that lacks the channel has zeros
    "bags": _features("words INTEGER[], weights FLOAT[]", "zstd"),  # the visual words that a picture has
    # Users' own vectors cannot be derived again, so they are kept as labels are: by content and time.
    "imported": Table(
        """
        fingerprint VARCHAR, channel VARCHAR, start_s DOUBLE,
        end_s DOUBLE,            -- equal to start_s for a moment, and infinite for a whole video
        given FLOAT[]
        """,
        "channel, fingerprint, start_s",
        "user",
        "channel",
        2048,
        2**27,
    ),
    # A row without text records that a track has read a video, and how many cues it gave.
    "cues": Table(
        """
        video_id INTEGER, track VARCHAR, version VARCHAR, start_s DOUBLE, end_s DOUBLE, text VARCHAR, language VARCHAR,
        cues INTEGER
        """,
        "video_id, start_s",
        "cues",
    ),
    # Labels are kept as they were given, by content and time, so that they outlive any one division into shots.
    "labels": Table(
        """
        fingerprint VARCHAR, concept VARCHAR, label INTEGER, start_s DOUBLE,
        end_s DOUBLE,            -- infinite for a whole video
        shot_id VARCHAR,         -- if the label named a shot
        sequence BIGINT,         -- counts labels in the order given
        import_id INTEGER,       -- counts imports and clicks; NULL for the labels of format 1, which are one import
        source VARCHAR,          -- the labels file, if it came from one
        labelled_at TIMESTAMP,
        width_s DOUBLE,          -- the length by which it ranks within its import, if that is not its own
        within_s DOUBLE[],       -- the start and end of the shot that it lay inside when it was given
        path VARCHAR,            -- this and `pictures` are as its labels file had them, if its footage was absent
        pictures UBIGINT
        """,
        "concept, sequence",
        "user",
        file_bytes=2**22,
    ),
    "concepts": Table(
        """
        concept VARCHAR,
        text VARCHAR,            -- the words that it was given, if any
        collection VARCHAR,      -- the one it was trained on, if only one
        positives INTEGER, negatives INTEGER, presumed_negatives INTEGER,
        prior DOUBLE,            -- the estimated share of unlabelled shots that show it
        cv_ap DOUBLE, trained_at TIMESTAMP
        """,
        "concept",
        "training",
    ),
    "fusion_weights": Table(
        """
        concept VARCHAR, channel VARCHAR, weight DOUBLE, gain DOUBLE, bias DOUBLE,
        extra_gain DOUBLE,       -- what a channel that not all shots have adds to these two, for a shot that has it
        extra_bias DOUBLE
        """,
        "concept, channel",
        "training",
    ),
    # A shot that lacks a channel has a row with a NULL score, so that it does not look like a gap.
    "scores": Table(
        "concept VARCHAR, channel VARCHAR, shot_id VARCHAR, video_id INTEGER, score FLOAT",
        "concept, channel, video_id",
        "training",
        "concept",
        file_bytes=2**26,
    ),
    "fused_scores": Table(
        "concept VARCHAR, shot_id VARCHAR, video_id INTEGER, score DOUBLE",
        "concept, score DESC",
        "training",
        "concept",
        file_bytes=2**26,
        best_rows=4096,
    ),
    # One row for each concept in each cell of `vidx experiment`.
    "experiments": Table(
        """
        experiment VARCHAR, cell VARCHAR, concept VARCHAR, measure VARCHAR, depth INTEGER, value DOUBLE,
        settings VARCHAR,        -- the cell's whole profile, as JSON
        train VARCHAR,           -- the paths of the labels and of the judgments
        test VARCHAR, finished_at TIMESTAMP
        """,
        "experiment, cell, concept",
        "user",
    ),
}


def made_by(*makers: str) -> list[str]:
    return [name for name, table in TABLES.items() if table.made_by in makers]


def connect_empty() -> database.Connection:
    connection = database.connect()
    tables = (f"CREATE TABLE layout.{name} ({table.columns});" for name, table in TABLES.items())
    return connection.execute(f"CREATE SCHEMA layout; CREATE SCHEMA stored; {' '.join(tables)}")


@functools.cache
def schemas() -> "dict[str, pa.Schema]":
    with connect_empty() as connection:
        return {name: connection.sql(f"FROM layout.{name}").to_arrow_table().schema for name in TABLES}
