import os
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.ingest.archive import put, results, rows
from tests.ingest.test_walk import touch
from tests.media.clips import scene
from vidx.ingest.exports import may_be_sheet
from vidx.ingest.layouts import Reason
from vidx.ingest.walk import list_files
from vidx.media.stamps import stamp

TAKEN, PROXY, THUMBNAIL, CACHE = None, Reason.PROXY, Reason.THUMBNAIL, Reason.CACHE
STORED = {
    "sony": {
        "PRIVATE/M4ROOT/CLIP/C0001.MP4": TAKEN,
        "PRIVATE/M4ROOT/SUB/C0001S03.MP4": PROXY,
        "PRIVATE/M4ROOT/THMBNL/C0001T01.JPG": THUMBNAIL,
        "M4ROOT/SUB/C0002S03.MP4": PROXY,
        "XDROOT/Clip/A001.MXF": TAKEN,
        "XDROOT/Sub/A001S03.MP4": PROXY,
        "renamed/CLIP/C0003.MP4": TAKEN,
        "renamed/MEDIAPRO.XML": Reason.OTHER,
        "renamed/SUB/C0003S03.MP4": PROXY,
        "flat/C0004.MP4": TAKEN,
        "flat/C0004S03.MP4": PROXY,
        "flat/C0004T01.JPG": THUMBNAIL,
        "flat/C0005S03.MP4": TAKEN,
    },
    "other cameras": {
        "PRIVATE/AVCHD/BDMV/STREAM/00001.MTS": TAKEN,
        "PRIVATE/AVCHD/AVCHDTN/THUMB.TDT": THUMBNAIL,
        "CONTENTS/VIDEO/0001AB.MXF": TAKEN,
        "CONTENTS/PROXY/0001AB.MP4": PROXY,
        "CONTENTS/ICON/0001AB.BMP": THUMBNAIL,
        "DCIM/100GOPRO/GX010001.MP4": TAKEN,
        "DCIM/100GOPRO/GL010001.LRV": PROXY,
        "DCIM/100GOPRO/GX010001.THM": THUMBNAIL,
        "DCIM/100GOPRO/Proxies/GX010001_Proxy.MP4": PROXY,
        "DCIM/100MEDIA/DJI_0001.LRF": PROXY,
        "DCIM/Camera01/LRV_20240101_120000_11_001.insv": PROXY,
        "MISC/THM/100/DJI_0001.SCR": THUMBNAIL,
        "blackmagic/A001_C001.braw": Reason.OTHER,
        "blackmagic/Proxy/A001_C001.mp4": PROXY,
    },
    "editors": {
        "Film.fcpbundle/Day 1/Original Media/a.mov": TAKEN,
        "Film.fcpbundle/Day 1/Original Media/Render Files/b.mov": TAKEN,
        "Film.fcpbundle/Day 1/Transcoded Media/Proxy Media/a.mov": CACHE,
        "Film.fcpbundle/Day 2/Render Files/High Quality Media/a.mov": CACHE,
        "Home.imovielibrary/Day 1/Analysis Files/a.mov": CACHE,
        "Adobe Premiere Pro Video Previews/Film.PRV/a.mpeg": CACHE,
        "Media Cache Files/a.wav": CACHE,
        "CacheClip/a.mov": CACHE,
        "ProxyMedia/a.mov": CACHE,
        "OptimizedMedia/a.mov": CACHE,
        "Catalog Previews.lrdata/a.jpg": CACHE,
        "Photos Library.photoslibrary/originals/0/a.heic": TAKEN,
        "Photos Library.photoslibrary/resources/derivatives/0/a.jpeg": CACHE,
        f"shotcut/proxies/{'0f' * 16}.mp4": CACHE,
    },
    "a user's own": {
        "Sub/dive.mp4": TAKEN,
        "Clip/a.mp4": TAKEN,
        "Proxy/vote.mp4": TAKEN,
        "vote.txt": Reason.OTHER,
        "Icon/logo.png": TAKEN,
        "Contents/Icon/logo.png": TAKEN,
        "Render Files/final.mov": TAKEN,
        "resources/previews/a.jpg": TAKEN,
        "lrv_tram.mp4": TAKEN,
        "war_by_proxy.mp4": TAKEN,
        "010_intro_shot01_02.mp4": TAKEN,
    },
}


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize("layout", STORED)
def test_originals_are_taken_and_what_was_made_from_them_is_not(tmp_path, layout, case):
    expected = {tmp_path / case(name): reason for name, reason in STORED[layout].items()}
    touch(tmp_path, *expected)
    listing = list_files([tmp_path])
    found = dict.fromkeys(listing.files)
    for name, reason in listing.left_out.items():
        found |= {path: reason for path in expected if path.is_relative_to(name)}
    assert found == expected


def test_what_is_named_is_taken_and_not_counted_as_left_out(tmp_path):
    named = ["M4ROOT/SUB/a.mp4", "Proxy/b.mp4", "CacheClip/c.mov", ".hidden/d.mp4", "boats/001_b_shot1_1.mp4"]
    touch(tmp_path, *named, "b.mp4", "e.lrv")
    listing = list_files([tmp_path, tmp_path / "e.lrv", *((tmp_path / name).parent for name in named)])
    assert (len(listing.files), listing.left_out) == (7, {})


