import os

import pytest

from vidx.errors import FileError
from vidx.ingest.walk import list_files
from vidx.store.writer import create_index


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")


def names(root, *paths):
    return [str(path.relative_to(root)) for path in list_files(paths or [root]).files]


def test_media_files_come_in_sorted_order_and_the_rest_are_passed_over(tmp_path):
    touch(tmp_path, "z.MP4", "a/b.jpg", "a.mov", ".hidden.mp4", "._z.MP4", "z.srt", "z.xmp", ".cache/c.mp4")
    touch(tmp_path, "@eaDir/thumb.jpg", "$RECYCLE.BIN/old.mp4", "folder.mp4/inside.mkv")
    os.mkfifo(tmp_path / "pipe.mp4")
    os.mkfifo(tmp_path / "a" / "catalog.json")
    assert names(tmp_path) == ["a.mov", "a/b.jpg", "folder.mp4/inside.mkv", "z.MP4"]


def test_a_file_named_outright_is_taken_once_whatever_its_name(tmp_path, monkeypatch):
    touch(tmp_path, "capture.bin", "a.mp4")
    monkeypatch.chdir(tmp_path)
    here = type(tmp_path)()
    assert names(tmp_path, here / "capture.bin", here, tmp_path / "a.mp4") == ["a.mp4", "capture.bin"]


def test_links_are_followed_but_loops_end_and_never_lead_upward(tmp_path):
    touch(tmp_path, "asked/a.mp4", "linked/b.mp4", "private/c.mp4")
    links = {"up": "..", "self": ".", "side": "../linked", "loop.mp4": "loop.mp4", "dead.mp4": "nowhere"}
    for name, target in links.items():
        (tmp_path / "asked" / name).symlink_to(target)
    (tmp_path / "linked" / "back").symlink_to("../asked")
    assert names(tmp_path, tmp_path / "asked") == ["asked/a.mp4", "linked/b.mp4"]
    assert not list_files([tmp_path / "asked"]).unreadable


def test_an_index_is_never_walked_into(tmp_path):
    create_index(tmp_path / "index")
    touch(tmp_path, "index/previews/a.mp4", "b.mp4")
    assert names(tmp_path) == ["b.mp4"]
    with pytest.raises(FileError, match="is a vidx index"):
        list_files([tmp_path / "index"])


def test_a_path_that_cannot_be_footage_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name, problem in {"gone": "no such file or folder", "pipe": "neither a file", "loop": "Check the path"}.items():
        with pytest.raises(FileError, match=f"{name}: .*{problem}"):
            list_files([tmp_path / name])
        assert list(list_files([tmp_path / name], watching=True).unreadable) == [tmp_path / name]
