"""Writes format_1.zip: a small index of generated footage, and what its tables and rankings held.

    python -m tests.store.make_format_1

Once format 1 is released, never run this again: the archive stands for the indexes that users have.
"""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

from PIL import Image

import vidx
from tests.ingest.archive import TABLES, label, profile, put, repoint
from tests.media.clips import scene

ARCHIVE = Path(__file__).with_name("format_1.zip")
PROFILE = """
fusion = "learned"
[channels.colour]
[channels.texture]
[channels.words]
words = 20
sample_size = 2000
budget = 40
[channels.gradients]
kind = "fisher"
gaussians = 4
dimensions = 8
"""
SOURCES = (*TABLES, "concepts", "fusion_weights", "top_shots('boat', 100)")


def summarise(connection, source, columns):
    """The number of rows and a digest of their values, whatever columns later releases add."""
    found = connection.sql(f"FROM {source}").select(*(f'"{name}"' for name in columns)).order("ALL").fetchall()
    return {"columns": columns, "rows": len(found), "digest": hashlib.sha256(repr(found).encode()).hexdigest()}


def build(folder):
    footage, index = folder / "footage", vidx.open(folder / "fixture" / "index")
    for name, seed in {"a.mp4": 1, "b.mp4": 2, "copy.mp4": 2, "missing.mp4": 3, "replaced.mp4": 4}.items():
        put(footage / name, seed)
    Image.fromarray(scene(5)).save(footage / "still.png")
    (footage / "empty.mp4").touch()
    index.ingest(footage, profile=profile(folder, PROFILE), collection="devel")
    label(index, "shot1_1,boat,1", "shot1_2,boat,0", "shot2_1,boat,1", "shot5_1,boat,0", "shot2_2,city,1")
    index.train()
    (footage / "missing.mp4").unlink()
    put(footage / "replaced.mp4", 6)
    index.ingest(footage)
    repoint(index, Path("/footage"))  # keep the paths of this machine out
    assert not len(index.check())
    return index


def main():
    with tempfile.TemporaryDirectory() as name:
        index = build(Path(name))
        connection, fixture = index.connect(), index.folder.parent
        held = {source: summarise(connection, source, connection.sql(f"FROM {source}").columns) for source in SOURCES}
        (fixture / "tables.json").write_text(json.dumps(held, indent=1))
        (fixture / "labels.csv").unlink()
        shutil.copyfile(Path(name, "footage", "a.mp4"), fixture / "a.mp4")
        assert not any(name.encode() in path.read_bytes() for path in fixture.rglob("*") if path.is_file())
        shutil.make_archive(str(ARCHIVE.with_suffix("")), "zip", fixture)


if __name__ == "__main__":
    main()