def test_the_summary_counts_everything_by_reason(archive, cli):
    footage = archive.footage
    put(footage / "PRIVATE/M4ROOT/SUB/C0001S03.MP4", 3), put(footage / "A.fcpbundle/Day/Render Files/r.mov", 4)
    touch(footage, "PRIVATE/M4ROOT/THMBNL/C0001T01.JPG", "PRIVATE/M4ROOT/THMBNL/C0002T01.JPG", "@eaDir/a.jpg")
    touch(footage, ".git/a", ".git/b", "._a.mp4", "a.xml", "b.XML", "c.r3d", "README", "x.gif")
    (footage / "dead.mp4").symlink_to("nowhere"), (footage / "up").symlink_to("..")
    (footage / "index").symlink_to(archive.index.folder), os.mkfifo(footage / "pipe.mp4")
    command = ["ingest", footage, "--index", archive.index.folder, "--exclude", "*.gif"]
    done = cli(*command, "--format", "csv")
    assert len(done.stdout.splitlines()) == 3
    assert done.stderr.replace(f"{footage}/", "").splitlines()[:12] == [
        "Left out, camera proxies: 1 file, such as PRIVATE/M4ROOT/SUB/C0001S03.MP4",
        "Left out, card thumbnails: 2 files, such as PRIVATE/M4ROOT/THMBNL/C0001T01.JPG",
        "Left out, editors' caches: 1 folder, such as A.fcpbundle/Day/Render Files/",
        "Left out, excluded by pattern: 1 file, such as x.gif",
        "Left out, hidden: 1 file and 1 folder, such as ._a.mp4",
        "Left out, system folders: 1 folder, such as @eaDir/",
        "Left out, index folders: 1 folder, such as index/",
        "Left out, dead links: 1 file, such as dead.mp4",
        "Left out, links to a folder above: 1 folder, such as up/",
        "Left out, pipes, sockets and devices: 1 file, such as pipe.mp4",
        "Left out, other files: 2 .xml, 1 with no extension, 1 .r3d, such as README",
        "Exclude patterns in force: '*.gif'. --unexclude takes one back.",
    ]
    listed = [line for line in cli(*command, "--list-left-out").stderr.splitlines() if line.startswith("Left out: ")]
    assert len(listed) == 16
    assert f"Left out: {footage}/b.XML (other files)" in listed


def test_python_is_warned_also_when_nothing_is_found(archive, tmp_path, caplog):
    touch(tmp_path, "raw/a.r3d", os.fsdecode(b"raw/caf\xe9.r3d"))
    assert not archive.index.ingest(tmp_path / "raw", list_left_out=True)
    assert {record.levelname for record in caplog.records} == {"WARNING"}
    assert caplog.messages[1:] == [
        f"Left out: {tmp_path}/raw/caf\\xe9.r3d (other files)",
        f"Left out, other files: 2 .r3d, such as {tmp_path}/raw/a.r3d",
    ]


def test_what_is_in_the_index_already_stays_until_it_is_forgotten(archive, tmp_path, caplog):
    proxy = put(archive.footage / "CacheClip" / "deep" / "c.mp4", 3)
    archive.index.ingest(proxy)
    archive.footage.rename(tmp_path / "away"), archive.footage.mkdir()
    archive.index.ingest(archive.footage)
    assert archive.index.status()["missing"] == 3
    (tmp_path / "away").rename(archive.footage)
    assert results(archive.index.ingest(archive.footage, exclude="b.mp4")) == {"a.mp4": "unchanged"}
    assert rows(archive.index, "SELECT DISTINCT state FROM files") == [("present",)]
    assert f"in the index from before: 2 files, such as {proxy}. They stay until `vidx forget" in caplog.text
    archive.index.forget(proxy, archive.footage / "b.mp4")
    caplog.clear()
    assert results(archive.index.ingest(archive.footage)) == {"a.mp4": "unchanged"}
    assert "from before" not in caplog.text


def test_exports_stay_out_under_any_folder_and_no_indexed_file_is_opened(archive, caplog, ffmpeg_program):
    index, still = archive.index, archive.footage / "a still (1).JPG"
    Image.fromarray(scene(7)).save(still)
    while not may_be_sheet(still, stamp(still)):
        with still.open("ab") as file:
            file.write(b"\0")
    assert results(index.ingest(archive.footage))[still.name] == "added"
    for target in ("best", "best.jpg", "best.png"):
        index.export(index.sql("FROM shots"), archive.footage / target)
    (archive.footage / "best.png").rename(archive.footage / "renamed.png")
    opened, listening = [], [True]
    sys.addaudithook(lambda event, details: listening and event == "open" and opened.append(str(details[0])))
    outcomes = index.ingest(archive.footage)
    listening.clear()
    assert results(outcomes) == dict.fromkeys(["a.mp4", "b.mp4", still.name], "unchanged")
    assert "Left out, vidx's own exports: 7 files" in caplog.text
    assert {Path(name).name for name in opened if str(archive.footage) in name} == {"best.jpg", "renamed.png"}
    assert results(index.ingest(archive.footage / "best.jpg")) == {"best.jpg": "added"}
