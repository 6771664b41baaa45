import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

import vidx
from tests.web.conftest import Served
from vidx.errors import UsageError, VidxError
from vidx.web.guards import token_for
from vidx.web.server import Server, create_app

TOKEN = "a-token-of-some-length"
MARK = {"concept": "new", "labels": {"shot1_1": 1}}


def every_route(app):
    for rule in app.url_map.iter_rules():
        path = rule.build({"shot_id": "shot1_1", "video_id": 1, "filename": "main.js"}, append_unknown=False)[1]
        yield ("POST" if "POST" in rule.methods else "GET"), path


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "127.0.0.1.other.example:8439"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1234"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_can_neither_read_nor_label(client, index, headers):
    before = index.generation()
    for method, path in every_route(client.application):
        linked = path == "/" and "Sec-Fetch-Site" in headers
        assert client.open(path, method=method, headers=headers, json=MARK).status_code == (200 if linked else 403), (
            path
        )
    assert index.generation() == before


@pytest.mark.parametrize("host", ["localhost", "localhost:9000", "127.0.0.1:8439", "[::1]:8439"])
def test_this_machines_own_names_work_on_any_port(client, host):
    response = client.get("/api/queries", headers={"Host": host, "Origin": f"http://{host}"})
    assert response.status_code == 200
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert response.headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_a_form_cannot_label(client, index):
    before = index.generation()
    response = client.post("/api/labels", data='{"concept": "a", "labels": {"shot1_1": 1}}', content_type="text/plain")
    assert (response.status_code, index.generation()) == (400, before)


def test_every_address_but_loopback_gets_a_token():
    assert [token_for(host, None) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    tokens = [token_for(host, None) for host in ("0.0.0.0", "::", "", "192.0.2.1", "archive.example")]
    assert len(set(tokens)) == 5
    assert min(map(len, tokens)) >= 32
    assert token_for("127.0.0.1", TOKEN) == TOKEN
    with pytest.raises(UsageError, match="at least 16"):
        token_for("0.0.0.0", "short")


def test_with_a_token_every_route_needs_it(site):
    client = create_app(site, TOKEN).test_client()
    for method, path in every_route(client.application):
        for headers in ({}, {"Authorization": "Bearer wrong é"}):
            assert client.open(path, method=method, headers=headers, query_string={"token": "x"}).status_code == 401
    bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "archive.example"}
    assert client.get("/api/queries", headers=bearer).status_code == 200
    assert client.get("/api/queries", headers=bearer | {"Origin": "http://other.example"}).status_code == 403
    entry = client.get("/", query_string={"token": TOKEN, "concept": "boat"})
    assert entry.location == "/?concept=boat"
    assert "HttpOnly" in entry.headers["Set-Cookie"]
    assert client.get("/api/queries").status_code == 200


def test_only_indexed_media_is_served(client, trained):
    still = trained.folder.parent / "footage" / "e.png"
    assert client.get("/api/shots/shot5_1/source").data == still.read_bytes()
    assert client.get("/api/search", query_string={"like": str(still)}).status_code == 400
    for path in ("/static/../server.py", "/static/%2e%2e/server.py", "/api/shots/..%2fcatalog.json/source"):
        assert client.get(path).status_code == 404
    assert client.get("/api/shots/e.png/preview").status_code == 422


def test_large_requests_are_refused(client):
    assert "32 MiB" in client.post("/api/pictures", data=bytes(2**25 + 1)).json["error"]
    assert "4 MiB" in client.post("/api/sql", json={"query": " " * 2**22}).json["error"]


def test_the_command_listens_on_loopback_and_trains_what_was_taught_when_stopped(index):
    with Served(index.folder) as served:
        assert served.url.startswith("http://127.0.0.1:")
        body, headers = b'{"concept": "new", "labels": {"shot1_1": 1}}', {"Content-Type": "application/json"}
        urllib.request.urlopen(urllib.request.Request(f"{served.url}api/labels", body, headers)).close()
        served.process.send_signal(signal.SIGTERM)
        assert served.process.wait() == 0
    assert len(index.search("new", top=5)) == 5


def test_a_busy_port_and_a_folder_that_is_no_index_are_refused(index, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(VidxError, match="Choose another --port"):
        Server(index, port=busy.getsockname()[1])
    with pytest.raises(VidxError, match="not a vidx index"):
        Server(vidx.open(tmp_path), port=0)


def test_help_loads_no_web_framework():
    code = "import sys, vidx.cli; print({'flask', 'waitress', 'werkzeug', 'sklearn', 'av'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
