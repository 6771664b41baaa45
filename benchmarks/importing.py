"""Time and memory of `vidx import-features`, for rows in random order: python -m benchmarks.importing [ROWS ...]"""

import argparse
import resource
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import vidx
from benchmarks.service.generate import add_videos, batches
from benchmarks.timing import VIDX, clocked, print_head, print_row, timed
from tests.stills import draw_stills, write_profile
from vidx.store.vectors import feature_rows
from vidx.store.writer import open_writer

_ROWS_A_GROUP = 50_000


def build(folder: Path, shots: int) -> vidx.Index:
    """An index of generated shots, whose profile has only the channel that is to be imported."""
    index = vidx.open(folder / "index")
    index.ingest(*draw_stills(folder, 1), profile=write_profile(folder, '[channels.mine]\nkind = "imported"\n'), jobs=1)
    with open_writer(index.folder) as writer:
        for count in batches(shots):
            with writer.commit() as commit:
                rows = add_videos(commit, count)
                commit.append("keyframes", rows.append_column("jpeg", pa.repeat(b"", count)))
                commit.append(*feature_rows(rows, commit.catalog.channels["mine"], np.zeros((count, 1), np.float32)))
    return index


def write_vectors(index: vidx.Index, path: Path, width: int, columns: str) -> None:
    random = np.random.default_rng(0)
    places = index.sql(f"SELECT {columns} FROM shots NATURAL JOIN videos ORDER BY hash(shot_id)").to_arrow_table()
    schema = places.schema.append(pa.field("vector", pa.list_(pa.float32(), width)))
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for start in range(0, len(places), _ROWS_A_GROUP):
            rows = places.slice(start, _ROWS_A_GROUP)
            vectors = pa.FixedSizeListArray.from_arrays(random.random(len(rows) * width, np.float32), width)
            writer.write_table(rows.append_column("vector", vectors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--columns", default="shot_id", help="Or, for example: path, keyframe_s AS time_s")
    options = parser.parse_args()
    print_head("rows", "wall s", "CPU s", "peak MB", "status s")
    for shots in sorted(options.rows):  # the peak is that of the largest child so far
        with tempfile.TemporaryDirectory() as folder:
            index = build(Path(folder), shots)
            write_vectors(index, path := Path(folder, "vectors.parquet"), options.width, options.columns)
            taken = timed([[*VIDX, "import-features", "mine", path, "--index", index.folder]])
            peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
            status_s, status = clocked(index.status)
            assert status["imported"]["mine"]["shots"] == shots + 1
            print_row(shots, taken.wall_s, taken.cpu_s, peak_mb, status_s)


if __name__ == "__main__":
    main()
