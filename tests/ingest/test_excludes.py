import os
import unicodedata
from pathlib import Path

import pytest

import vidx
from tests.ingest.archive import put, results
from tests.ingest.test_walk import touch
from vidx.errors import UsageError
from vidx.ingest.excludes import Changes
from vidx.ingest.walk import list_files
from vidx.store.catalog_file import read_catalog

CAFE = unicodedata.normalize("NFD", "café")
FILES = [
    *("a.MOV", "day1/b.mp4", "day1/c.mov", "day1/deep/d.mp4", "raw/e.mp4", "day2/raw/f.mp4", "day2/tmp/x/g.mp4"),
    *("day2/take [1]/h.mp4", f"{CAFE}/i.mp4", "drafts.mp4/j.mp4", "day2/drafts.mp4"),
]


@pytest.mark.parametrize(
    ("pattern", "excluded"),
    [
        ("*.mov", "a c"),
        ("RAW", "e f"),
        ("raw/", "e f"),
        ("drafts.mp4/", "j"),
        ("[b-d].mp4", "b d"),
        ("day1/*.mp4", "b"),
        ("day1/**/*.mp4", "b d"),
        ("day1/**", "b c d"),
        ("**/tmp/*", "g"),
        ("**/tmp/**", "g"),
        ("footage/raw", "e"),
        ("./footage/raw/", "e"),
        ("../home [2]/footage/raw", "e"),
        ("./footage/*/raw", "f"),
        ("{home}/footage/raw", "e"),
        ("~/footage/day?/*.mov", "c"),
        ("link/raw", "e"),
        ("./link/day1/*.mp4", "b"),
        ("take [1]", "h"),
        ("café", "i"),
        ("./raw", ""),
        ("ra", ""),
    ],
)
def test_a_pattern_means_the_same_files_from_any_folder(tmp_path, monkeypatch, pattern, excluded):
    home = tmp_path / "home [2]"
    touch(home / "footage", *FILES)
    (home / "link").symlink_to("footage")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home)
    remembered = Changes(pattern.format(home=home), (), [Path("footage")]).applied_to([])
    monkeypatch.chdir(os.sep)
    for start in (tmp_path, home / "footage", home / "link", home / "footage" / "day2"):
        left_out = list_files([start]).files.keys() - list_files([start], remembered).files.keys()
        there = {path.stem for path in list_files([start]).files}
        assert {path.stem for path in left_out} == set(excluded.split()) & there, start


def test_patterns_are_remembered_until_they_are_taken_back(archive, cli, monkeypatch):
    monkeypatch.setenv("VIDX_INDEX", str(archive.index.folder))
    put(archive.footage / "drafts" / "c.mp4", 3), put(archive.footage / "d.mov", 4)
    said = cli("ingest", "footage", "--exclude", "./footage/drafts", "--exclude", "*.mov", "--exclude", "*.avi").stderr
    assert "Nothing here matches '*.avi'" in said
    said = cli("ingest", ".", "--exclude", "*.MOV").stderr
    assert f"in force: '{archive.footage}/drafts', '*.mov', '*.avi'." in said
    assert "Files: 2 unchanged" in said
    assert "Nothing here" not in said
    assert "'*.mov', '*.avi'" in cli("ingest", "--unexclude", "./footage/drafts").stderr
    assert results(archive.index.ingest("footage", unexclude="*.avi"))["c.mp4"] == "added"
    assert read_catalog(archive.index.folder).excludes == ["*.mov"]
    said = cli("ingest", "footage/d.mov").stderr
    assert "named and so taken: 1 path" in said
    assert "Files: 1 added" in said


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"exclude": ["*.mov", ""]}, "names nothing"),
        ({"exclude": "/"}, "names nothing"),
        ({"exclude": "!a.mp4"}, "no negated patterns"),
        ({"exclude": "*/../a"}, "after a wildcard"),
        ({"exclude": [3]}, "is text"),
        ({"exclude": "s3://bucket/*"}, "is a URL"),
        ({"exclude": "*.mov", "unexclude": "*.avi"}, "has no exclude pattern"),
        ({"exclude": "*.mov", "unexclude": "*.mov"}, "both"),
    ],
)
def test_a_bad_pattern_changes_nothing(archive, tmp_path, options, problem):
    before = read_catalog(archive.index.folder)
    for index in (archive.index, vidx.open(tmp_path / "new")):
        with pytest.raises(UsageError, match=problem):
            index.ingest(archive.footage, **options)
    assert read_catalog(archive.index.folder) == before
    assert not (tmp_path / "new").exists()
