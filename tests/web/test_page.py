"""The page in Chromium, against `vidx serve` on a real index."""

import csv
import io
import re
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

import vidx
from tests.media.clips import read_video
from tests.web.conftest import HOSTILE, Served, is_red
from vidx.store.activity import announce
from vidx.store.writer import open_writer


@pytest.fixture(scope="module")
def served(trained, tmp_path_factory):
    folder = shutil.copytree(trained.folder, tmp_path_factory.mktemp("served") / "index")
    with Served(folder) as served:
        served.index = vidx.open(folder)
        yield served


def shown(page, within="main"):
    cards = page.locator(f"{within} .card")
    cards.first.wait_for()
    return cards.evaluate_all("cards => cards.map(card => card.dataset.shot)")


def download(page, kind, tmp_path):
    page.get_by_role("button", name=re.compile("^Export")).click()
    page.locator(f"#export [value={kind}]").check()
    with page.expect_download() as coming:
        page.get_by_role("button", name="Download").click()
    coming.value.save_as(path := tmp_path / coming.value.suggested_filename)
    return path


def labels_of(index, concept):
    return dict(index.connect().execute("SELECT shot_id, label FROM labels WHERE concept = ?", [concept]).fetchall())


def test_search_by_concept_shot_and_picture_with_the_state_in_the_address(page, served, trained):
    page.goto(served.url)
    expect(page.locator(".cluster").first).to_be_visible()
    expect(page.get_by_text("To search by words")).to_be_visible()
    page.get_by_role("combobox", name="Search").fill("Boat")
    page.keyboard.press("Enter")
    ranked = served.index.search("boat", top=100).to_arrow_table()["shot_id"].to_pylist()
    assert shown(page) == ranked
    expect(page.locator(".name", has_text=HOSTILE)).to_have_count(6)
    assert page.title() == "boat · vidx"
    page.wait_for_function("() => [...document.images].every(image => image.naturalWidth)")
    page.locator(".card[data-shot=shot2_2]").press("m")
    expect(page.locator(".card").first).to_have_attribute("data-shot", "shot2_2")
    page.locator("input[type=file]").set_input_files(trained.folder.parent / "footage" / "e.png")
    expect(page.locator(".card").first).to_have_attribute("data-shot", "shot5_1")
    # Each step back must have drawn before the next: a reload in the middle of one can lose its load event.
    for first in ("shot2_2", ranked[0]):
        page.go_back()
        expect(page.locator(".card").first).to_have_attribute("data-shot", first)
    assert shown(page) == ranked
    page.goto(page.url, wait_until="domcontentloaded")
    assert shown(page) == ranked


@pytest.mark.parametrize(("shot", "url", "start_s"), [("shot2_3", "source", 1.6), ("shot3_3", "preview", 0)])
def test_a_click_plays_the_shot_and_stops_at_its_end(page, served, ffmpeg_program, shot, url, start_s):
    page.goto(f"{served.url}?concept=boat")
    page.locator(f".card[data-shot={shot}] img").click()
    video = page.locator("#player video")
    expect(video).to_have_attribute("src", re.compile(f"/{shot}/{url}"))
    page.wait_for_function("() => { const v = document.querySelector('video'); return v.played.length && v.paused }")
    assert video.evaluate("video => video.played.start(0)") == pytest.approx(start_s, abs=0.01)
    assert video.evaluate("video => video.currentTime") == pytest.approx(start_s + 0.8, abs=0.01)
    expect(page.locator(".filmstrip button")).to_have_count(6)
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(f"shot={shot[:-1]}4"))
    page.keyboard.press("Escape")
    expect(page).to_have_url(f"{served.url}?concept=boat")


def test_a_missing_source_shows_the_keyframe_and_why(page, served):
    page.goto(f"{served.url}?shot=shot4_1")
    expect(page.locator("#player .note")).to_contain_text("d-gone.mp4: is missing")
    expect(page.locator(".stage img")).to_have_js_property("complete", True)


