import io
import re
import shutil
import threading
import zipfile
from pathlib import Path

import pytest

from tests.media.clips import read_video
from tests.web.conftest import is_red
from vidx.web.previews import Previews
from vidx.web.server import create_app
from vidx.web.trainer import Trainer


def test_every_route_is_documented(site):
    manual = (Path(__file__).parents[2] / "docs" / "web.md").read_text()
    for rule in create_app(site).url_map.iter_rules():
        if rule.rule.startswith("/api"):
            method = "POST" if "POST" in rule.methods else "GET"
            assert f"`{method} {re.sub('<.*>', 'ID', rule.rule)}`" in manual


def test_a_search_is_the_python_apis(client, index):
    found = client.get("/api/search?concept=BOAT&top=7").json["shots"]
    assert found == index.search("boat", top=7).to_arrow_table().to_pylist()


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("search", 400, "one of"),
        ("search?concept=baot", 422, "Did you mean 'boat'"),
        ("search?concept=boat&top=0", 400, "top:"),
        ("search?concept=boat&colection=x", 400, "colection:"),
        ("search?text=a+boat", 422, "neural"),
        ("search?picture=gone", 422, "Drop it on the page again"),
        ("search?cluster=99", 422, "no cluster 99"),
        ("shots/shot9_9", 404, "no shot"),
        ("shots/x'/keyframe", 404, "no shot"),
        ("shots/shot9_9/playback", 404, "no shot"),
        ("videos/99", 404, "no video"),
        ("labels?concept=%00", 400, "printable"),
    ],
)
def test_bad_requests_say_why(client, path, status, message):
    response = client.get(f"/api/{path}")
    assert response.status_code == status
    assert message in response.json["error"]


def test_an_upload_that_is_no_picture_says_so(client):
    key = client.post("/api/pictures", data=b"words").json["picture"]
    assert "picture" in client.get(f"/api/search?picture={key}").json["error"]


def test_the_source_is_served_in_ranges_without_its_name(client):
    response = client.get("/api/shots/shot1_2/source", headers={"Range": "bytes=4-7"})
    assert (response.status_code, response.data, response.mimetype) == (206, b"ftyp", "video/mp4")
    assert "onerror" not in str(response.headers)


def test_a_preview_is_cut_once_and_without_ffmpeg_the_keyframe_says_why(client, monkeypatch, ffmpeg_program):
    assert client.get("/api/shots/shot3_2/playback").json["kind"] == "preview"
    monkeypatch.setenv("PATH", "")
    assert client.get("/api/shots/shot3_2/preview").data[4:8] == b"ftyp"
    assert client.get("/api/shots/shot2_2/playback").json["kind"] == "source"
    refused = client.get("/api/shots/shot3_3/playback").json
    assert refused["kind"] == "keyframe"
    assert "ffmpeg program" in refused["problem"]


def test_the_preview_cache_drops_the_least_recently_used(index, tmp_path, ffmpeg_program):
    previews = Previews(index, tmp_path, limit_bytes=1)
    first, second = previews.file("shot3_1"), previews.file("shot3_2")
    assert not first.exists()
    assert len(read_video(second)) == len(read_video(previews.file("shot3_1"))) == 20


def test_a_download_of_clips_names_those_that_failed(client, ffmpeg_program):
    response = client.post("/api/export", json={"kind": "clips", "shots": ["shot4_1", "shot2_1"], "name": '"\r\n../x'})
    assert response.headers["Content-Disposition"] == "attachment; filename=x.zip"
    with zipfile.ZipFile(io.BytesIO(response.data)) as archive:
        assert archive.namelist() == ["002_b_shot2_1.mp4", "problems.txt"]
        assert b"is missing" in archive.read("problems.txt")


def test_an_export_of_sql_is_confined_too(client):
    request = {"kind": "csv", "sql": {"query": f"FROM read_text('{__file__}')"}}
    assert "reads no files" in client.post("/api/export", json=request).json["error"]


def test_a_search_takes_in_what_was_taught(client):
    client.post("/api/labels", json={"concept": "Blue", "labels": {"shot2_2": 1, "shot2_4": 1, "shot2_1": 0}})
    found = client.get("/api/search?concept=blue&top=8").json["shots"]
    assert [is_red(shot["shot_id"]) for shot in found] == [False] * 8


def test_a_pause_trains_what_was_taught(site, index):
    site.teacher.mark("later", {"shot2_2": 1})
    trainer = Trainer(site.teacher, pause_s=0)
    trainer.note_change("later")
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer) and not thread.interval:
            thread.join()
    assert len(index.search("later", top=3)) == 3
    assert not trainer.is_stale("later")


def test_a_video_is_found_by_the_name_of_any_copy(client, index, tmp_path):
    ((path,),) = index.sql("SELECT path FROM videos WHERE video_id = 2").fetchall()
    index.ingest(shutil.copy(path, tmp_path / "Cafe\u0301.mp4"), jobs=1)
    assert [video["video_id"] for video in client.get("/api/videos?name=café").json["videos"]] == [2]


def test_a_taught_concept_is_searched_however_it_was_spaced(client):
    client.post("/api/labels", json={"concept": "red  sail ", "labels": {"shot2_1": 1}})
    assert client.get("/api/search?concept=red sail").json["shots"][0]["shot_id"] == "shot2_1"
