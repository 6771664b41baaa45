"""One small real index: four videos of six shots, in which every red shot is a "boat"."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import vidx
from tests.conftest import require
from tests.export.marked import quick_index
from tests.media.clips import pan, scene, write_video
from vidx.web.server import create_app
from vidx.web.site import Site

HOSTILE = """<img src=x onerror="document.title='run'">'=#.mp4"""
RED, BLUE = (1, 0.3, 0.3), (0.3, 0.4, 1)


def tinted(seed):
    """Shots 1, 3 and 5 are red."""
    return [frame * np.array((RED, BLUE)[n % 2]) for n in range(6) for frame in pan(10 * seed + n, 20)]


def is_red(shot_id):
    return int(shot_id.rpartition("_")[2]) % 2 == 1 and not shot_id.startswith("shot5")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    work = tmp_path_factory.mktemp("web")
    footage = work / "footage"
    footage.mkdir()
    write_video(footage / HOSTILE, tinted(1))
    write_video(footage / "b.mp4", tinted(2))
    write_video(footage / "c.avi", tinted(3), codec="mpeg4")
    write_video(footage / "d-gone.mp4", tinted(4))
    Image.fromarray(scene(99)).save(footage / "e.png")
    (footage / "f-broken.mp4").write_text("no video")
    index = quick_index(work, footage)
    (footage / "d-gone.mp4").unlink()
    rows = [
        f"shot1_{n},{concept},{(n + shift) % 2}" for n in range(1, 7) for shift, concept in enumerate(["boat", "sky"])
    ]
    (work / "labels.csv").write_text("\n".join(["shot_id,concept,label", *rows]))
    index.label(work / "labels.csv")
    index.train(jobs=1)
    return index


@pytest.fixture
def index(trained, tmp_path):
    """A copy that a test may change."""
    return vidx.open(shutil.copytree(trained.folder, tmp_path / "index"))


@pytest.fixture
def site(index):
    site = Site(index)
    yield site
    site.close()


@pytest.fixture
def client(site):
    return create_app(site).test_client()


class Served:
    """`vidx serve` as a process of its own, on loopback."""

    def __init__(self, folder):
        command = [sys.executable, "-m", "vidx", "serve", "--port", "0", "--index", folder]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    require(program, "needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A test fails if the page throws, or asks any other host for anything."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda request: request.url.startswith(("http://127.0.0.1:", "blob:", "data:")) or faults.append(request),
    )
    yield page
    page.close()
    assert not faults
