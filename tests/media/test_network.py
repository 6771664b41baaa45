"""The shortcuts from thumbnails to chances give what the long way would."""

import numpy as np
import pytest

from tests.media.clips import edit, pan, write_video
from vidx.arrays import read_arrays
from vidx.media.classifying import FRAME, _doubtful
from vidx.media.container import Container
from vidx.media.measures import cheap_measures, costly_measures
from vidx.media.network import CONTEXT, WEIGHTS, classify, for_products, in_doubt, predict, standardise
from vidx.media.pyramid import Pyramid
from vidx.media.thumbnails import Thumbnails

DISSOLVE = range(160, 175)


@pytest.fixture(scope="module")
def thumbnails(tmp_path_factory):
    shares = np.clip((np.arange(220) - 59) / 16, 0, 1)[:, None, None, None]
    frames = [*edit([50, 50]), *((1 - shares) * pan(7, 220) + shares * pan(8, 220))]
    with Container(write_video(tmp_path_factory.mktemp("network") / "v.mp4", frames)) as container:
        return [each.pixels for each in Thumbnails(container, threads=1, skim=False)]


def test_the_pyramid_holds_exact_sums_even_of_held_frames():
    distinct = list(np.random.default_rng(0).integers(0, 256, (70, 144, 128), np.uint8))
    held = [each for number, each in enumerate(distinct) for _ in range(1 + number % 3)]
    pyramid, pixels = Pyramid(held), np.array(held, int)
    assert (pyramid.luma == pixels[:, :96].reshape(-1, 24, 4, 32, 4).sum(axis=(2, 4))).all()
    assert (pyramid.coarse == pixels[:, :96].reshape(-1, 12, 8, 16, 8).sum(axis=(2, 4))).all()
    assert (pyramid.chroma == pixels[:, 96:].reshape(-1, 2, 12, 4, 16, 4).sum(axis=(3, 5))).all()


def test_costly_measures_of_a_few_frames_are_those_that_training_takes_of_all(thumbnails):
    pyramid, wanted = Pyramid(thumbnails), np.zeros(len(thumbnails), bool)
    wanted[[0, 1, 50, 60, 77, *DISSOLVE, -1]] = True
    every = costly_measures(pyramid, np.ones_like(wanted))
    np.testing.assert_allclose(costly_measures(pyramid, wanted), every[wanted], atol=0.01)


def test_the_screen_doubts_a_dissolve_and_little_else(thumbnails):
    weights = for_products(read_arrays(WEIGHTS))
    doubted = in_doubt(predict(weights, "screen", standardise(weights, "cheap", cheap_measures(Pyramid(thumbnails)))))
    assert doubted[DISSOLVE].all()
    assert doubted.mean() < 0.2


def test_a_frame_needs_no_more_than_its_context(thumbnails):
    at = DISSOLVE[0]
    alone = classify(Pyramid(thumbnails[at - CONTEXT : at + CONTEXT + 1]))[CONTEXT]
    np.testing.assert_allclose(alone, classify(Pyramid(thumbnails))[at], atol=1e-4)


@pytest.mark.parametrize("count", [1, 2, 9])
def test_a_run_may_be_shorter_than_any_dilation(thumbnails, count):
    assert (classify(Pyramid(thumbnails[:count]))[:, 0] > 0.5).all()


@pytest.mark.parametrize(("length", "fetched"), [(4, list(range(13, 32, 2))), (12, [])])
def test_skipped_frames_are_fetched_around_a_sure_dissolve_that_is_short_enough_to_be_a_cut(length, fetched):
    frames = np.zeros(60, FRAME)
    frames["skipped"][1::2] = True
    frames["chances"][20 : 20 + length, 2] = 1
    assert _doubtful(frames, slice(0, 60)) == fetched


@pytest.mark.parametrize("name", ["screen", "judge"])
def test_numpy_runs_the_network_that_torch_trains(name):
    torch = pytest.importorskip("torch")
    from benchmarks.shots.train import Network

    network = Network(name, 7).eval()
    weights = for_products({f"{name}.{key}": value.numpy() for key, value in network.state_dict().items()})
    measures = torch.randn(60, 7, generator=torch.Generator().manual_seed(0))
    expected = network(measures.T[None])[0].T.softmax(dim=1).detach().numpy()
    np.testing.assert_allclose(predict(weights, name, measures.numpy()), expected, atol=1e-5)
