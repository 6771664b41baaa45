"""Ways to give an index vectors, and to ask which it has."""

import numpy as np
import pyarrow as pa

from tests.ingest.archive import rows

SHOTS = ["shot1_1", "shot1_2", "shot2_1", "shot2_2"]  # of the archive


def by_shot(**vectors):
    return pa.table({"shot_id": list(vectors), "vector": list(vectors.values())})


def axes(*numbers, width=4):
    return np.eye(width)[list(numbers)].tolist()


def held(index, channel="mine"):
    """For each shot that has a vector, the dimensions in which it is not zero."""
    found = rows(index, f"SELECT shot_id, vector FROM features WHERE channel = '{channel}'")
    return {shot_id: np.flatnonzero(vector).tolist() for shot_id, vector in found}


def by_time(index, channel="mine"):
    """The same by file name and start, which outlast a video's number."""
    query = "SELECT shot_id, parse_filename(path), round(start_s, 2) FROM shots JOIN videos USING (video_id)"
    names = {shot_id: (name, start_s) for shot_id, name, start_s in rows(index, query)}
    return {names[shot_id]: own for shot_id, own in held(index, channel).items()}
