"""The real models, against transformers."""

import importlib.util

import numpy as np
import pytest

from tests.conftest import require
from tests.media.clips import scene
from vidx.features.neural.encoder import model_files
from vidx.features.neural.onnx_encoder import OnnxEncoder
from vidx.features.neural.text_matching import TextMatching, unit

SIGLIP, SIGLIP_2 = "google/siglip-base-patch16-224", "google/siglip2-base-patch16-224"
TEXTS = ["a dog's dinner, half-eaten!", "ein großes flugzeug", "夕焼けの海 🌅"]


@pytest.fixture(scope="module")
def photographs(shared):
    from PIL import Image

    paths = sorted((shared / "data/voc/images").iterdir())[:3]
    return [np.asarray(Image.open(path).convert("RGB")) for path in paths]


@pytest.fixture(scope="module")
def on_torch():
    require(importlib.util.find_spec("transformers"), "needs the neural extra")
    from vidx.features.neural.torch_encoder import TorchEncoder

    return lambda name: TorchEncoder(model_files(name, None, "float32"), "float32")


@pytest.mark.parametrize("name", [SIGLIP, SIGLIP_2])
def test_the_graphs_give_the_models_own_vectors(name, photographs, on_torch):
    theirs = on_torch(name)
    pictures, texts = unit(theirs.embed_pictures(photographs)), unit(theirs.embed_texts(TEXTS))
    for is_int8, least in [(False, 0.99999), (True, 0.97)]:
        ours = OnnxEncoder(theirs.files, is_int8=is_int8)
        assert np.sum(unit(ours.embed_pictures(photographs)) * pictures, axis=1).min() > least
        assert np.sum(unit(ours.embed_texts(TEXTS)) * texts, axis=1).min() > least
        assert ours.temperature == pytest.approx(theirs.temperature)
    for words in range(58, 68):
        assert ours.fits("dog " * words + "cat") == theirs.fits("dog " * words + "cat") == (words < 63)


def test_a_vector_does_not_depend_on_its_batch():
    ours = OnnxEncoder(model_files(SIGLIP_2, None, "int8"), is_int8=True)
    pictures = [scene(0), np.zeros((1, 900, 3), np.uint8), np.full((50, 50, 3), 255, np.uint8)]
    together = ours.embed_pictures(pictures)
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(together, [ours.embed_pictures([each])[0] for each in pictures])


def test_another_models_probabilities_do_not_depend_on_how_near_its_texts_lie_to_its_pictures(tmp_path):
    """CLIP's cosines lie about 0.2 above SigLIP's, which a constant that was fitted to one would not survive."""
    from vidx.features.neural.model_files import ModelFiles

    (tmp_path / "config.json").write_text('{"model_type": "clip", "text_config": {}}')

    class Apart:
        files, temperature = ModelFiles("clip", tmp_path), 100.0

        def __init__(self, nearness):
            self.nearness = nearness

        def fits(self, text):
            return True

        def embed_texts(self, texts):
            rows = [[self.nearness + 0.05 * ("boat" in text)] for text in texts]
            return np.hstack([rows, np.sqrt(1 - np.square(rows))])

    for nearness in (0.0, 0.2):
        matching = TextMatching(lambda encoder=Apart(nearness): encoder)  # noqa: B008
        odds = matching.directions(["a boat", "a cow"]) @ [1, 0] + matching.offset
        assert odds == pytest.approx([5 - 2.94, -2.94], abs=1e-3)


@pytest.mark.parametrize(("name", "width"), [("facebook/dinov2-small", 384), ("google/vit-base-patch16-224", 768)])
def test_a_model_of_pictures_alone_gives_the_same_vectors_in_each_run(name, width, on_torch):
    first, second = (on_torch(name).embed_pictures([scene(0)]) for _ in range(2))
    assert first.shape == (1, width)
    np.testing.assert_array_equal(first, second)