def test_teaching_by_mouse_and_keyboard_with_undo_ends_in_a_trained_concept(page, served):
    concept = '<b>red</b> & "100%"'
    page.goto(f"{served.url}?view=teach")
    page.get_by_label("Concept").fill(concept)
    page.keyboard.press("Enter")
    batch = shown(page, ".asked")
    given = {shot: int(is_red(shot)) for shot in batch}
    for shot in batch[:-1]:
        page.keyboard.press("y" if given[shot] else "n")
    expect(page.locator(".asked .answers:not([data-label=''])")).to_have_count(len(batch) - 1)
    assert labels_of(served.index, concept) == {shot: given[shot] for shot in batch[:-1]}

    first = page.locator(f".asked .answers[data-shot={batch[0]}]")
    first.get_by_text("No" if given[batch[0]] else "Yes").click()
    expect(first).to_have_attribute("data-label", str(1 - given[batch[0]]))
    page.keyboard.press("u")
    expect(first).to_have_attribute("data-label", str(given[batch[0]]))

    page.locator(f".asked .answers[data-shot={batch[-1]}]").get_by_text("Yes" if given[batch[-1]] else "No").click()
    expect(page.locator(".asked .answers:not([data-label=''])")).to_have_count(0)
    assert not set(shown(page, ".asked")) & set(batch)
    assert all(map(is_red, shown(page, ".ranking")[:6]))
    assert labels_of(served.index, concept) == given

    page.get_by_role("button", name="Train").click()
    expect(page.locator("h2").first).to_have_text(concept)
    assert shown(page)[:12] == served.index.search(concept, top=12).to_arrow_table()["shot_id"].to_pylist()
    assert all(map(is_red, shown(page)[:12]))


def test_a_label_that_was_not_stored_is_not_shown(page, index):
    with Served(index.folder) as served:
        page.goto(f"{served.url}?concept=boat&teach=boat")
        shown(page)
    answers = page.locator(".answers[data-shot=shot2_1]")
    answers.get_by_text("Yes").click()
    expect(page.locator("#toast")).to_contain_text("does not answer")
    expect(answers).to_have_attribute("data-label", "")


def test_export_a_search_and_a_selection(page, served, tmp_path, ffmpeg_program):
    page.goto(f"{served.url}?concept=boat")
    ranked = shown(page)
    rows = csv.DictReader(io.StringIO(download(page, "csv", tmp_path).read_text("utf-8-sig")))
    assert [row["shot_id"] for row in rows] == ranked[:20]
    page.locator(".card[data-shot=shot3_1]").press("x")
    with zipfile.ZipFile(download(page, "clips", tmp_path)) as archive:
        (name,) = archive.namelist()
        assert len(read_video(archive.extract(name, tmp_path))) == 20


def test_the_console_runs_examples_and_shows_thousands_of_shots_a_screen_at_a_time(page, served):
    page.goto(f"{served.url}?view=sql")
    page.get_by_label("Examples").select_option("screen_time")
    expect(page.locator("td", has_text=HOSTILE)).to_be_visible()
    page.get_by_label("Query").fill("SELECT shot_id, range AS n FROM shots, range(160) ORDER BY n, shot_id")
    page.keyboard.press("Control+Enter")
    expect(page.locator("h2")).to_have_text("4,000 rows")
    assert len(shown(page)) < 100
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator(".card").last).to_contain_text("n 159")
    assert len(shown(page)) < 100


def test_browsing_shows_failures_progress_and_a_timeline(page, served):
    with open_writer(served.index.folder) as writer:
        announce(writer.stage, "Reading", "", 0.25, 90)
        page.goto(f"{served.url}?view=videos")
        expect(page.locator("#activity")).to_contain_text("1:30 left")
    expect(page.locator(".problems")).to_contain_text("f-broken.mp4")
    page.get_by_label("Filter").fill("b.mp4")
    expect(page.locator(".card")).to_have_count(1)
    page.locator(".card").click()
    expect(page.locator("article.card")).to_have_count(6)
    lane = page.locator(".timeline a:text-is('boat') + .lane")
    heights = [1 - float(top) for top in re.findall(r" 1V([\d.e-]+)", lane.locator("path").get_attribute("d"))]
    assert min(heights[::2]) > max(heights[1::2])
    lane.click(position={"x": 0.6 * lane.bounding_box()["width"], "y": 5})
    expect(page).to_have_url(re.compile("shot=shot2_4"))


def test_an_empty_index_says_what_to_do_and_fills_by_itself(page, trained, tmp_path):
    with Served(tmp_path / "new") as served:
        page.goto(served.url)
        expect(page.locator("main")).to_contain_text("vidx ingest FOLDER")
        shutil.copytree(trained.folder, tmp_path / "copy").rename(tmp_path / "new")
        expect(page.locator(".chip", has_text="boat")).to_be_visible()
