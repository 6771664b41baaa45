import shutil

import pytest

from tests.ingest.archive import labelled, place, six, warm  # noqa: F401


@pytest.fixture
def run(place, six, cli, tmp_path):  # noqa: F811
    place.index.ingest(shutil.copy(six, place.footage / "v.mp4"))
    (tmp_path / "log.csv").write_text("path,concept,ab,bis_dann,grade\nv.mp4,dog,1,2,7\n")
    return lambda *options, status=0: cli("label", "log.csv", *options, "--index", place.index.folder, status=status)


def test_columns_are_mapped_or_ignored_as_the_refusal_says(run, place):  # noqa: F811
    assert "--ignore-column" in run(status=1).stderr
    said = run("--column", "start_s=ab", "--column", "end_s=bis_dann", "--ignore-column", "grade").stderr
    assert all(header in said for header in ("bis_dann", "grade"))
    assert labelled(place.index) == [("v.mp4", 1, 1)]


@pytest.mark.parametrize("pairs", [["ab"], ["start_s=ab", "start_s=bis_dann"]])
def test_a_mapping_that_is_unclear_is_refused(run, pairs):
    assert "NAME=HEADER" in run(*(f"--column={pair}" for pair in pairs), status=2).stderr
