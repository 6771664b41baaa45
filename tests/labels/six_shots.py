"""A video of six shots of a second each, and ways to ask an index about its labels."""

import vidx
from tests.media.clips import edit, write_video
from tests.stills import write_profile


def write_six_shots(path, seed=0, rate=25, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, edit([round(rate)] * 6, seed=seed), rate, **options)


def ingest(folder, *sources, **options):
    index = vidx.open(folder / "index")
    index.ingest(*sources or [folder], profile=write_profile(folder, "[channels.colour]\n"), jobs=1, **options)
    return index


def labelled(index):
    """Each label by its file's name and its shot's number, from 1."""
    query = """
        SELECT parse_filename(path), split_part(shot_id, '_', 2)::INT, label
        FROM labels JOIN shots USING (shot_id) JOIN videos USING (video_id)
    """
    return {(name, shot): label for name, shot, label in index.sql(query).fetchall()}
